"""Differential testing: what the ground truths answer on many small inputs, and which suspects answer otherwise."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest

from coffe_core.execution.jobs import Cause
from coffe_core.inputs.programs import InputProgram
from coffe_core.judging.batches import BatchRun, run_many
from coffe_core.judging.drawing import Draw, draw
from coffe_core.judging.mutants import Mutant, described_mutants
from coffe_core.judging.verdicts import comparer
from coffe_core.model.languages import Language
from coffe_core.model.syntax import constants_in
from coffe_core.model.tasks import Solution, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner

LONGEST_INPUT = 4000
"""In characters. A person may have to read it."""
ALL_AT_ONCE = (150_000,)
_ROUNDS = (3_000, 20_000, 120_000)
"""Steps, which are lines run, for each round with one suspect. Most suspects fall in the first."""
_MOST_STEPS, _LONGEST_ANSWER = 20_000, 3000
_STEPS_OF_A_CALL = 150
"""What starting a program costs, in the time of as many traced lines."""
_ENOUGH_WITNESSES = 3


@dataclass(frozen=True, eq=False)
class Suspect:
    solution: Solution
    mutant: Mutant | None = None
    """The change, if we made it from a ground truth."""


@dataclass(eq=False)
class Probe:
    """A small input on which the ground truths agree."""

    given: Value
    answer: Value
    lines: Sequence[Mapping[int, int]]
    """For each ground truth, how often each of its lines ran."""
    exposed: set[Suspect] = field(default_factory=set)

    @property
    def steps(self) -> int:
        return min((sum(counts.values()) for counts in self.lines if counts), default=0)


class DifferentialTester:
    """Its runs share a process, so they only suggest. The caller confirms what it keeps with real runs."""

    def __init__(self, runner: Runner, task: Task, truths: Sequence[Solution]) -> None:
        self.runner, self.task, self.truths = runner, task, truths
        self._asked: dict[Suspect, set[Probe]] = {}

    def probes(self, inputs: Sequence[Value]) -> tuple[list[Probe], int]:
        """And the number of inputs on which the ground truths crash or differ."""
        columns = [run_many(self.runner, self.task, truth, inputs, _MOST_STEPS) for truth in self.truths if inputs]
        probes, disputed = [], 0
        for given, *runs in zip(inputs, *columns, strict=True):
            finished = [run for run in runs if run.cause is not Cause.CAP]
            answer = finished[0].output if finished else None
            if answer and answer.size > _LONGEST_ANSWER:
                continue
            if answer and answer.is_plain and all(self._agrees(given, answer, run) for run in finished):
                probes.append(Probe(given, answer, [run.lines for run in runs]))
            elif finished:
                disputed += 1
        return probes, disputed

    def own_probes(self, most: int) -> list[Probe]:
        """An even sample of the task's small tests."""
        small = [case.input for case in self.task.tests if case.input.size <= LONGEST_INPUT]
        return self.probes(small[:: len(small) // most + 1])[0]

    def mutants(self, most: int) -> list[Suspect]:
        """Of all ground truths in Python, in turn."""
        by_truth = [
            [Suspect(truth.replace(code=each.code), each) for each in described_mutants(truth.code, most)]
            for truth in self.truths
            if truth.language is Language.PYTHON
        ]
        return list(islice(filter(None, chain.from_iterable(zip_longest(*by_truth))), most))

    def edits(self, specification: InputProgram, parents: Sequence[Value], count: int, seed: int) -> list[Value]:
        """Inputs with one value changed, often to a constant of the ground truths."""
        constants, times = constants_in(truth.code for truth in self.truths), max(1, count // max(1, len(parents)))
        draws = [Draw("edit", times, [parent.get(), constants]) for parent in parents[:count]]
        return draw(self.runner, self.task.kind, specification, seed, draws, LONGEST_INPUT) if draws else []

    def try_on(self, suspect: Suspect, probes: Sequence[Probe], rounds: Sequence[int] = _ROUNDS) -> int:
        """Try the probes in order until a few expose it or its steps are spent. Returns how many did."""
        asked = self._asked.setdefault(suspect, set())
        left = iter([probe for probe in probes if probe not in asked])
        found = 0
        for steps in rounds:
            batch = list(_within(left, steps))
            if not batch or found >= _ENOUGH_WITNESSES:
                break
            asked.update(batch)
            # A prediction may be slow and right. A mutant that needs many times the steps has stopped ending.
            longest = max(probe.steps for probe in batch) + 400 if suspect.mutant else _MOST_STEPS
            inputs = [probe.given for probe in batch]
            runs = run_many(self.runner, self.task, suspect.solution, inputs, 5 * min(longest, _MOST_STEPS))
            for probe, run in zip(batch, runs, strict=True):
                if run.cause is not Cause.CAP and self._differs(probe.given, probe.answer, run):
                    probe.exposed.add(suspect)
                    found += 1
            if 4 * sum(run.cause is Cause.CAP for run in runs) > len(runs):
                is_endless_mutant = suspect.mutant is not None and not found
                return _ENOUGH_WITNESSES if is_endless_mutant else found
        return found

    def _agrees(self, given: Value, answer: Value, run: BatchRun) -> bool:
        """Whether a ground truth's answer is right beside this one, and no better."""
        if run.output is None or self._differs(given, answer, run):
            return False
        return not self.task.comparison.has_checker or comparer(self.runner, self.task, given)(run.output, answer)

    def _differs(self, given: Value, answer: Value, run: BatchRun) -> bool:
        return run.output is None or not comparer(self.runner, self.task, given)(answer, run.output)


def _within(probes: Iterator[Probe], steps: int) -> Iterator[Probe]:
    for probe in probes:
        yield probe
        steps -= probe.steps + _STEPS_OF_A_CALL
        if steps <= 0:
            return
