"""Large outputs are compared by their hashes first. That must change no verdict."""

import pytest

from coffe_core.jobs import Job
from coffe_core.judge import judge, with_outputs
from coffe_core.model import Case, Kind, Solution, Task
from coffe_core.values import Value
from coffe_core.worker.seals import seal
from coffe_eval import EvaluateOptions
from coffe_eval.scoring import score_task

HALVES = "[i / 2 for i in range(n)]"
LARGE = 20_000


def returning(expression):
    return (
        f"import numpy\ndef f(n):\n    return {expression}" if "numpy" in expression else f"f = lambda n: {expression}"
    )


def task_for(expression):
    tests = tuple(Case(input=Value.of([n])) for n in (3, LARGE, 5, LARGE + 1))
    solutions = (Solution(code=returning(expression)),)
    return Task(id="t", kind=Kind.FUNCTION, prompt="", entry_point="f", solutions=solutions, tests=tests)


@pytest.mark.parametrize(
    ("truth", "answer", "verdict", "failed_test"),
    [
        (HALVES, "[0.5 * i for i in range(n)]", "pass", None),
        (HALVES, f"tuple({HALVES})", "pass", None),
        (HALVES, "[i / 2 + 1e-9 for i in range(n)]", "pass", None),
        (HALVES, "numpy.arange(n) / 2", "pass", None),
        (HALVES, f"[i / 2 + (i == {LARGE}) for i in range(n)]", "wrong_answer", 3),
        (HALVES, f"{HALVES}[:9]", "wrong_answer", 1),
        (HALVES, f"{HALVES} if n != 5 else [0.5] * {LARGE}", "wrong_answer", 2),
        (HALVES, f"{HALVES} if n < 9 else 1 / 0", "runtime_error", 1),
        ("set(map(str, range(n)))", "set(map(str, reversed(range(n))))", "pass", None),
        ("[n] * 9 * n if n < 9 else [len] * 9 * n", "[n] * 9 * n if n < 9 else [len] * 9 * n ", "wrong_answer", 1),
    ],
)
def test_seals_change_no_judgement(runner, truth, answer, verdict, failed_test):
    sealed, plain = (
        judge(runner, with_outputs(runner, task_for(truth), sealed=choice), Solution(code=returning(answer)))
        for choice in (True, False)
    )
    assert (sealed.verdict, sealed.failed_test, sealed.actual) == (verdict, failed_test, plain.actual)
    assert (plain.verdict, plain.failed_test) == (verdict, failed_test)


def test_a_failure_shows_the_expected_output_and_not_its_seal(runner):
    reply = f"def f(n):\n    return {HALVES} if n < 9 else 1 / 0"
    (sample,) = score_task(runner, task_for(HALVES), {"model": [reply]}, EvaluateOptions()).samples
    assert sample.failure.expected.startswith("[0.0, 0.5, 1.0")


def test_only_a_large_output_stays_in_the_sandbox(runner):
    inputs = Value.of([3]), Value.of([LARGE])
    small, large = runner.run(Job(returning(HALVES), "f", inputs, sealed=True)).outputs
    assert small.get() == [0, 0.5, 1] and large.text == seal([i / 2 for i in range(LARGE)])


def test_a_seal_tells_types_apart_and_not_which_objects_are_shared():
    assert len({seal([item] * 70_000) for item in (1, 1.0, True, "1", b"1", (1,), [1], {1}, {1: 1}, None)}) == 10
    assert seal([["ab"]] * LARGE) == seal([["".join("ab")] for _ in range(LARGE)]) is not None


def test_what_is_not_plain_data_or_might_not_fit_the_output_limit_gets_no_seal():
    cycle = [0] * 70_000
    cycle.append(cycle)
    odd = type("Odd", (int,), {})()
    values = cycle, [odd] * 70_000, [int] * 70_000, "x" * (17 << 20), [[0.5] * 9000] * 9000
    assert [seal(value) for value in values] == [None] * 5
