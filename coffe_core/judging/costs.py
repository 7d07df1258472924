"""The one cost table: solutions counted on stress tests, and the totals, the best and the spread that follow."""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev

from coffe_core.execution.counters.base import noise
from coffe_core.execution.jobs import Cause, Job, Limits, Outcome, Verdict
from coffe_core.judging.consensus import Member, Role
from coffe_core.judging.verdicts import accepts, job_for
from coffe_core.model.languages import Language
from coffe_core.model.tasks import Case, Kind, Solution, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner

SPREAD_FLOOR = 100_000
"""Below this cost, differences are call overhead and not algorithm."""
_MOST_SPEED = 4e10
"""Instructions a second. No core is so fast."""
_NATIVE_SECONDS, _CLOCK_TICK = 1, 0.01


def trivial_cost(kind: Kind, language: Language) -> int:
    """What it costs at most to return at once. A program also has to open its streams, and to end."""
    return language.row.start_cost if kind is Kind.STDIN else SPREAD_FLOOR


@dataclass(frozen=True)
class Measurement:
    """One solution on one stress test."""

    verdict: Verdict
    cost: int | None
    """The cap if the run reached it (`TIMEOUT`). None if it crashed or could not be counted."""
    setup_cost: int | None = None
    peak_memory: int = 0
    error: str = ""
    actual: Value | None = None
    repetitions: tuple[int, ...] = ()
    cause: Cause | None = None

    @property
    def capped(self) -> bool:
        return self.verdict is Verdict.TIMEOUT

    @property
    def is_sound(self) -> bool:
        """Whether it has a cost, or a lower bound on one, and no wrong answer."""
        return self.cost is not None and self.verdict is not Verdict.WRONG_ANSWER


@dataclass(frozen=True)
class CostRow:
    """One solution, by the numbers of the tests."""

    cells: Mapping[int, Measurement]

    @property
    def total(self) -> int:
        return sum(cell.cost or 0 for cell in self.cells.values())

    @property
    def noise(self) -> float:
        return noise(cell.repetitions for cell in self.cells.values())

    @property
    def capped(self) -> int:
        """How many runs were cut off. With any, the total is a lower bound."""
        return sum(cell.capped for cell in self.cells.values())

    @property
    def is_sound(self) -> bool:
        return bool(self.cells) and all(cell.is_sound for cell in self.cells.values())


@dataclass(frozen=True)
class CostTable:
    rows: Mapping[Member, CostRow]

    def on(self, tests: Collection[int]) -> "CostTable":
        return CostTable(
            {
                member: CostRow({test: cell for test, cell in row.cells.items() if test in tests})
                for member, row in self.rows.items()
            }
        )

    def totals(self) -> dict[Member, int]:
        """Of the solutions that are right on every test."""
        return {
            member: row.total for member, row in self.rows.items() if row.is_sound and member.role is not Role.WRONG
        }

    def best(self) -> Member | None:
        """The right ground truth that is cut off least often, of those the cheapest, and of those the first."""
        trusted = [member for member in self.totals() if member.role is Role.TRUSTED]
        return min(trusted, key=lambda one: (self.rows[one].capped, self.rows[one].total, one.number), default=None)

    def spread(self) -> float:
        return spread(list(self.totals().values()))

    def relative_deviation(self) -> float:
        """COFFE's measure of spread: the standard deviation over the mean."""
        costs = list(self.totals().values())
        return stdev(costs) / fmean(costs) if len(costs) > 1 and any(costs) else 0.0


def spread(costs: Sequence[float]) -> float:
    """The standard deviation of log10(cost + floor) across solutions; 0 for fewer than two."""
    if len(costs) < 2:
        return 0.0
    # Not `stdev`, whose exact fractions are too slow for a search that asks this thousands of times a task.
    logarithms = [math.log10((cost + SPREAD_FLOOR) / (costs[0] + SPREAD_FLOOR)) for cost in costs]
    mean = fmean(logarithms)
    return math.sqrt(math.fsum((each - mean) ** 2 for each in logarithms) / (len(costs) - 1))


def counted_run(runner: Runner, job: Job, is_right: Callable[[Value], bool]) -> Outcome:
    """The normal form may never change a verdict. So where it fails, the code is counted again as it is written.

    An error then has the solution's own names and lines, too. Code that gives a wrong answer and then a right one has
    had two guesses, and gets no cost.
    """
    outcome = run_to_its_cap(runner, job)
    stands = is_right(outcome.outputs[0]) if outcome.ok else outcome.cause in (Cause.CAP, Cause.WALL_TIME)
    if stands:
        return outcome
    if job.language.row.is_compiled:
        return natively_confirmed(runner, job, outcome, is_right)
    again = runner.run(replace(job, as_written=True))
    if outcome.ok and again.ok and is_right(again.outputs[0]):
        return replace(again, cost=None, cause=Cause.UNCOUNTABLE, error="its answer depends on its variables' names")
    return again


def run_to_its_cap(runner: Runner, job: Job) -> Outcome:
    """A program that reaches its cap only because the counter keeps it from ending gets no cost.

    A bisection in `long double` may never end with Valgrind's 64 bits. Its native time bounds its true cost.
    """
    outcome, miscomputed = runner.run(job), job.language.row.miscomputed
    sources = (job.code, *(str(text.get()) for _, text in job.files))
    if not (outcome.cause is Cause.CAP and miscomputed and any(re.search(miscomputed, each) for each in sources)):
        return outcome
    native = runner.run(replace(job, counted=False, limits=replace(job.limits, cpu_seconds=_NATIVE_SECONDS)))
    if not native.ok:
        return outcome
    bound = math.ceil((native.seconds[0] + _CLOCK_TICK) * _MOST_SPEED)
    recount = replace(job, limits=replace(job.limits, instructions=bound))
    if bound > job.limits.instructions and runner.run(recount).cause is not Cause.CAP:
        return outcome
    reason = "it ends only in a native run. It may need all of long double"
    return replace(native, cause=Cause.UNCOUNTABLE, error=reason)


def natively_confirmed(runner: Runner, job: Job, counted: Outcome, is_preferred: Callable[[Value], bool]) -> Outcome:
    """For a compiled program that may have failed under the counter, which may never change a verdict.

    Valgrind gives `long double` only 64 bits, and cannot load a huge array. A program that is right only in a native
    run gets no cost, since what was counted is another computation. `is_preferred` says so of the native output.
    """
    native = runner.run(replace(job, counted=False))
    if native.ok and is_preferred(native.outputs[0]):
        reason = "it is right only in a native run. It may need all of long double, or have a huge static array"
        return replace(native, cause=Cause.UNCOUNTABLE, error=reason)
    return counted if (native.ok and counted.ok) or native.verdict is Verdict.TIMEOUT else native


def measure(runner: Runner, task: Task, solution: Solution, case: Case, limits: Limits = Limits()) -> Measurement:
    """Count one run. Its output is checked if the case has one."""
    check = case.output is not None

    def is_right(output: Value) -> bool:
        return not check or accepts(runner, task, case, output)

    job = job_for(task, solution, (case.input,), counted=True, limits=limits, keep_output=check)
    outcome = counted_run(runner, job, is_right)
    if not outcome.ok:
        cost = runner.counter.cap(limits) if outcome.verdict is Verdict.TIMEOUT else None
        return Measurement(outcome.verdict, cost, None, outcome.peak_memory, outcome.error, cause=outcome.cause)
    wrong = not is_right(outcome.outputs[0])
    return Measurement(
        verdict=Verdict.WRONG_ANSWER if wrong else Verdict.PASS,
        cost=outcome.cost,
        setup_cost=outcome.setup_cost,
        peak_memory=outcome.peak_memory,
        error=outcome.error,
        actual=outcome.outputs[0] if wrong else None,
        repetitions=outcome.repetitions,
    )


def count_row(
    runner: Runner,
    task: Task,
    solution: Solution,
    cases: Mapping[int, Case],
    limits: Limits = Limits(),
    is_lost: Callable[[CostRow], bool] = lambda row: False,
) -> CostRow:
    """Counts until `is_lost` holds of the cells so far."""
    cells: dict[int, Measurement] = {}
    measurements = runner.map_runs(lambda case: measure(runner, task, solution, case, limits), cases.values())
    for test, cell in zip(cases, measurements, strict=True):
        cells[test] = cell
        if is_lost(CostRow(cells)):
            break
    return CostRow(cells)


def count_table(
    runner: Runner, task: Task, members: Sequence[Member], cases: Mapping[int, Case], limits: Limits = Limits()
) -> CostTable:
    rows = runner.map_runs(lambda member: count_row(runner, task, member.solution, cases, limits), members)
    return CostTable(dict(zip(members, rows, strict=True)))


def count_contenders(
    runner: Runner, task: Task, members: Sequence[Member], cases: Mapping[int, Case], limits: Limits = Limits()
) -> CostTable:
    """A table with the same `best` as the whole one. Those that cannot be the best are given up, and left out.

    The members' order changes only the time that this takes: pass the likely best first.
    """
    rows: dict[Member, CostRow] = {}
    bar, lowered = math.inf, limits
    for member in members:
        row = count_row(runner, task, member.solution, cases, lowered, lambda row: row.total > bar)  # noqa: B023
        if row.total <= bar:
            rows[member] = row
            if row.is_sound and not row.capped:
                bar = row.total
                past_the_bar = (bar + 2) * limits.instructions // runner.counter.cap(limits)
                lowered = replace(limits, instructions=min(limits.instructions, past_the_bar))
    return CostTable(rows)
