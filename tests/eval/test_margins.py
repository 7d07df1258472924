"""Clear wins, the cap as a multiple, and scores without the generated tests."""

import pytest

from coffe_core.errors import InputError
from coffe_core.execution.jobs import Verdict
from coffe_core.model.info import Source
from coffe_core.runner import Runner, RunOptions, open_runner
from coffe_eval import EvaluateOptions, cli, evaluate, read_samples, read_summary
from coffe_eval.results.rows import SampleResult, Standing, TaskFacts, TaskResult
from coffe_eval.scoring.scoreboard import Scoreboard
from tests.eval import samples
from tests.eval.samples import (
    BUILTIN,
    CAP,
    CHEAT,
    FORMULA,
    LOOP,
    WRONG,
    case,
    total_task,
    write_dataset,
    write_predictions,
)

NEARLY = "def total(n):\n    return sum(range(n - n // 50)) + (2 * n - n // 50 - 1) * (n // 50) // 2\n"
"""It saves about 2% of BUILTIN's work."""
TWICE = "def total(n):\n    sum(range(n))\n    return sum(range(n))\n"
ENDLESS = "def total(n):\n    while n > 99:\n        pass\n    return sum(range(n))\n"
TASK = total_task(BUILTIN, sizes=(3000, 4000, 5000))


def score(runner, *replies, task=TASK, **options):
    return samples.score(runner, task, *replies, **options)


def summary(*results, **options):
    board = Scoreboard(["m"], EvaluateOptions(**options))
    for result in results:
        board.add(result)
    return board.models()["m"].model_dump()


def pipe(capsys, tmp_path, task, models, *flags):
    files = [write_predictions(tmp_path / f"{name}.jsonl", {task.id: replies}) for name, replies in models.items()]
    words = ["pipe", write_dataset(tmp_path / "tasks", [task]), tmp_path / "out", "-p", ",".join(map(str, files))]
    cli.app([*map(str, [*words, "--workers", 1, *flags])], standalone_mode=False)
    return capsys.readouterr().out


def test_a_narrow_win_is_efficient_but_not_clearly(runner):
    result = score(runner, FORMULA, NEARLY, BUILTIN, TWICE, CHEAT, WRONG)
    assert [each.efficient + each.clearly_efficient for each in result.samples] == [2, 1, 0, 0, 0, 0]
    scores = summary(result)
    assert (scores["efficient@1"], scores["clearly_efficient@1"]) == pytest.approx((2 / 6, 1 / 6))
    assert (scores["wins"], scores["ties"], scores["losses"]) == (1, 2, 2)
    assert score(runner, NEARLY, margin=0.005).samples[0].clearly_efficient
    assert not score(runner, BUILTIN, margin=0).samples[0].clearly_efficient


def test_the_shares_of_faster_samples_and_the_costliest_task():
    def task(name, cost, reference):
        stress = Standing.CHEAPER if cost < reference else Standing.COSTLIER
        fields = {"cost": cost, "reference_cost": reference, "stress": stress, "efficient": cost < reference}
        sample = SampleResult(model="m", task_id=name, sample=0, verdict=Verdict.PASS, **fields)
        return TaskResult(task=TaskFacts(task_id=name, prompt="", stress_tests=1), samples=[sample], peak_memory=())

    scores = summary(task("a", 20, 30), task("b", 10, 20), task("c", 90, 900), task("d", 80, 50))
    assert [scores[f"faster_{factor}x"] for factor in (1.5, 2, 10)] == [3 / 4, 2 / 4, 1 / 4]
    assert list(scores["costliest_task"].values()) == ["c", 0.9, 0.45, 100 / 110]


def test_models_are_ranked_and_compared_by_clear_wins(capsys, tmp_path):
    models = {"narrow": [NEARLY, NEARLY], "clear": [FORMULA, TWICE]}
    said = pipe(capsys, tmp_path, TASK, models, "--cap", CAP)
    assert said.index("clear ") < said.index("narrow")
    comparison = said.partition("Models compared")[2].partition("By ")[0]
    assert "clearly_efficient@1" in comparison and " efficient@1" not in comparison
    gaps = {row["score"]: row["difference"] for row in read_summary(tmp_path / "out")["comparisons"]}
    assert gaps == {"pass@1": 0, "efficient@1": 0.5, "clearly_efficient@1": -0.5}


@pytest.mark.parametrize("multiple", [1, 1.5, 30])
def test_a_multiple_changes_no_win_or_tie(runner, multiple):
    uneven = "def total(n):\n    return sum(range(n)) + 0 * sum(range(n)) if n == 3000 else n * (n - 1) // 2\n"
    replies = FORMULA, NEARLY, BUILTIN, uneven, "import decimal, unittest\n" + FORMULA, TWICE, LOOP, CHEAT
    whole, cut = score(runner, *replies), score(runner, *replies, cap_multiple=multiple)
    assert whole.samples[:5] == cut.samples[:5] and whole.samples[3].efficient
    names = "efficient@1", "clearly_efficient@1", "faster_2x", "wins", "ties", "losses"
    assert [summary(cut)[name] for name in names] == [summary(whole)[name] for name in names]
    assert cut.samples[5].stress == ("costlier" if multiple > 2 else "capped")


def test_a_multiple_holds_under_a_counter_of_time(private_cache):
    with open_runner(RunOptions(counter="time", workers=1)) as timed:
        task = total_task(BUILTIN, sizes=(200_000,))
        quick, slow = score(timed, FORMULA, ENDLESS, task=task, cap=10**10, cap_multiple=3).samples
    assert (quick.stress, slow.stress) == ("cheaper", "capped") and slow.cost >= 3 * slow.reference_cost


def test_a_sample_that_has_lost_starts_no_more_runs(runner, monkeypatch):
    jobs, run = [], Runner.run
    monkeypatch.setattr(Runner, "run", lambda self, job, *rest: (jobs.append(job), run(self, job, *rest))[1])
    endless, cheat = score(runner, ENDLESS, CHEAT, cap_multiple=10).samples
    assert (endless.stress, endless.cost) == ("capped", 10 * endless.reference_cost + 1)
    assert (cheat.stress, cheat.cost) == ("wrong_output", None)
    counted = [job.code for job in jobs if job.counted and not job.as_written and job.code != BUILTIN]
    assert sorted(counted) == sorted([ENDLESS, CHEAT])


def test_asking_for_efficient_at_1_alone_gives_no_speedup(capsys, tmp_path):
    said = pipe(capsys, tmp_path, TASK, {"m": [FORMULA, TWICE]}, "--cap", "5e7,30x", "-f", "efficient_at_1")
    scores = read_summary(tmp_path / "out")["models"]["m"]
    assert (scores["efficient@1"], scores["speedup"], scores["costliest_task"]) == (0.5, None, None)
    assert "no speedup" in said and [len(each.runs) for each in read_samples(tmp_path / "out")] == [3, 2]


def test_a_tasks_own_higher_cap_is_honoured(runner):
    def standing(**fields):
        return score(runner, TWICE, task=TASK.replace(**fields), cap=10**5).samples[0].stress

    assert (standing(), standing(cap=10**4), standing(cap=CAP)) == ("tie", "tie", "costlier")


def test_scores_are_given_with_and_without_the_generated_tests(capsys, tmp_path):
    task = TASK.replace(tests=(case([4], 6), case([7], 21, "generated"), case([2], 1)))
    wrong_at = "def total(n):\n    return -1 if n in {} else n * (n - 1) // 2\n".format
    said = pipe(capsys, tmp_path, task, {"m": [BUILTIN, wrong_at([7]), wrong_at([7, 2]), WRONG]}, "--cap", CAP)
    scores = read_summary(tmp_path / "out")["models"]["m"]
    assert (scores["pass@1"], scores["efficient@1"], scores["speedup"]) == (1 / 4, 0, 1)
    without = scores["without_generated"]
    assert (without["pass@1"], without["clearly_efficient@1"]) == (2 / 4, 1 / 4) and without["speedup"] > 1.9
    assert "decided by the source's own tests alone" in said and "generated_pass" not in said
    assert [each.cost is not None for each in read_samples(tmp_path / "out")] == [True, False, False, False]


def test_several_right_answers_without_a_checker_are_named(capsys, tmp_path):
    orders = (f"def total(n):\n    return list(range(n))[::{step}]\n" for step in (1, -1))
    task = total_task(*orders, sizes=(), tests=(case([3], [0, 1, 2]),))
    assert "several right answers and no checker" in pipe(capsys, tmp_path, task, {"m": [task.solutions[1].code]})
    assert "[2, 1, 0]" in read_summary(tmp_path / "out")["several_answers"]["sum/below"]


@pytest.mark.parametrize(("layout", "score", "listed"), [("apps", 1, "skipped"), ("coffe", 0.5, "unpassable")])
def test_a_task_that_its_ground_truths_fail_is_reported(tmp_path, layout, score, listed):
    tasks = [total_task(WRONG, BUILTIN, sizes=()), total_task(BUILTIN, id="bad", sizes=(), tests=(case([4], 7),))]
    dataset = write_dataset(tmp_path / "tasks", tasks, sources=(Source(format=layout),))
    file = write_predictions(tmp_path / "m.jsonl", {task.id: [FORMULA] for task in tasks})
    result = evaluate(dataset, tmp_path / "out", file)
    assert result["models"]["m"]["pass@1"] == score and len(result[listed]) == 1
    assert "bad: its ground truth fails its tests" in (tmp_path / "out/report.html").read_text()


def test_a_models_name_cannot_forge_a_line(tmp_path):
    dataset = write_dataset(tmp_path / "plain", [total_task(sizes=())])
    file = write_predictions(tmp_path / "m\x1b[2J\npass\u202e.jsonl", {"sum/below": [FORMULA]})
    assert list(evaluate(dataset, tmp_path / "out", file)["models"]) == [r"m\x1b[2J\npass\u202e"]


def test_show_prefers_the_exact_id(capsys, tmp_path):
    dataset = write_dataset(tmp_path / "twins", [total_task(id=name, sizes=()) for name in ("ab", "AB")])
    evaluate(dataset, tmp_path / "out", write_predictions(tmp_path / "m.jsonl", {"ab": [FORMULA], "AB": [WRONG]}))
    cli.app(["show", str(tmp_path / "out"), "AB"], standalone_mode=False)
    assert capsys.readouterr().out.startswith("AB, m, sample 0")
    with pytest.raises(InputError, match="could be ab or AB"):
        cli.app(["show", str(tmp_path / "out"), "Ab"])
