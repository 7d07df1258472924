"""What the ground truths answer on many small inputs, and which suspects answer otherwise."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import chain, zip_longest

from coffe_core.execution.jobs import Cause
from coffe_core.judging.batches import BatchRun, run_many
from coffe_core.judging.verdicts import comparer
from coffe_core.model.syntax import literal
from coffe_core.model.tasks import Solution, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner

_MOST_STEPS, _LONGEST_ANSWER = 20_000, 3000
_STEPS_OF_A_CALL = 150
"""What starting a program costs, in the time of as many traced lines."""
_ROUNDS = (3_000, 20_000, 120_000)
"""Steps for each round of a hunt. Most suspects fall in the first."""
_ENOUGH_WITNESSES = 3
_NUMBER = re.compile(r"-?\d{1,40}")


class Origin(StrEnum):
    MUTANT = "mutant"
    PREDICTION = "prediction"
    WRONG = "wrong"
    """Known to be wrong, or written by a model to be so."""


@dataclass(frozen=True, eq=False)
class Suspect:
    solution: Solution
    origin: Origin


@dataclass(eq=False)
class Trial:
    """An input on which the ground truths agree."""

    given: Value
    answer: Value
    steps: int
    path: Hashable
    """Which lines of the ground truths ran, and roughly how often."""
    traits: frozenset[Hashable]
    """Its lines, the kind of its answer, and the boundaries that it touches."""
    exposed: set[Suspect] = field(default_factory=set)


class Trials:
    def __init__(self, runner: Runner, task: Task, truths: Sequence[Solution]) -> None:
        self.runner, self.task, self.truths = runner, task, truths
        self.disputed = 0
        """Inputs on which the ground truths crash or differ."""
        self._asked: dict[Suspect, set[Trial]] = {}

    def answered(self, inputs: Sequence[Value]) -> list[Trial]:
        columns = [run_many(self.runner, self.task, truth, inputs, _MOST_STEPS) for truth in self.truths]
        trials = []
        for given, *runs in zip(inputs, *columns, strict=True):
            finished = [run for run in runs if run.cause is not Cause.CAP]
            answer = finished[0].output if finished else None
            if answer and answer.size > _LONGEST_ANSWER:
                continue
            if answer and answer.is_plain and not any(self._differs(given, answer, run) for run in finished):
                trials.append(_trial(given, answer, runs))
            elif finished:
                self.disputed += 1
        return trials

    def hunt(self, suspect: Suspect, trials: Sequence[Trial], rounds: Sequence[int] = _ROUNDS) -> int:
        """Try the inputs in order until a few expose it or its steps are spent. Returns how many did."""
        asked = self._asked.setdefault(suspect, set())
        left = iter([trial for trial in trials if trial not in asked])
        found = 0
        for steps in rounds:
            batch = list(_within(left, steps))
            if not batch or found >= _ENOUGH_WITNESSES:
                break
            asked.update(batch)
            # A prediction may be slow and right. A mutant that needs many times the steps has stopped ending.
            limit = 2000 + 5 * max(each.steps for each in batch) if suspect.origin is Origin.MUTANT else 5 * _MOST_STEPS
            runs = run_many(
                self.runner, self.task, suspect.solution, [trial.given for trial in batch], min(limit, 10**5)
            )
            for trial, run in zip(batch, runs, strict=True):
                if run.cause is not Cause.CAP and self._differs(trial.given, trial.answer, run):
                    trial.exposed.add(suspect)
                    found += 1
            if 4 * sum(run.cause is Cause.CAP for run in runs) > len(runs):
                return found or _ENOUGH_WITNESSES * (suspect.origin is Origin.MUTANT)
        return found

    def _differs(self, given: Value, answer: Value, run: BatchRun) -> bool:
        return run.output is None or not comparer(self.runner, self.task, given)(answer, run.output)


def varied_first(trials: Iterable[Trial]) -> list[Trial]:
    """One of each path through the ground truths, then a second of each, and so on."""
    groups: dict[Hashable, list[Trial]] = {}
    for trial in trials:
        groups.setdefault(trial.path, []).append(trial)
    return sorted(filter(None, chain.from_iterable(zip_longest(*groups.values()))), key=lambda each: each.steps > 2000)


def _within(trials: Iterator[Trial], steps: int) -> Iterator[Trial]:
    for trial in trials:
        yield trial
        steps -= trial.steps + _STEPS_OF_A_CALL
        if steps <= 0:
            return


def _trial(given: Value, answer: Value, runs: Sequence[BatchRun]) -> Trial:
    lines = {
        ("line", at, line, min(count, 4 + (count > 15)))
        for at, run in enumerate(runs)
        for line, count in run.lines.items()
    }
    kind = _kind_of(" ".join(str(answer.get()).split()))
    steps = min(sum(run.lines.values()) for run in runs)
    traits = frozenset({*lines, ("answer", kind), *_boundaries(given)})
    return Trial(given, answer, steps, (frozenset(line[:3] for line in lines), kind), traits)


def _kind_of(answer: str) -> Hashable:
    if _NUMBER.fullmatch(answer):
        return _magnitude(int(answer))
    is_keyword = len(answer) < 3 or (answer.isalpha() and len(answer) < 11)
    return answer if is_keyword else len(answer).bit_length()


def _boundaries(given: Value) -> Iterator[Hashable]:
    """For the first parts of the input and its last: their length, their least and greatest number, and any ties."""
    content = given.get()
    parts = content.splitlines() if isinstance(content, str) else list(map(literal, content))
    yield "parts", min(len(parts), 4 + len(parts) // 8)
    for at, part in [*enumerate(parts[:3]), (-1, "".join(parts[-1:]))]:
        numbers = list(map(int, _NUMBER.findall(part)))
        yield "length", at, len(part).bit_length()
        if 0 < len(numbers) <= 5:
            yield from (("number", at, place, _magnitude(value)) for place, value in enumerate(numbers))
            yield "order", at, tuple(sorted(numbers).index(value) for value in numbers[:3])
        elif numbers:
            yield from (("least", at, _magnitude(min(numbers))), ("greatest", at, _magnitude(max(numbers))))
            yield "ties", at, 4 * len(set(numbers)) // len(numbers), numbers == sorted(numbers)


def _magnitude(value: int) -> Hashable:
    """Its sign, its size, and whether a float can hold it."""
    return value if abs(value) <= 2 else (value < 0, value.bit_length() // 8, float(value) == value)
