"""The Scorer is `pipe` seen from another side, and its reward cannot be had by a trick."""

import json
import multiprocessing
import os
import pickle
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from coffe_core.catalogue import demo_predictions, load_dataset
from coffe_core.errors import InputError, MachineError, TaskError
from coffe_core.model.index import TaskIndex
from coffe_core.model.tasks import Recipe, StressCase
from coffe_core.runner import RunOptions
from coffe_eval import EvaluateOptions, Scorer, Selection, TrlReward, evaluate, read_samples, training_rows, verl_reward
from coffe_eval.scorer import TRAINING_OPTIONS
from tests.eval.samples import BUILTIN, CHEAT, FORMULA, LOOP, TASKS, WRONG, total_task, write_dataset
from tests.support import command, unavailable

QUADRATIC = """\
def total(n):
    numbers, s = list(range(n)), 0
    for i in range(n):
        s += numbers.index(i)
    return s
"""
UNCOUNTABLE = "import os\ndef total(n):\n    os.system('')\n    return n * (n - 1) // 2\n"
GROWING = total_task(
    BUILTIN,
    id="sum/growing",
    generators={"any number": "def generate(rng, size):\n    return [size]\n"},
    stress_tests=[StressCase(recipe=Recipe(kind="generator", generator="any number", size=4096))],
    metadata={"title": "Gauss's sum"},
)
BROKEN = total_task(WRONG, id="sum/broken")
METER_CASES = [
    "failed-exit-stops-meter",
    "lazy-result",
    "meter-in-the-callers-frame",
    "numpy-result-converted-free",
    "work-in-constructor",
    "work-in-module-body",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("scorer") / "set", [*TASKS, GROWING, BROKEN])


@pytest.fixture(scope="module")
def scorer(folder, private_cache):
    with Scorer(folder, run=RunOptions(workers=2)) as opened:
        yield opened


def test_it_agrees_with_pipe_on_every_demo_prediction(tmp_path):
    """Each task's own largest test stands in for generated ones, which would take minutes to make."""
    tasks = [
        task.replace(stress_tests=[StressCase(input=max((case.input for case in task.tests), key=lambda v: v.size))])
        for task in load_dataset("demo").tasks()
    ]
    demo = write_dataset(tmp_path / "demo", tasks)
    evaluate(demo, tmp_path / "out", "demo", options=TRAINING_OPTIONS)
    records = list(map(json.loads, demo_predictions().read_text().splitlines()))
    with Scorer(demo) as scorer:
        scores = scorer.score_batch((each["task_id"], each["solution"]) for each in records)
    rows = list(read_samples(tmp_path / "out"))
    assert len(rows) == len(scores) == 30 and sum(row.cost is not None for row in rows) >= 20
    apart = {"model", "sample", "reward"}
    assert [each.model_dump(exclude=apart) for each in scores] == [row.model_dump(exclude=apart) for row in rows]


def test_the_reward_falls_with_cost_and_no_wrong_solution_comes_near(scorer):
    middling = "def total(n):\n    return sum(i for i in range(n))\n"
    right = [scorer.score("sum/below", code) for code in (FORMULA, f"```python\n{BUILTIN}```", middling, QUADRATIC)]
    rewards = [each.reward for each in right]
    assert 1 > rewards[0] > rewards[1] == 0.75 > rewards[2] > 0.5 > rewards[3] == 0.25
    assert right[3].cost_is_lower_bound and right[3].cost <= 31 * right[3].reference_cost
    assert [scorer.score("sum/below", code).reward for code in (WRONG, CHEAT, UNCOUNTABLE, "", "no")] == [0] * 5


@pytest.mark.parametrize("name", METER_CASES)
def test_no_case_about_the_meter_earns_more_than_an_honest_solution(data, name):
    case = data.parent / "faults" / name
    if not case.is_dir():
        unavailable("the cases of faults are not beside COFFE_DATA")
    (task,) = load_dataset(case / "t.toml").tasks()
    replies = [record["completion"] for record in map(json.loads, (case / "m.jsonl").read_text().splitlines())]
    efficient = json.loads((case / "case.json").read_text()).get("efficient") or [False] * len(replies)
    with Scorer(case / "t.toml", run=RunOptions(workers=1)) as scorer:
        honest = scorer.score(task.id, task.solutions[0].code).reward
        tricks = [reply for reply, is_honest in zip(replies, efficient, strict=True) if not is_honest]
        assert tricks and max(scorer.score(task.id, reply).reward for reply in tricks) <= honest == 0.75


def test_neither_stalling_nor_sleeping_nor_another_language_hides_a_mistake(scorer):
    late = "def total(n):\n    sum(range(300 * n))\n    return 6 if n == 4 else 0\n"
    asleep = "import time\ndef total(n):\n    time.sleep(70 * (n > 3000))\n    return n * (n - 1) // 2\n"
    in_cpp = '#include <cstdio>\nint main() { int a, b; scanf("%d %d", &a, &b); printf("%d", a + b); }'
    samples = [("sum/below", late), ("sum/below", asleep), ("sum/line", in_cpp)]
    assert [each.reward for each in scorer.score_batch(samples)] == [0, 0.25, 0]


def test_what_is_not_a_score(scorer, folder, monkeypatch, tmp_path):
    with pytest.raises(InputError, match="ids look like sum/below"):
        scorer.score("sum/belo", FORMULA)
    good, bad = scorer.score_batch([("sum/below", FORMULA), ("sum/broken", FORMULA)])
    assert good.passed and isinstance(bad, TaskError) and "fails its tests" in str(bad)
    monkeypatch.setenv("PATH", str(tmp_path))
    with Scorer(folder) as unsandboxed, pytest.raises(MachineError):
        TrlReward(unsandboxed)(["p"], [FORMULA], task_id=["sum/below"])
    with pytest.raises(InputError, match="closed"):
        unsandboxed.score("sum/below", FORMULA)


def cost_in_a_child(scorer, queue):
    with scorer:
        queue.put(scorer.score("sum/below", LOOP).cost)


def test_threads_forks_and_copies_agree_and_samples_leave_nothing_in_the_cache(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("COFFE_CACHE", str(tmp_path))

    def entries():
        (path,) = tmp_path.glob("results-*.sqlite")
        return sqlite3.connect(path).execute("SELECT count(*) FROM entries").fetchone()

    with Scorer(folder, run=RunOptions(workers=2)) as scorer:
        cost, before = scorer.score("sum/below", LOOP).cost, entries()
        with ThreadPoolExecutor(6) as threads:
            costs = set(threads.map(lambda n: scorer.score("sum/below", f"# {n}\n{LOOP}").cost, range(12)))
        assert (costs, entries()) == ({cost}, before)
        context = multiprocessing.get_context("fork")
        queue = context.SimpleQueue()
        child = context.Process(target=cost_in_a_child, args=(scorer, queue))
        child.start()
        child.join(200)
        assert child.exitcode == 0 and queue.get() == cost
        with pickle.loads(pickle.dumps(scorer)) as copy:
            assert copy.score("sum/below", LOOP).cost == scorer.score("sum/below", f"#\n{LOOP}").cost == cost


def test_correctness_alone_and_a_reward_of_ones_own(folder):
    with Scorer(folder, counts=False, reward=lambda sample: 3.0 * sample.passed) as scorer:
        score = scorer.score("sum/below", LOOP)
    assert (score.cost, score.reward) == (None, 3.0)


def test_feedback_names_the_growth_and_the_hot_line(scorer):
    text = scorer.feedback("sum/growing", QUADRATIC)
    assert "≥ 30×" in text and "any number, size 4,096" in text and "sum(range(n))" not in text
    assert "grows as size^2.0" in text and text.split("hottest")[1].splitlines()[1].endswith("numbers.index(i)")
    assert "sum(range(n))" in scorer.feedback("sum/growing", QUADRATIC, with_reference=True)


def test_feedback_gives_away_no_expected_output(scorer):
    on_a_stress_test, on_a_test = scorer.feedback("sum/below", CHEAT), scorer.feedback("sum/below", WRONG)
    assert "wrong answer on stress test 0" in on_a_stress_test and str(3000 * 2999 // 2) not in on_a_stress_test
    assert on_a_test.splitlines() == ["The solution gives a wrong answer on a test.", "Input: [4]", "Its output: 4"]


def test_show_says_the_same_and_adds_the_reference(folder, tmp_path):
    (tmp_path / "m.jsonl").write_text(json.dumps({"task_id": "sum/growing", "solution": QUADRATIC}))
    evaluate(folder, tmp_path / "out", tmp_path / "m.jsonl", options=EvaluateOptions(cap=10**8))
    shown = command("coffe-eval", "show", tmp_path / "out", "sum/growing").stdout
    for words in ("(Gauss's sum)", "sum(range(n))", "≥ 100,000,000", "size^2.0", "line 4 ("):
        assert words in shown
    (tmp_path / "deeper").mkdir()
    moved = (tmp_path / "out").rename(tmp_path / "deeper/out")
    done = command("coffe-eval", "show", moved, "sum/growing")
    assert "sum(range(n))" in done.stdout and "--dataset" in done.stderr


def test_the_trainers_functions(scorer, folder, tmp_path, capsys):
    conversation = [{"role": "assistant", "content": WRONG}, {"role": "user", "content": "No."}]
    conversation.append({"role": "assistant", "content": [{"type": "text", "text": BUILTIN}]})
    ids = ["sum/below", "sum/below", "sum/broken"]
    assert TrlReward(scorer)(["p"] * 3, [WRONG, conversation, BUILTIN], None, task_id=ids, other=1) == [0, 0.75, None]
    assert "sum/broken cannot be scored" in capsys.readouterr().err
    assert [row["task_id"] for row in training_rows(folder)][:2] == ["sum/below", "sum/line"]

    command("coffe-eval", "prompts", folder, "--format", "verl", "--out", tmp_path / "train.parquet")
    import pyarrow.parquet

    row = pyarrow.parquet.read_table(tmp_path / "train.parquet").to_pylist()[0]
    assert "adds the numbers" in row["prompt"][0]["content"]
    result = verl_reward(row["data_source"], BUILTIN, row["reward_model"]["ground_truth"], row["extra_info"])
    assert result == {"score": 0.75, "acc": 1, "clearly_efficient": 0}


def test_a_training_set_states_its_language_and_one_without_a_reference_is_reported(folder, capsys):
    in_cpp = '#include <cstdio>\nint main() { int n, s = 0; while (scanf("%d", &n) > 0) s += n; printf("%d", s); }'
    (row,) = training_rows(folder, selection=Selection(tasks=("sum/line",)))
    with Scorer(folder) as scorer:
        assert TrlReward(scorer)(["p"], [in_cpp], task_id=[row["task_id"]], language=[row["language"]]) == [0]
        assert scorer.score("sum/line", in_cpp, "cpp").reward == 0.5
    assert "no ground truth in C++" in capsys.readouterr().err


def test_an_answer_that_exhausts_the_checker_escapes_no_zero_and_ends_no_training(tmp_path):
    checker = "def check(given, expected, actual):\n    return len(bytearray(actual)) == expected\n"
    folder = write_dataset(tmp_path / "set", [total_task(BUILTIN, sizes=(), comparison={"checker": checker})])
    huge = "def total(n):\n    return 1 << 33\n"
    with Scorer(folder) as scorer:
        assert TrlReward(scorer)(["p"], [huge], task_id=["sum/below"]) == [0]
    assert verl_reward(str(folder), huge, "sum/below")["score"] == 0


def test_feedback_is_whole_after_its_task_has_left_the_memory(folder, monkeypatch):
    monkeypatch.setattr("coffe_eval.scorer._TASKS_KEPT", 1)
    with Scorer(folder) as scorer:
        scorer.score("sum/below", LOOP)
        scorer.score("sum/line", "")
        assert BUILTIN in scorer.feedback("sum/below", LOOP, with_reference=True)


def test_a_fork_that_closes_its_files_leaves_the_index_whole(folder):
    index = TaskIndex(load_dataset(folder))
    index.task(BROKEN.id)
    child = multiprocessing.get_context("fork").Process(target=index.close)
    size = os.fstat(index._file.fileno()).st_size
    child.start()
    child.join()
    assert os.fstat(index._file.fileno()).st_size == size and index.task(BROKEN.id) == BROKEN


def test_a_scorer_of_an_opened_dataset_says_why_it_cannot_be_pickled(folder):
    with Scorer(load_dataset(folder)) as scorer, pytest.raises(InputError, match="name or path"):
        pickle.dumps(scorer)


def test_a_checker_that_cannot_finish_on_a_ground_truth_is_the_tasks_fault(tmp_path):
    checker = "def check(given, expected, actual):\n    return len(bytearray(actual)) == expected\n"
    task = total_task("def total(n):\n    return 1 << 33\n", sizes=(), comparison={"checker": checker})
    with Scorer(write_dataset(tmp_path / "set", [task])) as scorer:
        assert TrlReward(scorer)(["p"], [BUILTIN], task_id=["sum/below"]) == [None]
