"""A short text on one sample, for a person or for a model that is to try again. It holds no expected output."""

from collections.abc import Iterator

from coffe_core.execution.jobs import Verdict
from coffe_eval.reporting.display import cost_text, ratio_text
from coffe_eval.results.rows import STRESS, Failure, SampleResult, Standing, TaskFacts
from coffe_eval.scoring.diagnosis import Diagnosis

_FAILURES = {
    Verdict.WRONG_ANSWER: "gives a wrong answer",
    Verdict.RUNTIME_ERROR: "crashes",
    Verdict.TIMEOUT: "runs out of time",
    Verdict.MEMORY_LIMIT: "runs out of memory",
    Verdict.OUTPUT_LIMIT: "writes too much",
}
_WITHOUT_A_COST = {
    Standing.WRONG_OUTPUT: "gives a wrong answer on",
    Standing.CRASHED: "crashes or runs out of memory on",
    Standing.UNCOUNTED: "cannot be counted on",
}


def feedback_text(sample: SampleResult, task: TaskFacts, diagnosis: Diagnosis | None, unit: str) -> str:
    lines = _about_cost(sample, task, diagnosis, unit) if sample.passed else _about_failure(sample, task)
    return "\n".join(lines)


def _about_failure(sample: SampleResult, task: TaskFacts) -> Iterator[str]:
    failure = sample.failure
    if failure is None:
        yield "The reply holds no code."
    elif sample.verdict is Verdict.SYNTAX_ERROR:
        yield f"The code does not compile:\n{failure.error}"
    elif sample.test_classes:  # The message of a failed assertion holds the expected value.
        failing = [name for name, verdict in sample.test_classes.items() if verdict is not Verdict.PASS]
        yield f"The solution fails these test classes: {', '.join(failing)}."
    else:
        place = _stress_test(task, failure.test) if failure.group == STRESS else "a test"
        yield f"The solution {_FAILURES[sample.verdict]} on {place}."
        yield from _details(failure, sample.verdict is Verdict.WRONG_ANSWER)


def _details(failure: Failure, is_wrong: bool) -> Iterator[str]:
    """The error of a wrong answer says what the right one is."""
    yield f"Input: {failure.input.rstrip()}"
    yield f"Its output: {failure.actual.rstrip()}" if is_wrong else f"Error: {failure.error}"


def _about_cost(sample: SampleResult, task: TaskFacts, diagnosis: Diagnosis | None, unit: str) -> Iterator[str]:
    if sample.stress is None:
        yield "The solution passes the tests. There is no reference cost to compare it with."
    elif sample.stress in _WITHOUT_A_COST and sample.failure:
        place = _stress_test(task, sample.failure.test)
        yield f"The solution passes the small tests, but {_WITHOUT_A_COST[sample.stress]} {place}."
        yield from _details(sample.failure, sample.stress is Standing.WRONG_OUTPUT)
    else:
        own = cost_text(sample.cost, sample.cost_is_lower_bound)
        theirs = cost_text(sample.reference_cost, sample.reference_cost_is_lower_bound)
        yield (
            f"The solution passes the tests. On the large ones it costs {ratio_text(sample)} what the reference does "
            f"({own} {unit} against {theirs}){', and was cut off' if sample.cost_is_lower_bound else ''}."
        )
        yield from _about_diagnosis(sample, task, diagnosis) if diagnosis else ()


def _about_diagnosis(sample: SampleResult, task: TaskFacts, diagnosis: Diagnosis) -> Iterator[str]:
    yield f"It compares worst on {_stress_test(task, diagnosis.test)}."
    if exponents := diagnosis.exponents():
        yield f"There its cost grows as size^{exponents[0]:.1f}, and the reference's as size^{exponents[1]:.1f}:"
        yield from (f"  size {each.size:,}: {each.cost:,} against {each.reference_cost:,}" for each in diagnosis.growth)
    if diagnosis.hot_lines:
        code = sample.code.split("\n")
        yield f"Its hottest lines, by time{' in the first part of a run' if diagnosis.is_partial else ''}:"
        for line in diagnosis.hot_lines:
            text = code[line.number - 1].strip() if line.number <= len(code) else ""
            yield f"  line {line.number} ({line.share:.0%}, run {line.times:,}×): {text:.120}"
    elif sample.language.row.is_compiled:
        yield f"Hot lines are not traced in {sample.language.row.title}."


def _stress_test(task: TaskFacts, number: int | None) -> str:
    notes = dict(enumerate(task.stress_test_notes))
    return f"stress test {number}" + (f" ({notes[number]})" if number in notes else "")
