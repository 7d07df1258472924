"""Counting solutions on a task's stress tests, and holding a sample against the best ground truth."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from coffe_core.counters.base import is_cheaper, noise
from coffe_core.jobs import Limits, Verdict
from coffe_core.judge import job_for, judge
from coffe_core.model import Case, Solution, Task
from coffe_core.runner import Runner
from coffe_core.stress import Measurement, build_suite, measure
from coffe_eval.failures import describe_failure
from coffe_eval.metrics import MIN_GROUND_TRUTHS_FOR_DPS
from coffe_eval.options import EvaluateOptions
from coffe_eval.results import Baseline, Failure, Run, Standing

_MAX_POOL_UNASKED = 8
"""Where the best ground truth is known, the others serve only DPS, and a larger pool would dwarf the samples."""


@dataclass(frozen=True)
class Counted:
    runs: tuple[Run, ...]
    failure: Failure | None
    hungriest: Case | None
    """Of the tests that it finished, that on which it took most memory."""


class StressBench:
    """A task's usable stress tests and its reference. `reference` is None if there are none."""

    def __init__(self, runner: Runner, task: Task, options: EvaluateOptions) -> None:
        self._runner, self._task, self._limits = runner, task, Limits(instructions=options.cap)
        suite = build_suite(runner, task)
        self.unusable = {index: case for index, case in enumerate(suite) if isinstance(case, str)}
        self._cases = {index: case for index, case in enumerate(suite) if not isinstance(case, str)}
        self.reference = self._find_reference(options) if self._cases else None

    def count(self, solution: Solution) -> Counted:
        """Stops at a run that gives no cost, since the sum is then lost."""
        measured: dict[int, Measurement] = {}
        for index, measurement in self._measurements(solution):
            measured[index] = measurement
            if measurement.cost is None:
                break
        faults = [(index, each) for index, each in measured.items() if each.cost is None or each.actual or each.error]
        failure = None
        if faults:
            index, worst = min(faults, key=lambda item: item[1].verdict is Verdict.TIMEOUT)
            failure = describe_failure(self._task, index, self._cases[index], worst.actual, worst.error)
        peaks = {self._cases[index]: each.peak_memory for index, each in measured.items() if not each.error}
        hungriest = max(peaks, key=peaks.__getitem__, default=None)
        return Counted(tuple(_run(*item) for item in measured.items()), failure, hungriest)

    def peak_memory(self, solution: Solution, case: Case) -> int:
        """From a run of its own, since a counted one includes the counter's memory."""
        job = job_for(self._task, solution, (case.input,), limits=Limits(), keep_output=False)
        return self._runner.run(job).peak_memory

    def _find_reference(self, options: EvaluateOptions) -> Baseline | None:
        task = self._task
        named = _named_best(task)
        if named is not None and not (options.all_ground_truths or _small_pool(task)):
            pool = {named: self._runs_of(named)}
        else:
            indices = [
                i for i, each in enumerate(task.solutions) if i == named or judge(self._runner, task, each).passed
            ]
            pool = dict(zip(indices, self._runner.map(self._runs_of, indices), strict=True))
        # A test that no ground truth gets through says nothing about a sample.
        for position, index in enumerate(list(self._cases)):
            if not any(_is_sound(runs[position]) for runs in pool.values()):
                outcomes = {runs[position].verdict.value for runs in pool.values()}
                cause = ", ".join(sorted(outcomes)).replace("pass", "not countable") or "none passes the tests"
                self.unusable[index] = f"no ground truth gives a cost and the expected output ({cause})"
                del self._cases[index]
        usable = {key: tuple(run for run in runs if run.test in self._cases) for key, runs in pool.items()}
        sound = {key: runs for key, runs in usable.items() if runs and all(map(_is_sound, runs))}
        if not sound:
            self.unusable.update(dict.fromkeys(self._cases, "no one ground truth gets through all stress tests"))
            return None
        best = min(sound, key=lambda key: (sum(run.capped for run in sound[key]), total_cost(sound[key])))
        costs = tuple(total_cost(runs) for runs in sound.values())
        return Baseline(solution=best, code=task.solutions[best].code, runs=sound[best], pool=costs)

    def _runs_of(self, ground_truth: int) -> list[Run]:
        return [_run(*item) for item in self._measurements(self._task.solutions[ground_truth])]

    def _measurements(self, solution: Solution) -> Iterator[tuple[int, Measurement]]:
        """In parallel, or the last task of a run would leave all workers but one idle."""
        on_a_case = partial(measure, self._runner, self._task, solution, limits=self._limits)
        return zip(self._cases, self._runner.map(on_a_case, self._cases.values()), strict=True)


def best_ground_truth(runner: Runner, task: Task, options: EvaluateOptions) -> Solution | None:
    """Counts nothing where the dataset names it."""
    if (index := _named_best(task)) is None:
        reference = StressBench(runner, task, options).reference
        index = reference.solution if reference else None
    return None if index is None else task.solutions[index]


def standing(sample: Sequence[Run], reference: Sequence[Run]) -> Standing:
    """A test on which both reach the cap adds the same to both sums, so the other tests decide."""
    if any(run.verdict is Verdict.WRONG_ANSWER for run in sample):
        return Standing.WRONG_OUTPUT
    if sample[-1].cost is None:
        return Standing.UNCOUNTED if sample[-1].verdict is Verdict.PASS else Standing.CRASHED
    if any(ours.capped and not theirs.capped for ours, theirs in zip(sample, reference, strict=True)):
        return Standing.CAPPED
    costs, noises = (total_cost(sample), total_cost(reference)), (total_noise(sample), total_noise(reference))
    if is_cheaper(*costs, *noises):
        return Standing.CHEAPER
    return Standing.COSTLIER if is_cheaper(*costs[::-1], *noises) else Standing.TIE


def total_cost(runs: Iterable[Run]) -> int:
    return sum(run.cost or 0 for run in runs)


def total_setup_cost(runs: Iterable[Run]) -> int:
    return sum(run.setup_cost or 0 for run in runs)


def total_noise(runs: Iterable[Run]) -> float:
    return noise(run.repetitions for run in runs)


def _named_best(task: Task) -> int | None:
    """A release names the best. So does a source that brings its own stress tests, by putting it first."""
    if task.reference:
        return task.reference.solution
    return 0 if task.solutions and all(test.input is None for test in task.stress_tests) else None


def _small_pool(task: Task) -> bool:
    return task.reference is not None and MIN_GROUND_TRUTHS_FOR_DPS <= len(task.solutions) <= _MAX_POOL_UNASKED


def _is_sound(run: Run) -> bool:
    return run.cost is not None and run.verdict is not Verdict.WRONG_ANSWER


def _run(test: int, measured: Measurement) -> Run:
    return Run(
        test=test,
        verdict=measured.verdict,
        cost=measured.cost,
        setup_cost=measured.setup_cost,
        repetitions=measured.repetitions,
    )
