import itertools
import math
import random
from statistics import fmean

import pytest

from coffe_core.execution.jobs import Verdict
from coffe_eval import EvaluateOptions
from coffe_eval.results.rows import SampleResult, Standing, TaskFacts, TaskResult
from coffe_eval.scoring.metrics import chance_of_a_hit, clusters, differential_scores
from coffe_eval.scoring.scoreboard import Scoreboard
from coffe_eval.scoring.uncertainty import intervals, p_value


def by_enumeration(hits, k):
    return fmean(any(draw) for draw in itertools.combinations(hits, k))


def test_chance_of_a_hit_equals_enumeration():
    for n in range(1, 9):
        for hits, k in itertools.product(range(n + 1), range(1, n + 1)):
            assert chance_of_a_hit(n, hits, k) == pytest.approx(by_enumeration([i < hits for i in range(n)], k))


def test_chance_of_a_hit_with_many_samples_and_too_few():
    assert chance_of_a_hit(5000, 1, 2500) == pytest.approx(0.5)
    with pytest.raises(ValueError, match="cannot draw 3 of 2"):
        chance_of_a_hit(2, 1, 3)


def random_task(rng, number):
    reference, samples = rng.randint(100, 110), []
    for index in range(rng.choice([0, 3, 4, 6])):
        fields = {"verdict": rng.choice([Verdict.PASS, Verdict.PASS, Verdict.TIMEOUT]), "reference_cost": reference}
        if fields["verdict"] is Verdict.PASS:
            cost = rng.randint(90, 120)
            fair = Standing.CHEAPER if cost < reference else Standing.COSTLIER
            stress = rng.choice([fair, fair, Standing.WRONG_OUTPUT])
            fields |= {"cost": cost, "stress": stress, "efficient": stress is Standing.CHEAPER}
        fields["test_classes"] = {f"T{i}": rng.choice([Verdict.PASS, Verdict.TIMEOUT]) for i in range(number % 3 + 1)}
        samples.append(SampleResult(model="m", task_id=str(number), sample=index, **fields))
    absent = {f"T{i}": Verdict.MISSING for i in range(number % 3 + 1)}
    missing = SampleResult(model="m", task_id=str(number), sample=0, verdict=Verdict.MISSING, test_classes=absent)
    facts = TaskFacts(task_id=str(number), prompt="", stress_tests=1, difficulty=rng.choice("ab"))
    return TaskResult(task=facts, samples=samples or [missing], peak_memory=())


@pytest.mark.parametrize("seed", range(15))
def test_every_score_equals_enumeration(seed):
    rng = random.Random(seed)
    tasks = [random_task(rng, number) for number in range(12)]
    board = Scoreboard(["m"], EvaluateOptions(k=(2, 3)))
    for task in tasks:
        board.add(task)
    scores = board.models()["m"].model_dump()

    def chance(task, k, is_hit):
        return by_enumeration(list(map(is_hit, task.samples)), min(k, len(task.samples)))

    for k in (1, 2, 3):
        assert scores[f"pass@{k}"] == pytest.approx(fmean(chance(task, k, lambda s: s.passed) for task in tasks))
        assert scores[f"efficient@{k}"] == pytest.approx(
            fmean(chance(task, k, lambda s: s.efficient) for task in tasks)
        )
        methods = [
            chance(task, k, lambda s, name=name: s.test_classes[name] is Verdict.PASS)
            for task in tasks
            for name in task.samples[0].test_classes
        ]
        assert scores[f"method_pass@{k}"] == pytest.approx(fmean(methods))
    good = [s for task in tasks for s in task.samples if s.passed and s.stress is not Standing.WRONG_OUTPUT]
    assert scores["speedup"] == pytest.approx(sum(s.reference_cost for s in good) / sum(s.cost for s in good))
    assert scores["geometric_speedup"] == pytest.approx(
        math.prod(s.reference_cost / s.cost for s in good) ** (1 / len(good))
    )
    assert scores["within_1_percent"] == sum(100 * abs(s.cost - s.reference_cost) <= s.reference_cost for s in good)
    parts = scores["by_difficulty"].values()
    assert sum(part["pass@1"] * part["tasks"] for part in parts) == pytest.approx(12 * scores["pass@1"])
    assert all(low <= scores[name] <= high for name, (low, high) in scores["intervals"].items())


def test_dps_on_a_worked_example():
    pool = [100_000_000, 95_000_000, 10_000_000, 1_000_000]
    assert clusters(pool) == [pool[:2], pool[2:3], pool[3:]]
    scores = [differential_scores(cost, pool) for cost in (100_000_001, 100_000_000, 9_000_000, 5)]
    assert scores == [(0, 0), (50, 100 / 3), (75, 200 / 3), (100, 100)]


@pytest.mark.parametrize("pool", [[], [10**9, 10**6], [10**9] * 5, [9000, 900, 90, 0]])
def test_no_dps_from_too_few_or_too_similar_ground_truths(pool):
    assert differential_scores(1, pool) is None


def test_dps_equals_a_search_of_all_ways_to_cut():
    rng = random.Random(0)
    for _ in range(200):
        pool = sorted((int(10 ** rng.uniform(4, 7)) for _ in range(rng.randint(3, 7))), reverse=True)
        cost = rng.choice([*pool, int(10 ** rng.uniform(4, 7.2))])
        gaps = [(a - b) / a > 0.1 + (10_000 / a) ** 0.5 for a, b in itertools.pairwise(pool)]
        (levels,) = [
            levels
            for levels in itertools.combinations_with_replacement(range(1, len(pool) + 1), len(pool))
            if levels[0] == 1 and [b - a for a, b in itertools.pairwise(levels)] == gaps
        ]
        best = max((level for level, each in zip(levels, pool, strict=True) if cost <= each), default=0)
        expected = 100 * sum(level <= best for level in levels) / len(pool), 100 * best / levels[-1]
        assert differential_scores(cost, pool) == (expected if levels[-1] > 1 else None)


def test_the_interval_of_a_proportion_is_the_binomial_one():
    ((low, high),) = intervals([[(task < 120, 1) for task in range(400)]])
    margin = 1.96 * math.sqrt(0.3 * 0.7 / 400)
    assert (low, high) == pytest.approx((0.3 - margin, 0.3 + margin), abs=0.006)


def test_p_value_equals_enumeration():
    rng = random.Random(0)
    for size in range(9):
        gaps = [rng.choice([-1, -0.5, 0, 0.5, 1, 1]) for _ in range(size)]
        sums = [
            abs(sum(map(math.prod, zip(signs, gaps, strict=True)))) for signs in itertools.product((1, -1), repeat=size)
        ]
        assert p_value(gaps) == pytest.approx(fmean(each >= abs(sum(gaps)) for each in sums))


def test_a_sampled_p_value_is_close_to_the_sign_test():
    exact = 2 * sum(math.comb(40, wins) for wins in range(26, 41)) / 2**40
    assert p_value([1] * 26 + [-1] * 14 + [0] * 50) == pytest.approx(exact, abs=0.01)
