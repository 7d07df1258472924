from functools import partial

import pytest

from coffe_core.execution.jobs import Limits, Verdict
from coffe_core.judging.costs import CostRow, Measurement
from coffe_core.model.tasks import Recipe, Reference, StressCase
from coffe_core.model.values import Value
from coffe_core.runner import RunOptions, open_runner
from coffe_eval.scoring import stress
from coffe_eval.scoring.scoreboard import Scoreboard
from coffe_eval.scoring.stress import standing
from tests.eval.samples import BUILTIN, CAP, CHEAT, FORMULA, LOOP, WRONG, score, total_task


def summary(result):
    board = Scoreboard(["m"])
    board.add(result)
    return {"models": {"m": board.models()["m"].model_dump()}, "stress_tests": board.stress_tests().model_dump()}


def imported(*sources):
    return tuple(StressCase(recipe=Recipe(kind="expression", source=source)) for source in sources)


def when_large(statement):
    return f"import os\ndef total(n):\n    if n > 99:\n        {statement}\n    return n * (n - 1) // 2\n"


@pytest.mark.parametrize(
    ("code", "stress", "has_cost"),
    [
        (FORMULA, "cheaper", True),
        (BUILTIN, "tie", True),
        (LOOP, "costlier", True),
        (CHEAT, "wrong_output", True),
        (when_large("sum(range(10**12))"), "capped", True),
        (when_large("1 / 0"), "crashed", False),
        (when_large("os.fork() or __import__('time').sleep(9)"), "uncounted", False),
    ],
)
def test_how_a_correct_sample_stands(runner, code, stress, has_cost):
    result = score(runner, total_task(BUILTIN), code)
    (sample,) = result.samples
    assert (sample.verdict, sample.stress, sample.efficient) == ("pass", stress, stress == "cheaper")
    assert (sample.cost is not None) is has_cost
    assert (sample.failure is None) is (stress in ("cheaper", "tie", "costlier"))
    scores = summary(result)["models"]["m"]
    assert (scores["pass@1"], scores["stress"]) == (1, {stress: 1})
    assert (scores["speedup"] is None) is (stress in ("wrong_output", "crashed", "uncounted"))
    if stress == "capped":
        assert (sample.cost, scores["capped_runs"]) == (2 * CAP, 2)


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        (LOOP, "pass"),
        (CHEAT, "wrong_answer"),
        (when_large("1 / 0"), "runtime_error"),
        (when_large("return total(n)"), "pass"),
        (when_large("return sum(range(4 * 10**6))"), "wrong_answer"),
    ],
)
@pytest.mark.parametrize("cap_multiple", [None, 1])
def test_a_sample_that_is_wrong_on_a_validated_test_fails_under_any_cap(runner, code, verdict, cap_multiple):
    task = total_task(BUILTIN, specification="version 1\nn: int(0..5000)", specification_origin="user")
    result = score(runner, task, code, cap_multiple=cap_multiple)
    scores = summary(result)["models"]["m"]
    assert result.samples[0].verdict == verdict and scores["pass@1"] == (verdict == "pass")
    assert scores["without_generated"]["pass@1"] == 1 and scores["failed_on_stress_tests"] == (verdict != "pass")


def test_the_reference_is_the_cheapest_ground_truth_that_is_right(runner):
    result = score(runner, total_task(LOOP, WRONG, CHEAT, BUILTIN), FORMULA)
    assert (result.task.reference.solution, len(result.task.reference.pool)) == (3, 2)


def test_a_source_with_its_own_stress_tests_names_the_best(runner):
    task = total_task(LOOP, BUILTIN, FORMULA, stress_tests=imported("[3000]", "[5000]"))
    named, searched = score(runner, task, BUILTIN), score(runner, task, BUILTIN, all_ground_truths=True)
    assert (named.samples[0].efficient, named.samples[0].dps) == (True, None)
    assert (searched.samples[0].efficient, searched.task.reference.solution) == (False, 2)


def test_costs_stored_by_another_counter_are_not_used(runner):
    stale = Reference(solution=1, costs=(1, 1), fingerprint={"counter": "other"})
    assert score(runner, total_task(LOOP, BUILTIN, reference=stale), BUILTIN).samples[0].stress == "tie"


def test_dps_ranks_against_the_pool(runner):
    samples = score(runner, total_task(LOOP, BUILTIN, FORMULA), FORMULA, BUILTIN, LOOP, CHEAT, WRONG).samples
    assert [each.dps and round(each.dps) for each in samples] == [100, 67, 33, 0, None]


def test_unusable_stress_tests_are_left_out_with_a_reason(runner):
    task = total_task(BUILTIN, stress_tests=imported("[1 / 0]", "['text']", "[3000]"))
    result = score(runner, task, FORMULA)
    assert [run.test for run in result.samples[0].runs] == [2]
    reasons = result.task.unusable_stress_tests
    assert "ZeroDivisionError" in reasons[0] and "ground truths crash" in reasons[1]


def test_a_stored_output_that_no_ground_truth_gives_fails_no_sample(runner):
    tests = StressCase(input=Value.of([3000]), output=Value.of(-1)), StressCase(input=Value.of([5000]))
    result = score(runner, total_task(BUILTIN, stress_tests=tests), FORMULA)
    assert (list(result.task.unusable_stress_tests), result.samples[0].stress) == ([0], "cheaper")


def test_a_reference_at_the_cap_can_still_be_beaten_and_is_reported(runner):
    result = score(runner, total_task(BUILTIN, sizes=(3000, 10**6)), FORMULA, BUILTIN, LOOP)
    assert [each.stress for each in result.samples] == ["cheaper", "tie", "costlier"]
    assert summary(result)["stress_tests"]["references_at_the_cap"] == 1


def test_work_in_the_module_body_is_part_of_the_cost(runner):
    table = "T = [n * (n - 1) // 2 for n in range(9000)]\ndef total(n):\n    return T[n]\n"
    (sample,) = score(runner, total_task(BUILTIN), table).samples
    assert sample.stress == "costlier" and sample.cost > sample.setup_cost > sample.reference_cost


def test_peak_memory_is_that_of_the_stress_tests_without_the_counter(runner):
    samples = FORMULA, when_large("b'x' * (40 << 20)")
    assert score(runner, total_task(BUILTIN), *samples).peak_memory == (None, None)
    lean, hungry = score(runner, total_task(BUILTIN), *samples, peak_memory=True).peak_memory
    assert lean < 30 << 20 and 35 << 20 < hungry - lean < 45 << 20


@pytest.mark.parametrize(("cost", "expected"), [(900, "cheaper"), (990, "tie"), (1010, "tie"), (1100, "costlier")])
def test_a_difference_inside_the_noise_is_a_tie(cost, expected):
    def runs(middle):
        readings = tuple(middle + step for step in (-500, -10, -5, 0, 5, 10, 500))
        return CostRow({0: Measurement(Verdict.PASS, middle, repetitions=readings)})

    assert standing(runs(cost), runs(1000)) == expected


def test_a_noisy_counter_keeps_its_readings(private_cache):
    with open_runner(RunOptions(counter="time", workers=1)) as timed:
        (sample,) = score(timed, total_task(BUILTIN), FORMULA, cap=10**10).samples
    assert [len(run.repetitions) for run in sample.runs] == [timed.counter.repetitions] * 2


def validated_task(*solutions):
    test = StressCase(input=Value.of([3000]), output=Value.of(sum(range(3000))), validity="validated")
    return total_task(*solutions, stress_tests=[test])


def test_a_validated_test_judges_answers_even_if_no_ground_truth_can_be_counted_on_it(runner):
    uncountable = "import os\ndef total(n):\n    os.system('')\n    return sum(range(n))\n"
    result = score(runner, validated_task(uncountable), CHEAT, FORMULA)
    assert [(each.verdict, each.cost) for each in result.samples] == [("wrong_answer", None), ("pass", None)]


def test_no_cap_hides_a_wrong_answer_on_a_validated_test(runner, monkeypatch):
    late = "def total(n):\n    if n < 10:\n        return sum(range(n))\n    sum(range(3 * 10**6))\n    return -1\n"
    monkeypatch.setattr(stress, "Limits", partial(Limits, instructions=CAP))  # As if this were the usual cap.
    for cap_multiple in (None, 30):
        assert not score(runner, validated_task(BUILTIN), late, cap_multiple=cap_multiple).samples[0].passed
