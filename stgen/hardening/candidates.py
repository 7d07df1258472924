"""Where a task's new inputs come from, and which of them count as valid."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

from coffe_core.errors import TaskError
from coffe_core.inputs.harnesses.tree import Container, Number, Span, Text, types_in, walk
from coffe_core.inputs.programs import InputProgram, Range, specified
from coffe_core.inputs.rendering import render
from coffe_core.inputs.specification import parse
from coffe_core.judging.differential import LONGEST_INPUT, DifferentialTester
from coffe_core.judging.drawing import Draw, draw
from coffe_core.judging.validity import first_objections
from coffe_core.model.tasks import Kind
from coffe_core.model.values import Value
from stgen.search.generators import INFERRED, Generator, from_specification
from stgen.search.rules import Rules

_DRAWS, _EXTREME_DRAWS, _EDITS, _SETTINGS = 700, 40, 500, 24
_LARGEST_SIZE, _LARGEST_OPEN_SIZE = 300, 40
"""With and without stated limits."""


@dataclass
class Sources:
    tester: DifferentialTester
    rules: Rules
    seed: int
    generators: Sequence[Generator]
    """Specifications, and a model's program that defines `small(rng)` and `CASES`."""
    made_by: dict[Value, Generator] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def fresh(self) -> list[Value]:
        found = []
        for generator in self.generators:
            draws = [Draw("CASES"), Draw("small", _DRAWS)]
            if generator.is_specification:
                draws = [Draw("least"), Draw("extreme", _EXTREME_DRAWS), *self._settings(generator), draws[-1]]
            program, task = InputProgram(generator.source, generator.is_specification), self.tester.task
            try:
                found += self._valid(
                    generator, draw(self.tester.runner, task.kind, program, self.seed, draws, LONGEST_INPUT)
                )
            except TaskError as error:
                self.failures.append(str(error))
        return found

    def edits(self, parents: Sequence[Value]) -> list[Value]:
        """Within the widest specification."""
        for generator in [each for each in self.generators if each.is_specification][-1:]:
            try:
                return self._valid(
                    generator, self.tester.edits(specified(generator.source), parents, _EDITS, self.seed)
                )
            except TaskError as error:
                self.failures.append(str(error))
        return []

    def _valid(self, generator: Generator, inputs: Sequence[Value]) -> list[Value]:
        verdicts = first_objections(self.tester.runner, self.tester.task, self.rules.asked(generator), inputs)
        valid = [given for given, objection in zip(inputs, verdicts, strict=True) if objection is None]
        self.made_by = dict.fromkeys(valid, generator) | self.made_by
        return valid

    def _settings(self, generator: Generator) -> list[Draw]:
        """Middle sizes in the stress shapes, and the limits themselves where an input at them is short."""
        rng, top = random.Random(self.seed), generator.max_size
        is_short = generator.has_limits and (top <= _LARGEST_SIZE * 4 or "shape" not in generator.parameters)
        largest = min(top, _LARGEST_SIZE if generator.has_limits else _LARGEST_OPEN_SIZE)
        draws = []
        for number in range(_SETTINGS):
            setting = {
                name: rng.choice(choices)
                for name, choices in generator.parameters.items()
                if not isinstance(choices, Range) and number and choices[0] != "full" and rng.random() < 0.6
            }
            is_at_the_limits = is_short and "cases" not in generator.source and number % 2 == 0
            draws.append(Draw("generate", 1, [top if is_at_the_limits else rng.randint(1, largest)], setting))
        return draws


def specifications(rules: Rules) -> list[Generator]:
    """An inferred one is narrow on purpose. Where the task has a whole validator, that can judge inputs beyond it."""
    found = rules.generators()
    if rules.task.kind is Kind.FUNCTION and rules.has_whole_validator and found and found[0].origin == INFERRED:
        found.append(from_specification(_widened(found[0].source), Kind.FUNCTION, INFERRED))
    return found


def _widened(text: str) -> str:
    """Without the lower bounds, forms and relations that only the tests suggested."""
    body = parse(text, Kind.FUNCTION).body
    for node in (node for entry, _ in walk(body) for node in types_in(entry.type)):
        if isinstance(node, Number | Text | Container) and not (node.span.is_exact and isinstance(node, Text)):
            node.span = Span(None if isinstance(node, Number) else 0, None if node.span.names else node.span.high)
            node.flags = tuple(flag for flag in node.flags if flag != "formatted")
            node.among, node.sought = "", node.sought or node.among
    return render(body)
