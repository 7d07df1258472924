"""Why a correct sample is slow: how its cost grows beside the reference's, and where it spends its time."""

import math
from contextlib import suppress
from dataclasses import dataclass

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Limits
from coffe_core.judging.costs import measure
from coffe_core.judging.drawing import build, input_of, own_recipe
from coffe_core.judging.harnesses import harness_job
from coffe_core.model.conventions import program_for
from coffe_core.model.languages import Language
from coffe_core.model.tasks import Case, Solution, StressCase, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner
from coffe_eval.results.rows import Baseline, SampleResult

_HARNESS = "coffe_core.judging.harnesses.hot_lines"
_STEP, _LEAST_SIZE, _POINTS_SHOWN = 4, 4, 3
_LIMITS = Limits(instructions=5 * 10**8)
_MOST_STEPS, _HOT_LINES, _LEAST_SHARE = 500_000, 3, 0.05


@dataclass(frozen=True)
class GrowthPoint:
    size: int
    cost: int
    reference_cost: int


@dataclass(frozen=True)
class HotLine:
    number: int
    share: float
    """Of the time of a traced native run, so it varies a little."""
    times: int


@dataclass(frozen=True)
class Diagnosis:
    test: int
    """The stress test on which the sample is furthest behind."""
    growth: tuple[GrowthPoint, ...]
    """On smaller inputs from that test's generator. Empty if it has none that takes a size."""
    hot_lines: tuple[HotLine, ...]
    is_partial: bool
    """Whether the traced run was stopped before its end."""

    def exponents(self) -> tuple[float, float] | None:
        """k in size^k for the sample and for the reference, between the two largest sizes."""
        if len(self.growth) < 2:
            return None
        smaller, larger = self.growth[-2:]
        ratios = larger.cost / smaller.cost, larger.reference_cost / smaller.reference_cost
        own, theirs = (math.log(ratio, larger.size / smaller.size) for ratio in ratios)
        return own, theirs


def diagnose(runner: Runner, task: Task, sample: SampleResult, reference: Baseline) -> Diagnosis | None:
    """None unless the sample has a cost on some stress test."""
    theirs = {run.test: run.cost or 0 for run in reference.runs}
    behind = {run.test: (run.capped, run.cost - theirs[run.test]) for run in sample.runs if run.cost is not None}
    if not behind:
        return None
    number = max(behind, key=behind.__getitem__)
    entry_point = None if sample.entry_point == task.entry_point else sample.entry_point
    solution = Solution(code=sample.code, entry_point=entry_point, language=sample.language)
    test = task.stress_tests[number]
    growth, largest = _growth(runner, task, test, solution, task.solutions[reference.solution])
    lines, is_partial = _hot_lines(runner, task, solution, largest or input_of(runner, task, test))
    return Diagnosis(number, tuple(growth[-_POINTS_SHOWN:]), lines, is_partial)


def _growth(
    runner: Runner, task: Task, test: StressCase, solution: Solution, reference: Solution
) -> tuple[list[GrowthPoint], Value | None]:
    """From small sizes up, while both are cheap to count. And the last input."""
    recipe, points, largest = test.recipe, list[GrowthPoint](), None
    if recipe is None or recipe.kind not in ("generator", "specification"):
        return [], None
    sizes = [recipe.size // _STEP**power for power in reversed(range(recipe.size.bit_length()))]
    with suppress(TaskError):
        for size in (size for size in sizes if size >= _LEAST_SIZE):
            given = build(runner, task.kind, own_recipe(task, recipe).replace(size=size)).input
            cells = [measure(runner, task, each, Case(input=given), _LIMITS) for each in (solution, reference)]
            if any(cell.capped for cell in cells):
                break
            if cells[0].cost and cells[1].cost:
                points.append(GrowthPoint(size, cells[0].cost, cells[1].cost))
                largest = given
    return points, largest


def _hot_lines(runner: Runner, task: Task, solution: Solution, given: Value) -> tuple[tuple[HotLine, ...], bool]:
    if solution.language is not Language.PYTHON:
        return (), False
    program = program_for(task, solution)
    outcome = runner.run(harness_job(_HARNESS, "hot_lines", list(program), given, _MOST_STEPS))
    # A source's grader may put imports before the code, or make it the body of a function.
    if not (outcome.ok and program.code.endswith(solution.code)):
        return (), False
    added = program.code.removesuffix(solution.code).count("\n")
    has_ended, timed = outcome.outputs[0].get()
    total = sum(seconds for _, seconds, _ in timed) or 1
    lines = (HotLine(number - added, seconds / total, times) for number, seconds, times in timed if number > added)
    hottest = sorted((line for line in lines if line.share >= _LEAST_SHARE), key=lambda line: -line.share)
    return tuple(hottest[:_HOT_LINES]), not has_ended
