"""Where a task's new inputs come from, and which of them count as valid."""

import ast
import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Limits
from coffe_core.inputs.harnesses.tree import Container, Number, Span, Text, types_in, walk
from coffe_core.inputs.inference import infer
from coffe_core.inputs.programs import Range, generator_program, validator_source
from coffe_core.inputs.rendering import render
from coffe_core.inputs.specification import parse
from coffe_core.judging.contracts import objections
from coffe_core.judging.harnesses import guest_job
from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import Kind, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner
from stgen.hardening.simplest import boundary_inputs

LONGEST_INPUT = 4000
_DRAWS, _EDITS, _SETTINGS = 700, 500, 24
_LARGEST_SIZE, _LARGEST_OPEN_SIZE = 300, 40
_LIMITS = Limits(cpu_seconds=20)


@dataclass
class Sources:
    runner: Runner
    task: Task
    seed: int
    specification: str | None = None
    """The one that we may draw within."""
    generator: str | None = None
    """A model's source, which defines `small(rng)` and `CASES`."""
    contracts: list[str] = field(default_factory=list)
    obstacles: tuple[str, ...] = ()

    @classmethod
    def of(cls, runner: Runner, task: Task, seed: int) -> "Sources":
        contracts = [task.contract] if task.contract else []
        if own := task.own_specification:
            return cls(runner, task, seed, own, contracts=[*contracts, validator_source(own, task.kind)])
        inference = infer(task)
        contracts += [
            validator_source(text, task.kind) for text in (inference.stated, task.model_specification) if text
        ]
        return cls(runner, task, seed, inference.safe, contracts=contracts, obstacles=inference.obstacles)

    def fresh(self) -> list[Value]:
        """The model's inputs come first, since each was written for a reason."""
        found = self._draw(self.generator, [("CASES", [], {}, 1), ("small", [], {}, _DRAWS)]) if self.generator else []
        for text in self._specifications():
            requests: list[Any] = [*self._settings(text), ("small", [], {}, _DRAWS)]
            found += boundary_inputs(text, self.task.kind, self.seed)
            found += self._draw(generator_program(text, self.task.kind).source, requests)
        return self.valid(found)

    def edits(self, parents: Sequence[Value]) -> list[Value]:
        if not (parents and self.specification):
            return []
        constants, times = _constants(self.task), max(1, _EDITS // len(parents))
        requests: list[Any] = [("edit", [parent.get(), constants], {}, times) for parent in parents[:_EDITS]]
        return self.valid(self._draw(generator_program(self._specifications()[-1], self.task.kind).source, requests))

    def valid(self, inputs: Sequence[Value]) -> list[Value]:
        is_stdin = self.task.kind is Kind.STDIN
        kept = [
            each for each in dict.fromkeys(inputs) if each.is_plain and (each.is_text if is_stdin else each.is_list)
        ]
        for contract in self.contracts:
            verdicts = objections(self.runner, self.task.kind, contract, kept)
            kept = [given for given, objection in zip(kept, verdicts, strict=True) if objection is None]
        return kept

    def _specifications(self) -> list[str]:
        """An inferred one is narrow on purpose. Where the task has a contract, that can judge inputs beyond it."""
        if not self.specification:
            return []
        can_widen = self.task.kind is Kind.FUNCTION and self.task.contract and not self.task.own_specification
        return [self.specification, *([_widened(self.specification)] if can_widen else [])]

    def _settings(self, text: str) -> list[Any]:
        """Middle sizes in the stress shapes, and the limits themselves where an input at them is short."""
        program, rng = generator_program(text, self.task.kind), random.Random(self.seed)
        top = program.max_size
        is_short = program.has_limits and (top <= _LARGEST_SIZE * 4 or "shape" not in program.parameters)
        largest = min(top, _LARGEST_SIZE if program.has_limits else _LARGEST_OPEN_SIZE)
        requests = []
        for number in range(_SETTINGS):
            setting = {
                name: rng.choice(choices)
                for name, choices in program.parameters.items()
                if not isinstance(choices, Range) and number and choices[0] != "full" and rng.random() < 0.6
            }
            size = top if is_short and "cases" not in text and number % 2 == 0 else rng.randint(1, largest)
            requests.append(("generate", [size], setting, 1))
        return requests

    def _draw(self, source: str, requests: list[Any]) -> list[Value]:
        harness = "stgen.hardening.harnesses.drawing"
        job = guest_job(source, harness, "coffe_toolkit_draw", self.seed, requests, LONGEST_INPUT, limits=_LIMITS)
        outcome = self.runner.run(job)
        if not outcome.ok or not outcome.outputs[0].is_plain:
            self.obstacles += (f"a generator failed ({outcome.verdict}: {outcome.error})",)
            return []
        return list(map(Value.of, outcome.outputs[0].get()))

    def admit(self, contract: str) -> bool:
        """Add a model's contract, if it runs and accepts most of the task's own tests."""
        own = [case.input for case in self.task.tests if case.input.size <= LONGEST_INPUT][:20]
        with suppress(TaskError):
            verdicts = objections(self.runner, self.task.kind, contract, own)
            if 2 * verdicts.count(None) > len(own):
                self.contracts.append(contract)
                return True
        return False


def _widened(text: str) -> str:
    """Without the lower bounds, forms and relations that only the tests suggested."""
    body = parse(text, Kind.FUNCTION).body
    for node in (node for entry, _ in walk(body) for node in types_in(entry.type)):
        if isinstance(node, Number | Text | Container) and not (node.span.is_exact and isinstance(node, Text)):
            node.span = Span(None if isinstance(node, Number) else 0, None if node.span.names else node.span.high)
            node.flags = tuple(flag for flag in node.flags if flag != "formatted")
            node.among, node.sought = "", node.sought or node.among
    return render(body)


def _constants(task: Task) -> list[int | str]:
    trees = filter(None, (parse_quietly(solution.code) for solution in task.solutions[:3]))
    values = (node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    found = (value for value in values if type(value) is int or (isinstance(value, str) and 0 < len(value) <= 12))
    return list(dict.fromkeys(found))[:60]
