"""Turning a finished search into evidence."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Limits
from coffe_core.judging.batches import run_many
from coffe_core.judging.consensus import Member, Role
from coffe_core.judging.costs import count_table
from coffe_core.judging.stress import settle
from coffe_core.judging.verdicts import PANEL, job_for
from coffe_core.model.tasks import Case, Recipe
from stgen.reporting.evidence import ContractReport, Counterexample, Evidence, Funnel, KeptTest, SolutionReport, Status
from stgen.search.bench import Bench
from stgen.search.exposure import Costs
from stgen.search.generators import IMPORTED
from stgen.search.series import Rejection, Series, Trial
from stgen.search.suite import Search, Test

_SHRUNK_SIZES = (1, 2, 3, 4, 6, 9, 14, 25, 60, 150)
_SEEDS_PER_SIZE = 3
_SHOWN_CHARACTERS = 2000


def gather(search: Search, costs: Costs | None) -> Evidence:
    bench = search.bench
    status, reason = _status(search, costs)
    rejections = Counter(str(trial.rejection) for _, trial in bench.trials if not trial.is_valid)
    evidence = Evidence(
        task_id=bench.task.id,
        status=status,
        reason=reason,
        notes=tuple(dict.fromkeys([*bench.notes, *_wrong_others(search)])),
        funnel=Funnel(
            proposed=len(bench.trials),
            valid=len(bench.trials) - rejections.total(),
            kept=0 if status is Status.NONE else len(search.suite),
            reasons=dict(rejections.most_common()),
        ),
        contracts=tuple(
            ContractReport(
                origin=contract.origin,
                mutants=contract.mutants,
                mutants_rejected=contract.mutants_rejected,
                correctness_inputs_rejected=len(contract.rejected_tests),
            )
            for contract in bench.contracts
        ),
        fingerprint=bench.runner.fingerprint(),
    )
    if costs is None or status is Status.NONE:
        return evidence
    reached, lines = _coverage(search, costs.best)
    return evidence.replace(
        best=costs.best.name,
        spread_before=_spread_before(search),
        spread_after=costs.table.spread(),
        relative_deviation=costs.table.relative_deviation(),
        lines_reached=reached,
        lines=lines,
        solutions=tuple(_solution(search, costs, member) for member in bench.pool),
        tests=tuple(_kept(test, number, costs) for number, test in enumerate(search.suite)),
    )


def _status(search: Search, costs: Costs | None) -> tuple[Status, str]:
    bench = search.bench
    if costs is None:
        rejected = [trial for _, trial in bench.trials if trial.rejection not in (None, Rejection.REPEATED)]
        if not bench.trials:
            return Status.NONE, "no generator: " + ("; ".join(bench.notes[-2:]) or "none was proposed")
        if not rejected:
            return Status.NONE, "the best ground truth could not be counted on any valid input"
        ((commonest, _),) = Counter(trial.rejection for trial in rejected).most_common(1)
        detail = next((f" ({each.detail})" for each in rejected if each.rejection is commonest and each.detail), "")
        return Status.NONE, f"no input could be kept, most often because {commonest}{detail}"
    if search.is_demanding(costs.table):
        return Status.TESTS, ""
    for test in search.suite:
        is_large = test.series.ceiling >= bench.effort.max_size and test.trial.size > test.series.ceiling / 2
        if test.reach == 1 or is_large:
            return Status.FLAT, "no valid input that was tried costs any solution more than the floor"
    return Status.NONE, "the valid inputs that were found are trivial, and larger ones may exist"


def _wrong_others(search: Search) -> Iterator[str]:
    for _, trial in search.bench.trials:
        for member in trial.consensus.dissenting if trial.is_valid else ():
            if member.role is not Role.TRUSTED:
                yield f"{member.name} passes the correctness tests and fails a generated input"


def _kept(test: Test, number: int, costs: Costs) -> KeptTest:
    case, generator = test.case, test.series.generator
    cells = {member: row.cells[number].cost for member, row in costs.table.rows.items()}
    earlier = generator.fixed.recipe if generator.fixed else None
    return KeptTest(
        generator=generator.name,
        origin=generator.origin,
        size=earlier.size if earlier and earlier.size else test.trial.size,
        parameters=generator.defaults | dict(test.series.setting),
        preview=case.input.preview(160),
        best_cost=cells[costs.best] or 0,
        limit=generator.max_size if generator.has_limits else None,
        answer=case.output.preview(80) if case.output else "",
        digest=case.input.digest,
        costs={member.name: cost for member, cost in cells.items() if cost is not None},
        estimated=tuple(member.name for member in cells if not test.trial.finished(member)),
    )


def _solution(search: Search, costs: Costs, member: Member) -> SolutionReport:
    series, row = search.suite[0].series, costs.table.rows[member]
    while series.relative and series.exponent(member) is None:
        series = series.relative
    points = [(size, trial.cells[member].cost or 0) for size, trial in series.trials.items() if trial.finished(member)]
    return SolutionReport(
        name=member.name,
        role=member.role,
        code=member.solution.code,
        cost=costs.counted[member] if row.is_sound else None,
        capped=not all(test.trial.finished(member) for test in search.suite),
        estimate=row.total if row.is_sound else None,
        factor=costs.counted_factor(member) if row.is_sound else None,
        exposed=costs.is_exposed(member) if member.role is Role.SLOW else None,
        exponent=series.exponent(member),
        points=tuple(sorted(points)),
    )


def _spread_before(search: Search) -> float:
    """With the cap of a probe."""
    bench, limits = search.bench, Limits(instructions=search.bench.effort.probe_cap)
    earlier = [each.largest() for each in search.found if each.generator.origin == IMPORTED]
    cases = [Case(input=trial.input, output=trial.consensus.output) for trial in earlier if trial and trial.input]
    cases = cases or [max(bench.task.tests, key=lambda case: case.input.size)]
    members = bench.pool if len(bench.pool) > 1 else []
    return count_table(bench.runner, bench.task, members, dict(enumerate(cases)), limits).spread()


def _coverage(search: Search, best: Member) -> tuple[int | None, int | None]:
    """The best ground truth's lines that the kept settings run on small inputs, and those that any input does."""
    bench = search.bench
    kept = [trial.input for test in search.suite if (trial := test.series.screened()) and trial.input]
    others = [case.input for case in bench.task.tests if case.input.size <= _SHOWN_CHARACTERS][:20]
    runs = run_many(bench.runner, bench.task, best.solution, [*kept, *others])
    known = {line for series in search.found for member, line in series.lines if member == best}
    reached = {line for run in runs[: len(kept)] for line in run.lines}
    return (len(reached), len(known.union(*(run.lines for run in runs)))) if reached else (None, None)


def counterexamples(bench: Bench) -> Iterator[tuple[Member, Counterexample, Recipe | None]]:
    """For each ground truth that the others outvoted on a valid input."""
    for member in bench.truths:
        if convicting := [pair for pair in bench.trials if pair[1].is_valid and member in pair[1].consensus.blamed]:
            yield member, *_shrunk(bench, *min(convicting, key=lambda pair: pair[1].size), member)


def _shrunk(bench: Bench, series: Series, trial: Trial, suspect: Member) -> tuple[Counterexample, Recipe | None]:
    """The smallest input from the same generator on which the witnesses still agree against the suspect."""
    witnesses = [member for member in trial.consensus.agreeing if member.role is Role.TRUSTED][:PANEL]
    smaller = [(size, seed) for size in _SHRUNK_SIZES if size < trial.size for seed in range(_SEEDS_PER_SIZE)]
    for size, seed in [*smaller, (trial.size, series.seed)]:
        with suppress(TaskError):
            given = bench.build(Series(series.generator, series.setting, seed, size), size)
            consensus = settle(bench.runner, bench.task, given, members=[*witnesses, suspect])
            if consensus.blamed == (suspect,) and not bench.objection(series.generator, given):
                break
    outcome = bench.runner.run(job_for(bench.task, suspect.solution, (given,), limits=Limits()))
    expected, fixed = consensus.output or trial.consensus.output, series.generator.fixed
    counterexample = Counterexample(
        solution=suspect.name,
        input=given.preview(_SHOWN_CHARACTERS),
        expected=expected.preview(_SHOWN_CHARACTERS) if expected else "",
        actual=outcome.outputs[0].preview(_SHOWN_CHARACTERS) if outcome.ok else outcome.error,
        size=size,
    )
    return counterexample, fixed.recipe if fixed else series.generator.stored_recipe(series.setting, size, seed)
