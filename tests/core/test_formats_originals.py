"""The original HumanEval and MBPP, problem files of version 2, and what LiveCodeBench needs of an export."""

import json
from datetime import datetime

import pytest

from coffe_core.formats import livecodebench, open_path
from coffe_core.formats.extras import Outgoing
from coffe_core.model.info import DatasetInfo
from coffe_core.model.tasks import Case, Kind, Solution, Task
from coffe_core.model.values import Value


def read(path, text):
    path.write_text(text)
    dataset = open_path(path)
    return [*dataset.read()]


def pairs(task):
    return [(case.input.get(), case.output and case.output.get()) for case in task.tests]


def humaneval(path, signature, *assertions):
    record = {"task_id": "t", "prompt": f"def f({signature}):\n", "canonical_solution": " return 1", "entry_point": "f"}
    record |= {"test": "assert candidate([0]) == 1", "test_case_list": assertions}
    return read(path / "tasks.jsonl", json.dumps(record))[0]


def test_no_added_assertion_on_constants_is_lost(tmp_path):
    added = "assert f([0] * 2 + [7]) == 1", "assert f([1], high=2) == 1", "assert f(<object>) == 1"
    task = humaneval(tmp_path, "a, low=float('-inf'), high=0", *added)
    assert [given for given, _ in pairs(task)] == [[[0]], [[0, 0, 7]], [[1], float("-inf"), 2]]
    assert "passes floor by name" in humaneval(tmp_path, "a, *, floor=0", "assert f([1], floor=9) == 1").reason


def test_humaneval(tmp_path):
    test = """def check(candidate):
    assert candidate(3 * 19) == (1, 2 + 3)
    assert abs(candidate(0.5) - 1) < 1e-3
    assert candidate(9 ** 9 ** 9) == "a" * 10 ** 12
"""
    record = {"task_id": "HumanEval/0", "prompt": "def f(x):\n", "canonical_solution": "    return x\n"}
    (task,) = read(tmp_path / "x.jsonl", json.dumps(record | {"entry_point": "f", "test": test}))
    assert (task.solutions[0].code, task.comparison.tolerance) == ("def f(x):\n    return x\n", 1e-3)
    assert pairs(task) == [([57], (1, 5)), ([0.5], None)]


@pytest.mark.parametrize(
    "wording", [{"text": "Sort it.", "test_setup_code": ""}, {"prompt": "Sort it.", "test_imports": []}]
)
def test_mbpp_and_its_sanitized_form(tmp_path, wording):
    code = "def g(x):\r\n  return x\r\ndef f (x):\r\n  return sorted(g(x))"
    records = [
        {"task_id": 2, "code": code, "test_list": ["assert set(f((2, 1))) == set([1, 2])", "assert f([]) == []"]},
        {"task_id": 3, "code": code, "test_list": ["assert f(root) == 1"]},
    ]
    task, skipped = read(tmp_path / "x.json", json.dumps([record | wording for record in records]))
    assert (task.id, task.entry_point) == ("Mbpp/2", "f") and "Sort it.\nassert set(f(" in task.prompt
    assert pairs(task) == [([[]], []), ([(2, 1)], None)] and task.comparison.checker
    assert "on constants" in skipped.reason


@pytest.mark.parametrize(("name", "count"), [("openai_humaneval", 164), ("mbpp", 234)])
def test_every_real_task_has_tests(data, name, count):
    assert sum(bool(task.tests) for task in open_path(data / f"coffe/datasets/{name}/data.jsonl").tasks()) == count


PROBLEM = """format_version = 2
id = "t"
kind = "stdin"
prompt = "Print n."
specification = "n"
slow_solutions = [{ code = "slow" }]
wrong_solutions = [{ code = "wrong", label = "off by one" }]
[generators]
large = "source"
"""


def test_a_problem_file_of_version_2(tmp_path):
    (task,) = read(tmp_path / "t.toml", PROBLEM)
    assert (task.specification, task.specification_origin, task.generators) == ("n", "user", {"large": "source"})
    assert (task.slow_solutions[0].code, task.wrong_solutions[0].label) == ("slow", "off by one")


@pytest.mark.parametrize("stray", ['contract = "x"', '[metadata]\nspecification = "n"'])
def test_a_key_below_a_table_is_not_lost_in_silence(tmp_path, stray):
    assert "Move it above the first table" in read(tmp_path / "t.toml", PROBLEM + stray)[0].reason


def test_an_export_has_what_livecodebenchs_loader_demands(tmp_path):
    tests = (Case(input=Value.of([1]), output=Value.of(1)),)
    truth = Solution(code="def solution(n):\n    return n\n", entry_point="solution")
    tasks = [
        Task(id="a", kind=Kind.FUNCTION, prompt="Echo.", entry_point="f", tests=tests, solutions=(truth,)),
        Task(id="b", kind=Kind.STDIN, prompt="", metadata={"difficulty": "competition", "date": "2024-03-04"}),
        Task(id="c", kind=Kind.STDIN, prompt="", metadata={"difficulty": 7, "platform": "kattis", "date": "May"}),
    ]
    path = tmp_path / "out.jsonl"
    list(livecodebench.write(path, DatasetInfo(name="x"), (Outgoing(task, task) for task in tasks)))
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    assert [(row["platform"], row["difficulty"], datetime.fromisoformat(row["contest_date"]).year) for row in rows] == [
        ("leetcode", "medium", 1970),
        ("atcoder", "hard", 2024),
        ("atcoder", "medium", 1970),
    ]
    assert [row["starter_code"] for row in rows] == ["def f(n):\n    ", "", ""]
    assert list(open_path(path).tasks()) == tasks
