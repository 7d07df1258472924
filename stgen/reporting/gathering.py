"""Turning a finished search into evidence."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from coffe_core.execution.jobs import Limits
from coffe_core.judging.consensus import Member, Role
from coffe_core.judging.costs import CostRow, CostTable, count_table, trivial_cost
from stgen.reporting.evidence import ContractReport, Evidence, Funnel, KeptTest, SolutionReport, Status
from stgen.search.counting import Costs, at_least
from stgen.search.generators import Candidate
from stgen.search.suite import Search
from stgen.search.trials import Rejection, Trial


def gather(search: Search, costs: Costs | None) -> Evidence:
    bench = search.bench
    status, reason = _status(search, costs)
    rejections = Counter(str(trial.rejection) for trial in search.trials if not trial.is_valid)
    evidence = Evidence(
        task_id=bench.task.id,
        status=status,
        reason=reason,
        notes=(*_notes_on_rules(search), *_wrong_others(search)),
        funnel=Funnel(
            proposed=len(search.trials),
            valid=len(search.trials) - rejections.total(),
            kept=0 if status is Status.NONE else len(search.suite),
            reasons=dict(rejections.most_common()),
        ),
        contracts=tuple(
            ContractReport(
                origin=contract.validator.authority,
                mutants=contract.mutants,
                mutants_rejected=contract.mutants_rejected,
                correctness_inputs_rejected=len(contract.rejected_tests),
            )
            for contract in bench.rules.contracts
        ),
        unit=bench.runner.counter.unit,
        language=bench.language,
        fingerprint=bench.runner.fingerprint(language=bench.language),
    )
    if costs is None or status is Status.NONE:
        return evidence
    numbers, table = costs.fully_counted()
    has_a_spread = bool(numbers) and len(table.rows) > 1
    return evidence.replace(
        best=costs.best.name,
        spread_before=_spread_before(search, list(table.rows)),
        spread_after=table.spread() if has_a_spread else None,
        relative_deviation=table.relative_deviation() if has_a_spread else None,
        spread_tests=numbers if has_a_spread else (),
        solutions=tuple(_solution(search, costs, member) for member in bench.pool),
        tests=tuple(_kept(search, trial, costs.best) for trial in costs.suite),
    )


def _status(search: Search, costs: Costs | None) -> tuple[Status, str]:
    if costs is None:
        return Status.NONE, _why_nothing(search)
    bench, cells = search.bench, (cell for trial in costs.suite for cell in trial.cells.values())
    trivial = trivial_cost(bench.task.kind, bench.language)
    if any(bench.instructions(cell.cost or 0) > trivial for cell in cells):
        return Status.TESTS, ""
    for trial in costs.suite:
        generator = trial.candidate.generator
        if generator.existing is None and 2 * trial.size > (
            generator.max_size if generator.has_limits else bench.effort.max_size
        ):
            return Status.FLAT, f"no test costs any solution more than {trivial:,} instructions: all return at once"
    return Status.NONE, "the valid inputs that were found are trivial, and larger ones may exist"


def _why_nothing(search: Search) -> str:
    rules = search.bench.rules
    if not search.trials:
        causes = rules.obstacles
        return (
            f"no generator: {'; '.join(causes[:2]) or 'none was proposed'}. --model, --spec or --generator would help"
        )
    rejected = [trial for trial in search.trials if trial.rejection not in (None, Rejection.REPEATED)]
    if not rejected:
        return "the best ground truth could not be counted on any valid input"
    ((commonest, _),) = Counter(trial.rejection for trial in rejected).most_common(1)
    detail = next((f" ({each.detail})" for each in rejected if each.rejection is commonest and each.detail), "")
    return f"no input could be kept, most often because {commonest}{detail}"


def _notes_on_rules(search: Search) -> Iterator[str]:
    rules = search.bench.rules
    yield from rules.inference.obstacles
    for contract in rules.contracts:
        program = contract.validator.program
        if not (contract.rejects_enough or program.is_specification or program.jury):
            yield f"{contract.validator} rejects few nearly valid inputs"
    if (row := search.bench.language.row).is_compiled:
        yield f"{row.title} is counted as a whole process and as it is written, and inference does not read its code"


def _wrong_others(search: Search) -> Iterator[str]:
    for trial in search.trials:
        for member in trial.consensus.dissenting if trial.is_valid else ():
            if member.role is not Role.TRUSTED:
                yield f"{member.name} passes the correctness tests and fails a generated input"


def _kept(search: Search, trial: Trial, best: Member) -> KeptTest:
    case, generator = trial.case, trial.candidate.generator
    earlier = generator.existing.recipe if generator.existing else None
    counted = {member: cost for member, cell in trial.cells.items() if (cost := at_least(cell))}
    return KeptTest(
        generator=generator.name,
        origin=earlier.origin if earlier and earlier.origin else generator.origin,
        size=earlier.size if earlier and earlier.size else trial.size,
        parameters=earlier.parameters if earlier else trial.candidate.parameters,
        preview=case.input.preview(160),
        best_cost=counted[best],
        limit=generator.max_size if generator.has_limits else None,
        reach=trial.reach,
        validity=search.bench.validity(trial),
        answer=case.output.preview(80) if case.output else "",
        digest=case.input.digest,
        costs={member.name: cost for member, cost in counted.items() if trial.finished(member)},
        lower_bounds={member.name: cost for member, cost in counted.items() if not trial.finished(member)},
    )


def _solution(search: Search, costs: Costs, member: Member) -> SolutionReport:
    trials = search.forecast.valid(Candidate(costs.suite[0].candidate.generator))
    points = sorted({trial.size: at_least(trial.cells[member]) for trial in trials if trial.finished(member)}.items())
    is_right = not costs.is_wrong(member)
    return SolutionReport(
        name=member.name,
        role=member.role,
        code=member.solution.code,
        cost=costs.at_least(member) if is_right else None,
        capped=not costs.is_exact(member),
        factor=costs.factor(member) if is_right else None,
        exposed=costs.is_exposed(member) if member.role is Role.SLOW and is_right else None,
        exponent=_exponent(points),
        points=tuple(points),
    )


def _exponent(points: Sequence[tuple[int, int]]) -> float | None:
    """Between the largest size, and the largest that is at most half of it."""
    size, cost = points[-1] if points else (0, 0)
    smaller = [point for point in points if 1 < point[0] <= size / 2]
    return math.log(cost / smaller[-1][1], size / smaller[-1][0]) if smaller else None


def _spread_before(search: Search, members: Sequence[Member]) -> float | None:
    bench = search.bench
    if len(members) < 2:
        return None
    if bench.task.stress_tests:
        earlier = (trial for trial in search.trials if trial.candidate.generator.existing and trial.is_valid)
        trials = list({trial.input: trial for trial in earlier if trial.cells.keys() >= set(members)}.values())
        table = CostTable({each: CostRow(dict(enumerate(trial.cells[each] for trial in trials))) for each in members})
    else:
        longest = max(bench.task.tests, key=lambda case: case.input.size)
        table = count_table(
            bench.runner, bench.task, members, {0: longest}, Limits(instructions=bench.effort.probe_cap)
        )
    return table.spread() if all(row.is_sound and not row.capped for row in table.rows.values()) else None
