"""Large outputs are compared by their hashes first. That must change no verdict."""

import math
from bisect import bisect_left

import pytest

from coffe_core.execution.jobs import Job, Limits
from coffe_core.judging.verdicts import judge, with_outputs
from coffe_core.model.tasks import Case, Kind, Solution, Task
from coffe_core.model.values import Value
from coffe_core.worker.codec import encode
from coffe_core.worker.hashing import output_hash
from tests.eval.samples import score

HALVES = "[i / 2 for i in range(n)]"
LARGE, LIMIT = 20_000, Limits().output_bytes


def returning(expression):
    return (
        f"import numpy\ndef f(n):\n    return {expression}" if "numpy" in expression else f"f = lambda n: {expression}"
    )


def task_for(expression, sizes=(3, LARGE, 5, LARGE + 1)):
    tests = tuple(Case(input=Value.of([n])) for n in sizes)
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
        ("'ab' * n", "'a' + 'ba' * (n - 1) + 'b'", "pass", None),
        ("'ab' * n", "'ab' * n + 'c' * (n > 9)", "wrong_answer", 1),
        ("[n] * 9 * n if n < 9 else [len] * 9 * n", "[n] * 9 * n if n < 9 else [len] * 9 * n ", "wrong_answer", 1),
    ],
)
def test_hashes_change_no_judgement(runner, truth, answer, verdict, failed_test):
    hashed, plain = (
        judge(runner, with_outputs(runner, task_for(truth), hashed=choice), Solution(code=returning(answer)))
        for choice in (True, False)
    )
    assert (hashed.verdict, hashed.failed_test, hashed.actual) == (verdict, failed_test, plain.actual)
    assert (plain.verdict, plain.failed_test) == (verdict, failed_test)


def test_a_failure_shows_the_expected_output_and_not_its_hash(runner):
    reply = f"def f(n):\n    return {HALVES} if n < 9 else 1 / 0"
    (sample,) = score(runner, task_for(HALVES), reply).samples
    assert sample.failure.expected.startswith("[0.0, 0.5, 1.0")


@pytest.mark.parametrize(("failing", "batches"), [(1, [16]), (20, [16, 24])])
def test_a_mismatch_has_the_ground_truth_run_again_only_as_far_as_its_batch(runner, monkeypatch, failing, batches):
    task = with_outputs(runner, task_for(HALVES, range(LARGE, LARGE + 40)), hashed=True)
    jobs, run = [], runner.run
    monkeypatch.setattr(runner, "run", lambda job: jobs.append(job) or run(job))
    judgement = judge(runner, task, Solution(code=returning(f"[] if n == {LARGE + failing} else {HALVES}")))
    assert (judgement.verdict, judgement.failed_test) == ("wrong_answer", failing)
    assert [len(job.inputs) for job in jobs if job.code == task.solutions[0].code] == batches


def test_only_a_large_output_stays_in_the_sandbox(runner):
    inputs = Value.of([3]), Value.of([LARGE])
    small, large = runner.run(Job(returning(HALVES), "f", inputs, hashed=True)).outputs
    assert small.get() == [0, 0.5, 1] and large.encoded == output_hash([i / 2 for i in range(LARGE)], LIMIT)


def test_a_hash_tells_types_apart_and_not_which_objects_are_shared():
    assert len({output_hash([item] * LARGE, LIMIT) for item in (1, 1.0, True, "1", None)} - {None}) == 5
    assert output_hash(["ab"] * LARGE, LIMIT) == output_hash(["".join("ab") for _ in range(LARGE)], LIMIT)


@pytest.mark.parametrize("item", [type("Odd", (int,), {})(), int, [1], (), bytearray(1)])
def test_only_plain_scalars_are_hashed(item):
    assert output_hash([item] * LARGE, LIMIT) is None


@pytest.mark.parametrize("unit", ["\x00", "\U0001f600", [False], (None,), [math.nan], [-(2**31)], ["\x00"], [10**300]])
def test_the_text_of_a_hashed_value_fits_the_limit_on_output(unit):
    limit = 8 << 20
    too_many = bisect_left(range(limit), True, 5000, key=lambda count: output_hash(unit * count, limit) is None)
    assert too_many > 5000
    assert len(f"value 10.000000 {encode(unit * (too_many - 1))}\n") <= limit
