import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from datetime import date
from pathlib import Path

import pytest

import coffe_eval
from coffe_core.errors import InputError
from coffe_core.execution.jobs import Limits
from coffe_core.runner import Runner, RunOptions
from coffe_eval import EvaluateOptions, SampleOptions, Selection, cli, evaluate, read_samples, read_summary
from tests.eval.samples import CAP, FORMULA, TASKS, WRONG, total_task, write_dataset, write_predictions
from tests.support import command

REPEATABLE = "samples.jsonl", "tasks.jsonl", "summary.json", "report.html"
OPTIONS = EvaluateOptions(cap=CAP)


def contents(folder):
    return {name: (folder / name).read_bytes() for name in REPEATABLE}


def both(bench):
    return f"{bench}/keen.jsonl,{bench}/lazy.jsonl"


@pytest.fixture
def plain(tmp_path):
    """A dataset that needs no counting, and predictions for it."""
    return write_dataset(tmp_path / "plain", [total_task(sizes=())]), write_predictions(
        tmp_path / "m.jsonl", {"sum/below": [FORMULA, WRONG]}
    )


def test_the_scores_are_those_worked_out_by_hand(scored):
    keen, lazy = read_summary(scored)["models"].values()
    assert (keen["tasks"], keen["pass@1"], keen["base_pass@1"], keen["efficient@1"]) == (2, 5 / 8, 6 / 8, 2 / 8)
    assert (lazy["pass@1"], lazy["efficient@1"], lazy["tasks_without_prediction"]) == (0.5, 0, 1)
    assert (lazy["unmatched_predictions"], lazy["unmatched_examples"]) == (1, ["sum/absent"])
    assert lazy["speedup"] < 0.5 < 1 < keen["speedup"] < keen["geometric_speedup"]
    assert (keen["within_1_percent"], keen["stress"]) == (2, {"cheaper": 2, "tie": 2, "wrong_output": 1})
    assert keen["by_month"]["2024-01"]["pass@1"] == keen["by_difficulty"]["easy"]["pass@1"] == 3 / 4
    comparison = read_summary(scored)["comparisons"][0]
    assert (comparison["score"], comparison["difference"], comparison["wins"]) == ("pass@1", 1 / 8, 1)


def test_a_file_for_another_dataset_is_named_under_a_selection_too(plain, tmp_path):
    other = write_predictions(tmp_path / "other.jsonl", {"Mbpp/11": [FORMULA]})
    said = command("coffe-eval", "pipe", plain[0], tmp_path / "out", "-p", f"{other},{plain[1]}", "--limit", 1).stdout
    assert "predictions that match no selected task: 1, such as Mbpp/11" in said
    assert said.count("Check that the file is for this dataset") == 1


def test_the_rows_have_the_promised_fields(scored):
    rows = [json.loads(line) for line in (scored / "samples.jsonl").read_text().splitlines()]
    assert [(row["model"], row["sample"], row["verdict"], row["failed_test"]) for row in rows[5:]] == [
        ("keen", 0, "pass", None),
        ("keen", 1, "pass", None),
        ("keen", 2, "wrong_answer", 1),
        ("keen", 3, "wrong_answer", 0),
        ("lazy", 0, "missing", None),
    ]
    assert rows[0]["task_id"] == "sum/below" and 0 < rows[0]["cost"] < rows[1]["cost"] == rows[1]["reference_cost"]
    manifest = json.loads((scored.parent / "tiny/manifest.json").read_text())
    assert read_summary(scored)["digest"] == manifest["digest"]


def test_the_command_prints_the_scores_and_writes_coffes_file(bench, scored, tmp_path):
    done = command(
        "coffe-eval", "pipe", bench / "tiny", tmp_path, "-p", both(bench), "--cap", "5e7", "-f", "efficient_at_1"
    )
    for words in ("not a release, unpatched", "62.50%", "speedup", "match no task: 1", "no prediction"):
        assert words in done.stdout
    assert json.loads((tmp_path / "efficient_at_1_results.json").read_text()) == {"keen": 0.25, "lazy": 0}
    assert contents(tmp_path) == contents(scored)


def test_a_killed_run_resumes_and_ends_with_the_same_files(bench, scored, tmp_path):
    """It also has its own cache and one worker, which must make no difference either."""
    cache, out = tmp_path / "cache", tmp_path / "out"
    shutil.copytree(Path(os.environ["COFFE_CACHE"], "tools"), cache / "tools")
    arguments = ["pipe", bench / "tiny", out, "-p", both(bench), "--cap", CAP, "-n", 1]
    program = [Path(sys.executable).with_name("coffe-eval"), *map(str, arguments)]
    with subprocess.Popen(program, env={**os.environ, "COFFE_CACHE": str(cache)}) as process:
        while process.poll() is None and sum(log.stat().st_size for log in cache.glob("results*-wal")) < 100_000:
            time.sleep(0.05)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    command("coffe-eval", *arguments, COFFE_CACHE=cache)
    assert contents(out) == contents(scored)
    assert sorted(os.listdir(out)) == sorted(os.listdir(scored))


def test_a_run_killed_while_writing_can_be_run_again(plain, tmp_path):
    evaluate(plain[0], out := tmp_path / "out", plain[1])
    before = contents(out)
    (out / ".coffe-draft-0000").mkdir()
    (out / "summary.json").rename(out / ".coffe-draft-0000/summary.json")
    with pytest.raises(InputError, match="no finished results"):
        read_summary(out)
    evaluate(plain[0], out, plain[1])
    assert contents(out) == before and not list(out.glob(".*draft*"))


def test_the_same_evaluation_again_runs_nothing_but_any_change_is_seen(plain, tmp_path, monkeypatch):
    dataset, predictions = plain

    def passed():
        return evaluate(dataset, tmp_path / "out", predictions)["models"]["m"]["pass@1"]

    assert passed() == 0.5
    with monkeypatch.context() as patch:
        patch.delattr(Runner, "run")
        assert passed() == 0.5
    write_predictions(predictions, {"sum/below": [FORMULA, FORMULA]})
    assert passed() == 1
    shutil.rmtree(dataset)
    write_dataset(dataset, [total_task(sizes=(), tests=TASKS[1].tests)])
    assert passed() == 0


def test_the_memory_limit_is_a_flag_and_a_new_one_is_seen(plain, tmp_path):
    write_predictions(plain[1], {"sum/below": ["def total(n):\n    bytearray(150 << 20)\n    return sum(range(n))\n"]})
    for flags, limit, verdict in (
        ([], RunOptions().memory_limit, "pass"),
        (["--memory-limit", 100], 100, "memory_limit"),
    ):
        cli.app([*map(str, ["pipe", plain[0], tmp_path / "out", "-p", plain[1], *flags])], standalone_mode=False)
        summary = read_summary(tmp_path / "out")
        assert (summary["memory_limit"], summary["models"]["m"]["verdicts"]) == (limit, {verdict: 1})


def test_other_peoples_files_are_replaced_only_with_force(plain, tmp_path):
    (out := tmp_path / "out").mkdir()
    for name in ("summary.json", "notes.txt"):
        (out / name).write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        evaluate(plain[0], out, plain[1])
    assert {path.name: path.read_text() for path in out.iterdir()} == {"summary.json": "mine", "notes.txt": "mine"}
    evaluate(plain[0], out, plain[1], force=True)
    assert (out / "notes.txt").read_text() == "mine" and read_summary(out)


def test_the_inputs_are_never_replaced(plain, tmp_path):
    with pytest.raises(InputError, match="this command reads"):
        evaluate(plain[0], tmp_path, plain[1].rename(tmp_path / "samples.jsonl"), force=True)
    with pytest.raises(InputError, match="the dataset that is being read"):
        evaluate(plain[0], plain[0], tmp_path / "samples.jsonl", force=True)


def test_without_stress_tests_costs_are_null(plain, tmp_path):
    scores = evaluate(plain[0], tmp_path / "out", {"named": plain[1]}, options=EvaluateOptions(k=(2,)))["models"][
        "named"
    ]
    assert (scores["pass@2"], scores["efficient@1"], scores["speedup"]) == (1, None, None)
    assert {(each.cost, each.reference_cost) for each in read_samples(tmp_path / "out")} == {(None, None)}


def test_one_bad_task_is_reported_and_the_rest_go_on(plain, tmp_path, capsys):
    dataset = write_dataset(tmp_path / "mixed", [total_task(id="bad", tests=()), total_task(sizes=())])
    summary = evaluate(dataset, tmp_path / "out", plain[1], run=RunOptions(workers=1))
    assert (summary["models"]["m"]["tasks"], summary["skipped"][0]["place"]) == (1, "bad")
    assert "skipped bad: it has no correctness tests" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("selection", "tasks"),
    [
        (Selection(end_date=date(2024, 1, 31)), {"sum/below"}),
        (Selection(start_date=date(2024, 2, 1), limit=1), {"sum/line"}),
        (Selection(release="release_v1"), {"sum/below"}),
        (Selection(release="v2"), {"sum/line"}),
        (Selection(tasks=("SUM/LINE",)), {"sum/line"}),
    ],
)
def test_selecting_tasks(bench, scored, tmp_path, selection, tasks):
    evaluate(bench / "tiny", tmp_path, bench / "keen.jsonl", selection=selection, options=OPTIONS)
    assert {sample.task_id for sample in read_samples(tmp_path)} == tasks


@pytest.mark.parametrize(("release", "absent"), [("release_v1", ""), ("release_v3", "23"), ("release_latest", "23456")])
def test_a_copy_that_lacks_part_of_a_release_says_so(plain, tmp_path, release, absent):
    dataset = write_dataset(tmp_path / "first", [total_task(sizes=(), metadata={"part": 1})])
    summary = evaluate(dataset, tmp_path / "out", plain[1], selection=Selection(release=release))
    assert [each["place"] for each in summary["skipped"]] == [f"all of v{part}" for part in absent]
    assert ("all of v2: " in (tmp_path / "out/report.html").read_text()) is bool(absent)


def test_difficulties_run_from_easy_to_hard(plain, tmp_path):
    levels = ["easy", "Medium", "hard", "800", "1200"]
    tasks = [total_task(id=f"sum/{each}", sizes=(), metadata={"difficulty": each}) for each in sorted(levels)]
    summary = evaluate(write_dataset(tmp_path / "graded", [*tasks, total_task(sizes=())]), tmp_path / "out", plain[1])
    assert list(summary["models"]["m"]["by_difficulty"]) == levels


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        (Selection, {"limit": 0}),
        (Selection, {"tasks": "sum/below"}),
        (Selection, {"end_date": "2024-01-31"}),
        (EvaluateOptions, {"k": 5}),
        (SampleOptions, {"n": 0}),
    ],
)
def test_the_api_refuses_what_the_command_would(kind, fields):
    with pytest.raises(InputError, match=next(iter(fields))):
        kind(**fields)


def test_a_cap_may_be_written_as_a_float():
    assert repr(EvaluateOptions(cap=2e9)) == repr(EvaluateOptions(cap=2_000_000_000))


def test_a_list_of_correct_samples_is_not_scored(plain, tmp_path):
    with pytest.raises(InputError, match="only correct samples"):
        evaluate(plain[0], tmp_path / "out", plain[1].rename(tmp_path / "m_PASSED_SOLUTIONS.json"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-p m.jsonl -k 3", "needs 3 samples a task, but m.jsonl has 2"),
        ("-p m.jsonl -k one", "whole numbers"),
        ("-p m.jsonl --cap nan", "finite"),
        ("-p m.jsonl --cap 0.5x", "between 1x"),
        ("-p m.jsonl --cap 1x -f speedup", "no speedup"),
        ("-p m.jsonl --margin 5", "0.05 for 5%"),
        ("-p m.jsonl --dry-run", "go with --model"),
        ("", "or --model NAME"),
        ("-p m.jsonl,./m.jsonl", "would both be the model m"),
        ("-p absent.json", "does not exist"),
        ("-p plain", "is a folder"),
        ("-p demo", "no prediction in .* matches a task"),
        ("-p m.jsonl --release newest", "not the name of a LiveCodeBench release"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(plain, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        cli.app(["pipe", "plain", "out", *flags.split()])
    assert not (tmp_path / "out").exists()


def test_a_raw_source_is_scored_unpatched_with_a_hint(data, tmp_path):
    predictions = data / "livecodebench/O1-Mini-2024-09-12_eval_all.json"
    done = command("coffe-eval", "pipe", "livecodebench", tmp_path, "-p", predictions, "--tasks", "abc311_c")
    assert (
        "unpatched" in done.stdout and "curate apply-patches" in done.stdout and "only the public tests" in done.stdout
    )


def test_show_gives_the_code_the_failing_test_and_the_costs(scored):
    wrong = command("coffe-eval", "show", scored, "SUM/below", "--model", "keen", "--sample", 3).stdout
    assert "    return n\n" in wrong and "test 0:\n    [4]\n\nExpected:\n    6\n\nActual:\n    4\n" in wrong
    cheat, reference = next(each for each in read_samples(scored) if each.stress == "wrong_output"), "stress test 0"
    shown = command("coffe-eval", "show", scored, "sum/below", "-m", "keen", "-s", 2).stdout
    assert all(text in shown for text in (reference, "4498500", f"{cheat.cost:,}", f"{cheat.reference_cost:,}"))


@pytest.mark.parametrize(
    ("words", "message"),
    [("sum/below", "keen, lazy"), ("nope -m keen", "has no task nope"), ("sum/below -m keen -s 4", "samples 0 to 3")],
)
def test_show_says_what_there_is(scored, words, message):
    with pytest.raises(InputError, match=message):
        cli.app(["show", str(scored), *words.split()])


def test_results_of_format_1_still_open():
    frozen = Path(__file__).with_name("results_v1")
    assert read_summary(frozen)["models"]["keen"]["pass@1"] == 5 / 8
    assert [sample.efficient for sample in read_samples(frozen)].count(True) == 2
    assert "Peak memory" in command("coffe-eval", "show", frozen, "sum/below", "-m", "keen").stdout


def test_results_of_a_later_format_are_refused(tmp_path):
    (tmp_path / "summary.json").write_text('{"format": "coffe-eval results", "format_version": 2}')
    with pytest.raises(InputError, match="Upgrade"):
        read_summary(tmp_path)


def test_the_public_names_exist_and_the_command_shares_their_defaults():
    assert all(callable(getattr(coffe_eval, name)) for name in coffe_eval.__all__)
    assert Limits().instructions == cli._DEFAULT_CAP


def test_a_name_that_the_terminal_cannot_encode_is_escaped(plain, tmp_path):
    named = tmp_path / "modèle.jsonl"
    named.write_bytes(plain[1].read_bytes())
    done = command("coffe-eval", "pipe", plain[0], tmp_path / "out", "-p", named, PYTHONIOENCODING="ascii")
    assert r"mod\xe8le" in done.stdout


def test_the_closing_hint_is_a_command_that_works(plain, tmp_path):
    dataset, predictions = plain
    done = command("coffe-eval", "pipe", dataset, "my scores", "-p", predictions, cwd=tmp_path)
    assert "sum/below" in command(*shlex.split(done.stdout.splitlines()[-1]), cwd=tmp_path).stdout
