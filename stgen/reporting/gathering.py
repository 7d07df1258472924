"""Turning a finished search into evidence."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Limits
from coffe_core.judging.consensus import Member, Role
from coffe_core.judging.costs import SPREAD_FLOOR, count_table, measure, spread
from coffe_core.judging.harnesses import harness_job
from coffe_core.model.tasks import Case, Kind
from stgen.reporting.evidence import ContractReport, Counterexample, Evidence, Funnel, KeptTest, SolutionReport, Status
from stgen.search.bench import Bench, Trial
from stgen.search.growth import credible_exponent
from stgen.search.rejections import Rejection
from stgen.search.selection import suite_costs, suite_spread
from stgen.search.suite import Search

_SHRUNK_SIZES = (1, 2, 3, 4, 6, 9, 14, 25, 60, 150)
_SEEDS_PER_SIZE = 3
_SHOWN_CHARACTERS = 2000


def gather(search: Search) -> Evidence:
    bench, suite = search.bench, search.suite
    status, reason = _status(search)
    evidence = Evidence(
        task_id=bench.task.id,
        status=status,
        reason=reason,
        notes=tuple(dict.fromkeys([*bench.notes, *_wrong_extras(search)])),
        funnel=_funnel(search),
        contracts=tuple(
            ContractReport(
                origin=contract.origin,
                mutants=contract.mutants,
                mutants_rejected=contract.mutants_rejected,
                correctness_inputs_rejected=len(contract.rejected_tests),
            )
            for contract in bench.contracts
        ),
        wrong_ground_truths=tuple(_counterexamples(bench)),
        fingerprint=bench.runner.fingerprint(),
    )
    if not suite:
        return evidence
    reached, lines = _coverage(search)
    cases = {at: Case(input=trial.input, output=trial.output) for at, trial in enumerate(suite) if trial.input}
    table = count_table(bench.runner, bench.task, bench.pool.members, cases, Limits(instructions=bench.effort.cap))
    return evidence.replace(
        best=(table.best() or bench.member(search.best)).name,
        spread_before=_spread_before(search),
        spread_after=table.spread(),
        relative_deviation=table.relative_deviation(),
        lines_reached=reached,
        lines=lines,
        solutions=tuple(_solution(search, member) for member in bench.pool.members),
        tests=tuple(_kept(trial, search.best) for trial in suite),
    )


def _status(search: Search) -> tuple[Status, str]:
    if not search.suite:
        rejected = [trial for trial in search.bench.trials if trial.reason not in (None, Rejection.REPEATED)]
        if not rejected:
            return Status.NONE, "no generator: " + ("; ".join(search.bench.notes[-2:]) or "none was proposed")
        ((commonest, _),) = Counter(trial.reason for trial in rejected).most_common(1)
        detail = next((each.detail for each in rejected if each.reason is commonest and each.detail), "")
        return Status.NONE, f"no input was valid, most often because {commonest}" + (f" ({detail})" if detail else "")
    floor = SPREAD_FLOOR * search.bench.runner.counter.cap(Limits()) // Limits().instructions
    if any(cost > floor for trial in search.bench.trials if trial.valid for cost in trial.costs.values()):
        return Status.TESTS, ""
    ceiling = search.bench.effort.max_size
    for candidate in (trial.candidate for trial in search.measured):
        if candidate.generator.reaches_bounds and candidate.size >= min(candidate.generator.max_size, ceiling):
            return Status.FLAT, "no valid input that was tried costs any solution more than the floor"
    return Status.NONE, "the valid inputs that were found are trivial, and larger ones may exist"


def _funnel(search: Search) -> Funnel:
    trials = search.bench.trials
    reasons = Counter(str(trial.reason) for trial in trials if not trial.valid)
    valid = sum(trial.valid for trial in trials)
    kept = len(search.suite) if _status(search)[0] is not Status.NONE else 0
    return Funnel(proposed=len(trials), valid=valid, kept=kept, reasons=dict(reasons.most_common()))


def _wrong_extras(search: Search) -> Iterator[str]:
    for member in search.bench.pool.members:
        if member.role is not Role.TRUSTED and any(member.name in trial.dissenting for trial in search.suite):
            yield f"{member.name} passes the correctness tests and fails a stress test"


def _kept(trial: Trial, best: str) -> KeptTest:
    assert trial.input is not None
    candidate = trial.candidate
    return KeptTest(
        generator=candidate.generator.name,
        origin=candidate.generator.origin,
        size=candidate.size,
        parameters=dict(candidate.setting),
        preview=trial.input.preview(160),
        best_cost=trial.costs[best],
    )


def _solution(search: Search, member: Member) -> SolutionReport:
    name = member.name
    ladder = next(
        (ladder for trial in search.suite for ladder in search.ladders if trial in ladder),
        search.ladders[0] if search.ladders else [],
    )
    points = sorted({each.candidate.size: each.costs[name] for each in ladder if each.finished(name)}.items())
    return SolutionReport(
        name=name,
        cost=suite_costs(search.suite).get(name),
        capped=any(trial.costs.get(name) == trial.cap for trial in search.suite),
        exponent=credible_exponent(points),
        points=tuple(points),
    )


def _spread_before(search: Search) -> float:
    bench = search.bench
    if imported := [trial for trial in bench.trials if trial.valid and trial.candidate.generator.fixed is not None]:
        return suite_spread(imported)
    longest = Case(input=max((case.input for case in bench.task.tests), key=lambda given: given.size))
    limits = Limits(instructions=bench.effort.cap)
    members = bench.pool.members if len(bench.pool.members) > 1 else []
    costs = (measure(bench.runner, bench.task, member.solution, longest, limits).cost for member in members)
    return spread([cost for cost in costs if cost is not None])


def _coverage(search: Search) -> tuple[int | None, int | None]:
    task, solution = search.bench.task, search.bench.member(search.best).solution
    entry_point = None if task.kind is Kind.STDIN else solution.entry_point or task.entry_point
    reached: set[int] = set()
    lines: list[int] = []
    # Tracing is slow, and inputs that differ only in their seed reach the same lines.
    for trial in {(each.candidate.generator, each.candidate.setting): each for each in search.suite}.values():
        arguments = task.preamble, solution.code, entry_point, trial.input
        outcome = search.bench.runner.run(harness_job("stgen.harnesses.coverage", "lines_reached", *arguments))
        if not outcome.ok:
            return None, None
        new, lines = outcome.outputs[0].get()
        reached.update(new)
        if len(reached) == len(lines):
            break
    return len(reached), len(lines)


def _counterexamples(bench: Bench) -> Iterator[Counterexample]:
    for member in (member for member in bench.pool.members if member.role is Role.TRUSTED):
        trials = [trial for trial in bench.trials if member.name in trial.dissenting]
        convicting = [trial for trial in trials if trial.valid]
        if convicting:
            yield _shrunk(bench, min(convicting, key=lambda trial: trial.candidate.size), member)


def _shrunk(bench: Bench, trial: Trial, suspect: Member) -> Counterexample:
    """The smallest input from the same generator on which the witnesses still agree against the suspect."""
    witnesses = [bench.member(name) for name in trial.agreeing[:3]]
    sizes = [size for size in _SHRUNK_SIZES if size < trial.candidate.size]
    smaller = [replace(trial.candidate, size=size, seed=seed) for size in sizes for seed in range(_SEEDS_PER_SIZE)]
    for candidate in [*smaller, trial.candidate]:
        try:
            given = bench.build(candidate)
        except TaskError:
            continue
        outcomes = [(member, bench.run_uncounted(member, given)) for member in (*witnesses, suspect)]
        convicted = bench.consensus_on(given, outcomes).blamed == (suspect,)
        if candidate is trial.candidate or (convicted and not bench.objection(candidate, given)):
            break
    expected, actual = (
        each.outputs[0].preview(_SHOWN_CHARACTERS) if each.ok else each.error
        for each in (outcomes[0][1], outcomes[-1][1])
    )
    return Counterexample(
        solution=suspect.name,
        input=given.preview(_SHOWN_CHARACTERS),
        expected=expected,
        actual=actual,
        size=candidate.size,
    )
