import json
import shutil

import pytest

from coffe_core.errors import InputError
from coffe_eval import cli, read_summary
from coffe_eval.coffe_steps import FAILURE
from tests.eval.samples import CAP, TASKS, write_dataset, write_predictions
from tests.support import command

PROMPT = TASKS[0].prompt


def step(files, metric, *flags):
    arguments = ["eval", "tiny", "out", "-p", files, "-m", metric, "--cap", str(CAP), *flags]
    cli.app(arguments, standalone_mode=False)


@pytest.fixture
def here(bench, scored, tmp_path, monkeypatch):
    shutil.copytree(bench, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("out"))
    monkeypatch.chdir(tmp_path)
    return lambda name: json.loads((tmp_path / name).read_text())


def test_the_four_steps_give_the_scores_of_pipe(here, scored):
    step("keen.jsonl,lazy.jsonl", "compilable_rate")
    scope = {}
    exec(here("keen_SOLUTIONS.json")[PROMPT][0][0], scope)
    assert scope["solution"](4) == 6
    step("keen_SOLUTIONS.json,lazy_SOLUTIONS.json", "correctness")
    assert here("tiny_all_indexes.json")[PROMPT] == ["gt", "keen", "keen", "keen", "lazy"]
    assert here("tiny_all_PASSED_SOLUTIONS.json")[PROMPT][1:4] == here("keen_PASSED_SOLUTIONS.json")[PROMPT]
    step("tiny_all_PASSED_SOLUTIONS.json", "instr_count", "-n", "2")
    costs = here("tiny_all_STRESSFUL_INSTRUCTION.json")["instr_count"][PROMPT]
    assert costs[3] == [FAILURE, FAILURE] and costs[1][0] < costs[0][0] == costs[2][0] < costs[4][0]
    for final, name in (("efficient_at_1", "efficient@1"), ("speedup", "speedup")):
        step("tiny_all_indexes.json,tiny_all_STRESSFUL_INSTRUCTION.json", "instr_count", "-f", final)
        piped = {model: scores[name] for model, scores in read_summary(scored)["models"].items()}
        assert here(f"out/{final}_results.json") == pytest.approx(piped, rel=0.01)


def test_time_is_written_in_seconds(here):
    step("lazy.jsonl", "compilable_rate")
    step("lazy_SOLUTIONS.json", "correctness")
    step("lazy_PASSED_SOLUTIONS.json", "time", "--cap", "1e10")
    ((first, second),) = here("lazy_STRESSFUL_TIME.json")["time"][PROMPT]
    assert 0 < first < 2 and 0 < second < 2


def test_code_that_does_not_compile_is_minus_one(here, tmp_path, capsys):
    write_predictions(
        tmp_path / "m.json", {"sum/below": ["def total(n", "def total(n): return 1"], "sum/line": [""] * 2}
    )
    step("m.json", "compilable_rate")
    assert "compilable_rate 0.2500" in capsys.readouterr().out
    assert [entries[0] for entries in here("m_SOLUTIONS.json").values()] == [[-1, False], [-1, True]]


def test_a_file_that_coffe_wrote_is_not_replaced_unasked(here, tmp_path):
    (tmp_path / "keen_SOLUTIONS.json").write_text("{}")
    with pytest.raises(InputError, match="exists already"):
        step("keen.jsonl", "compilable_rate")
    step("keen.jsonl", "compilable_rate", "--force")
    step("keen.jsonl", "compilable_rate")
    assert PROMPT in here("keen_SOLUTIONS.json")


@pytest.mark.parametrize(
    ("files", "flags", "message"),
    [
        ("keen.jsonl", "correctness", "-m compilable_rate"),
        ("m_PASSED_SOLUTIONS.json", "correctness", "only correct samples"),
        ("m_PASSED_SOLUTIONS.json", "instr_count", "matches a selected task"),
        ("m_SOLUTIONS.json", "correctness --force", "matches a selected task"),
        ("gt_SOLUTIONS.json", "correctness", "Rename"),
        ("m_SOLUTIONS.json,counts.json", "instr_count -f speedup", "no prompt in m_SOL"),
        ("keen.jsonl", "instr_count", "-m correctness"),
        ("keen.jsonl", "correctness -f speedup", "-f goes with"),
        ("indexes.json", "instr_count -f speedup", "INDEXES,COUNTS"),
        ("counts.json,indexes.json", "instr_count -f speedup", "The order is"),
        ("indexes.json,short.json", "instr_count -f speedup", "do not list the same solutions"),
        ("indexes.json,counts.json", "instr_count -f efficient_at_1", "needs the number of samples"),
    ],
)
def test_a_wrong_file_names_the_right_one(here, tmp_path, files, flags, message):
    (tmp_path / "indexes.json").write_text(json.dumps({PROMPT: ["gt", "m", "m"]}))
    (tmp_path / "counts.json").write_text(json.dumps({"instr_count": {PROMPT: [[2], [1], [3]]}}))
    (tmp_path / "short.json").write_text(json.dumps({"instr_count": {PROMPT: [[2]]}}))
    for name in ("m", "m_PASSED", "gt"):
        (tmp_path / f"{name}_SOLUTIONS.json").write_text(json.dumps({"Another dataset's.": [["pass", True]]}))
    with pytest.raises(InputError, match=message):
        step(files, *flags.split())


def test_a_step_says_when_an_earlier_one_had_fewer_tasks(here, tmp_path, capsys):
    step("lazy.jsonl", "compilable_rate", "--limit", "1")
    step("lazy_SOLUTIONS.json", "correctness")
    assert "1 selected tasks have no prediction" in capsys.readouterr().err
    (tmp_path / "indexes.json").write_text(json.dumps({PROMPT: ["gt", "m"]}))
    (tmp_path / "counts.json").write_text(json.dumps({"instr_count": {PROMPT: [[2], [1]]}}))
    step("indexes.json,counts.json", "instr_count", "-f", "efficient_at_1")
    warnings = capsys.readouterr().err
    assert here("out/efficient_at_1_results.json") == {"m": 0.5}
    assert "1 of the 2 tasks are not in" in warnings and "each task had one sample" in warnings


def test_tasks_with_one_prompt_are_not_merged(here, tmp_path):
    shutil.rmtree(tmp_path / "tiny")
    write_dataset(tmp_path / "tiny", [TASKS[0], TASKS[0].replace(id="twin")])
    with pytest.raises(InputError, match="sum/below and twin have the same prompt"):
        step("keen.jsonl", "compilable_rate")


def test_init_takes_coffes_flags_and_proves_that_counting_works(scored):
    done = command("coffe-eval", "init", "-d", "datasets")
    assert "Ready: costs will come from valgrind" in done.stdout and "ignored -d datasets" in done.stderr
