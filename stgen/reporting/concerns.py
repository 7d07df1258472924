"""What a problem setter would want to look at, beyond the verdict. Each goes into `findings.json`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from coffe_core.formats.findings import Drop, FindingRow, mark
from coffe_core.inputs.inference import infer
from coffe_core.inputs.programs import specified
from coffe_core.judging.consensus import ground_truths
from coffe_core.judging.contracts import objections
from coffe_core.judging.validity import Authority, unusable_validators
from coffe_core.model.tasks import Kind, Solution, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner
from stgen.reporting.review import short_of, suite_reach
from stgen.search import pool
from stgen.search.bench import Bench
from stgen.search.contracts import Contract
from stgen.search.counting import Costs
from stgen.search.objective import OTHER, kind_of_answer
from stgen.search.rules import Rules
from stgen.search.suite import Search
from stgen.search.trials import Trial
from stgen.storing import refuted_tests

_FEWEST_LINES = 10
"""A shorter input may be made of the samples' lines by chance."""


def about_rules(runner: Runner, task: Task, rules: Rules) -> Iterator[FindingRow]:
    for fault in unusable_validators(runner, task).values():
        yield FindingRow(task_id=task.id, kind="unused_validator", evidence=f"an input validator was not used: {fault}")
    if rules.unread:
        promises = " ".join(f'"{each}"' for each in rules.unread)
        has_asked = any(each.authority is Authority.MODEL for each in rules.validators)
        advice = "Pass --spec" if has_asked else "Pass --model or --spec"
        evidence = f"nothing checks these promises of the statement: {promises}. {advice}"
        yield FindingRow(task_id=task.id, kind="unread_promise", evidence=evidence)
    heard = [each for each in rules.contracts if each.validator in rules.validators and each.rejected_tests]
    if heard:
        yield _invalid_tests(task, heard[0])


def about_own_specification(runner: Runner, task: Task, inputs: Sequence[Value]) -> Iterator[FindingRow]:
    """A person's specification is used as it is. If its inputs break the statement as we read it, they should know."""
    stated = infer(task).stated if task.own_specification and inputs else None
    if stated and (objection := next(filter(None, objections(runner, task.kind, specified(stated), inputs)), None)):
        evidence = f"your specification was used as it is, though our reading of the statement rejects it: {objection}"
        yield FindingRow(task_id=task.id, kind="disputed_generator", evidence=f"{evidence}. One of the two is mistaken")


def about_own_solutions(bench: Bench, refused: Mapping[Solution, str]) -> Iterator[FindingRow]:
    """A setter's files that took no part. `refused` are slow solutions. A dataset's many are an audit's job."""
    task = bench.task
    if not task.jury_limits or bench.several_answers:
        return
    truths = pool.judged(bench.runner, task, ground_truths(task))
    reasons = {member.solution: str(judgement.verdict) for member, judgement in truths if not judgement.passed}
    reasons |= {solution: reason for solution, reason in refused.items() if solution in task.slow_solutions}
    if named := [f"{solution.label} ({reason})" for solution, reason in reasons.items()]:
        evidence = f"these solutions fail, and took no part: {', '.join(named)}. `curate audit` shows why"
        yield FindingRow(task_id=task.id, kind="fails", evidence=evidence)


def about_suite(search: Search, costs: Costs | None) -> Iterator[FindingRow]:
    task, suite = search.bench.task, costs.suite if costs else ()
    found = {
        "disputed_generator": _outranked(search) or _unused(search),
        "invalid_stress_test": _deleted(search),
        "repeats_samples": _repeated_samples(task, suite),
        "one_answer": _one_answer(task, suite),
        "short_of_limits": "; ".join(map(str, short_of(suite_reach(trial.reach for trial in suite)))),
        "unexposed": ", ".join(member.name for member in costs.unexposed()) if costs else "",
    }
    openings = {"short_of_limits": "the tests stay short of the limits ({})", "unexposed": "not exposed: {}"}
    for kind, evidence in found.items():
        if evidence:
            yield FindingRow(task_id=task.id, kind=kind, evidence=openings.get(kind, "{}").format(evidence))


def _invalid_tests(task: Task, contract: Contract) -> FindingRow:
    """Our own reading is no reason to drop a test, and neither is one that leaves none."""
    rejected, (first, why) = contract.rejected_tests, contract.rejected_tests[0]
    is_sure = contract.validator.authority is not Authority.STATEMENT and len(rejected) < len(task.tests)
    share = f"{len(rejected)} of its {len(task.tests)} correctness tests"
    copies = Counter(mark(task.tests[index]) for index, _ in rejected if is_sure)
    return FindingRow(
        task_id=task.id,
        kind="invalid_test",
        evidence=f"{contract.validator} rejects {share} (test {first}: {why})",
        drop=tuple(Drop(what="test", which=which, matches=count) for which, count in copies.items()),
    )


def _outranked(search: Search) -> str:
    trial = next((trial for trial in search.trials if trial.warning), None)
    if trial is None:
        return ""
    source = trial.candidate.generator
    what = source.name if source.existing else f"an input of your generator {source.name}"
    return f"{what} was used as it is, though {trial.warning}. One of the two is mistaken"


def _unused(search: Search) -> str:
    used = {trial.candidate.generator for trial in search.suite}
    for trial in (trial for trial in search.trials if trial.rejection and trial.candidate.generator.is_a_persons):
        if trial.candidate.generator not in used:
            return f"no test comes from your generator {trial.candidate.generator.name}: {trial.rejection}"
    return ""


def _deleted(search: Search) -> str:
    reasons = (
        f"{name} was deleted: {trial.rejection} ({trial.detail})" for name, trial in refuted_tests(search).items()
    )
    return "; ".join(reasons)


def _repeated_samples(task: Task, suite: Sequence[Trial]) -> str:
    if task.kind is not Kind.STDIN or not suite:
        return ""
    known = {" ".join(line.split()) for case in task.tests[:3] for line in case.input.get().splitlines()} | {""}
    numbers = []
    for number, trial in enumerate(suite):
        lines = trial.case.input.get().splitlines()[1:]
        if len(lines) >= _FEWEST_LINES and known.issuperset(set(lines)) and len(set(lines)) > 1:
            numbers.append(str(number))
    return f"stress tests {', '.join(numbers)} only repeat the cases of the samples" if numbers else ""


def _one_answer(task: Task, suite: Sequence[Trial]) -> str:
    """A solution that checks for that answer first does none of the work."""
    answers = {trial.consensus.output for trial in suite}
    kinds = {kind_of_answer(answer) for answer in answers if answer}
    if len(suite) < 2 or len(answers) > 1 or kinds == {OTHER} or answers >= {case.output for case in task.tests}:
        return ""
    shown = next(answer.preview(20) for answer in answers if answer)
    return f"every stress test has the answer {shown}, so a solution may return at once on all of them"
