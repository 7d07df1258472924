"""Other people's layouts, in small samples of our own."""

import base64
import gzip
import json
import pickle
import zlib
from datetime import date

import pyarrow
import pyarrow.parquet
import pytest

from coffe_core.catalogue import load_dataset
from coffe_core.errors import InputError
from coffe_core.formats import open_path
from coffe_core.formats.livecodebench import in_release
from coffe_core.judging.verdicts import judge, with_outputs
from coffe_core.model.dataset import task_date
from coffe_core.model.tasks import Solution
from coffe_core.storage import reading


def lines(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def tasks_in(path):
    return list(open_path(path).tasks())


def pairs(task):
    return [(case.input.get(), case.output and case.output.get()) for case in task.tests]


def passes(runner, task, code):
    return judge(runner, with_outputs(runner, task), Solution(code=code)).passed


def coffe_folder(folder, **files):
    for name, document in files.items():
        (folder / f"{name}.json").write_text(json.dumps(document))
    return folder


def test_coffe(tmp_path):
    prompt, code = "Please write a Python function swap(pair).", "def solution(pair): return pair[::-1]"
    row = {
        "task_id": 7,
        "final_prompt": prompt + "\r\n",
        "entry_point": "swap",
        "test_list": ["assert swap((1, 2)) == (2, 1)"],
    }
    function, program = tasks_in(
        coffe_folder(
            tmp_path,
            best_solutions={
                prompt: [code, False],
                "Echo it. You may print it in any case.": ["print(input())", True],
                "bad": 3,
            },
            solutions={"prompt2io": {}, "prompt2groundtruth": {prompt: [[code + "#", False], [code, False]]}},
            testcases={
                "Echo it. You may print it in any case.": [{"input": ["a"], "output": ["a"]}],
                prompt: [{"input": [[1, 2]], "output": [[2, 1]]}],
            },
            stressful_testcases={prompt: [{"input": "[(0,) * 9]", "output": None}]},
            data=[row],
        )
    )
    assert (function.id, function.entry_point, pairs(function)) == ("Mbpp/7", "swap", [([(1, 2)], (2, 1))])
    assert [(each.code, each.entry_point) for each in function.solutions] == [
        (code, "solution"),
        (code + "#", "solution"),
    ]
    assert function.stress_tests[0].recipe.source == "[(0,) * 9]"
    assert program.id.startswith("prompt-") and pairs(program) == [("a", "a")] and program.comparison.any_case


def test_coffes_own_folders_agree_on_their_ids(data):
    whole = {task.prompt: task.id for task in load_dataset("function").tasks()}
    parts = {task.prompt: task.id for name in ("mbpp", "openai_humaneval") for task in load_dataset(name).tasks()}
    assert len(whole) == 398 and parts == whole


@pytest.mark.parametrize(("tests", "complaint"), [("[]", "JSON object"), ('{"a": [', "truncated"), ("", "is empty")])
def test_a_damaged_coffe_file_is_named(tmp_path, tests, complaint):
    (coffe_folder(tmp_path, best_solutions={"a": ["", True]}) / "testcases.json").write_text(tests)
    with pytest.raises(InputError, match=rf"testcases\.json.*{complaint}"):
        tasks_in(tmp_path)


def apps(number, tests, **more):
    return {"problem_id": number, "question": "Q", "solutions": '["pass"]', "input_output": json.dumps(tests), **more}


def test_apps_as_json_lines(tmp_path):
    file = lines(
        tmp_path / "train.jsonl",
        apps(0, {"inputs": [["1", "2 3"]], "outputs": [["5"]]}, difficulty="easy"),
        apps(1, {"fn_name": "f", "inputs": [[10**5000]], "outputs": [[1]]}),
        apps(2, {"fn_name": "f", "inputs": [['"a"'], [1]], "outputs": [3, [4]]}, starter_code="class Solution:"),
        apps(3, {"inputs": ["1"], "outputs": []}),
        apps(4, None, input_output="", solutions=""),
    )
    dataset = open_path(file)
    program, function, method, empty = dataset.tasks()
    assert (program.id, pairs(program), program.metadata) == (
        "APPS/train/0",
        [("1\n2 3\n", "5\n")],
        {"difficulty": "easy"},
    )
    assert (function.entry_point, pairs(function)) == ("f", [([10**5000], 1)])
    assert (method.entry_point, pairs(method)) == ("Solution.f", [(["a"], None), ([1], [4])])
    assert empty.tests == empty.solutions == () and "line 4" in dataset.skipped[0].place
    assert tasks_in(tmp_path) == [program, function, method, empty]


def test_apps_gets_back_the_integer_keys_that_json_made_strings(tmp_path):
    inputs = [[{"1": "a", "-2": "b"}, {"1": 1}], [{}, {"01": 1}]]
    tests = {"fn_name": "f", "inputs": inputs, "outputs": [[{"0": 1}], [None]]}
    (task,) = open_path(lines(tmp_path / "train.jsonl", apps(0, tests))).tasks()
    assert pairs(task) == [([{1: "a", -2: "b"}, {"1": 1}], {0: 1}), ([{}, {"01": 1}], None)]


def test_apps_as_folders(tmp_path):
    folder = tmp_path / "test" / "0012"
    folder.mkdir(parents=True)
    (folder / "question.txt").write_text("Q")
    (folder / "input_output.json").write_text('{"inputs": ["1"], "outputs": ["2"]}')
    for path in (tmp_path, folder.parent, folder):
        assert [(task.id, pairs(task)) for task in tasks_in(path)] == [("APPS/test/12", [("1", "2")])]


def evalplus(tmp_path, **fields):
    record = {"task_id": "T/1", "prompt": '"""Do it."""\n', "entry_point": "f", "atol": 0, "plus_input": {}, **fields}
    return tasks_in(lines(tmp_path / "plus.jsonl", {"canonical_solution": "def f(x): return x", **record}))[0]


def test_humaneval_plus(tmp_path):
    task = evalplus(
        tmp_path,
        prompt="import math\ndef small(x): return x < 9\ndef f(x: int):\n",
        canonical_solution="    return x\n",
        contract="\n\tassert small(math.ceil(x)) # $_CONTRACT_$)\n",
        base_input=[[1]],
        plus_input=[[2]],
    )
    assert [(case.group, case.output) for case in task.tests] == [("base", None), ("plus", None)]
    assert task.solutions[0].code.endswith("def f(x: int):\n    return x\n")
    scope = {}
    exec(task.contract, scope)
    scope["contract"](1)
    with pytest.raises(AssertionError):
        scope["contract"](10)


@pytest.mark.parametrize(
    ("asserted", "stored", "meant"),
    [
        ("(1, 2), [3]", [[1, [2]], [3]], [(1, [2]), [3]]),
        ("[(1, 2)]", [[[1], []]], [[(1,), ()]]),
        ("{'a': (1,)}", [{"b": [2, 3]}], [{"b": (2, 3)}]),
        ("(1, (2, 3))", [[[[[4]]], 5]], [((((4,),),), 5)]),
        ("[{1}]", [[[1, 2]]], [[{1, 2}]]),
        ("0, 1j, '1j'", ["2", "(1+2j)", "3j"], [2.0, 1 + 2j, "3j"]),
    ],
)
def test_mbpp_plus_gets_its_types_back_from_its_assertions(tmp_path, asserted, stored, meant):
    task = evalplus(tmp_path, assertion=f"assert f({asserted}) == 1", base_input=[stored])
    assert repr(pairs(task)) == repr([(meant, None)])


def test_evalplus_tasks_with_several_answers(tmp_path, runner):
    unordered = evalplus(tmp_path, assertion="assert set(f([1])) == set([1])", base_input=[[[1, 2]]])
    assert passes(runner, unordered, "f = lambda x: x[::-1]")
    assert not any(passes(runner, unordered, f"f = lambda x: {wrong}") for wrong in ("x[:1]", "None", "[x]"))
    root = evalplus(
        tmp_path, entry_point="find_zero", canonical_solution="find_zero = lambda xs: 2.0", base_input=[[[-4, 0, 1]]]
    )
    answers = ("-2", "3", "'2'", "1e300")
    assert [passes(runner, root, f"find_zero = lambda xs: {answer}") for answer in answers] == [
        True,
        False,
        False,
        False,
    ]


def packed(content):
    return base64.b64encode(zlib.compress(pickle.dumps(content))).decode()


def contest(name, private="[]", **more):
    public = json.dumps([{"input": '[1, 2]\n"a"', "output": "8", "testtype": "functional"}])
    return {
        "question_id": name,
        "question_content": "Q",
        "contest_date": "2024-03-02T00:00:00",
        "public_test_cases": public,
        "private_test_cases": private,
        "metadata": '{"func_name": "go"}',
        **more,
    }


def test_livecodebench(tmp_path, runner):
    lines(tmp_path / "test.jsonl", contest("a", packed(json.dumps([{"input": "[]\n1", "output": "8"}]))))
    lines(tmp_path / "test10.jsonl", contest("c", metadata="{}", public_test_cases=[{"input": "1", "output": "8"}]))
    lines(tmp_path / "test2.jsonl", contest("b"))
    first, _, last = tasks = tasks_in(tmp_path)
    assert pairs(first) == [([[1, 2], "a"], 8), ([[], 1], 8)] and pairs(last) == [("1", "8")]
    assert (first.time_limit, first.metadata["date"], first.tests[1].group) == (6, "2024-03-02T00:00:00", "private")
    code = "class Solution:\n    def go(self, a: List[int], b): return pow(2, 3, 9) * gcd(1, random.randint(1, 1))"
    assert passes(runner, first, code)
    releases = {"release_v2": "ab", "v2": "b", "v2_v10": "bc", "release_latest": "abc"}
    assert {name: "".join(task.id for task in tasks if in_release(task, name)) for name in releases} == releases


def test_private_tests_are_never_unpickled(tmp_path, monkeypatch):
    class Marker:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    monkeypatch.setattr(reading, "MAX_DOCUMENT_CHARACTERS", 5000)
    bad = {"global": packed(Marker()), "list": packed(["[]"]), "large": packed("[" + " " * 9000 + "]"), "noise": "abcd"}
    dataset = open_path(lines(tmp_path / "x.jsonl", *(contest(*item) for item in bad.items()), contest("good")))
    assert [task.id for task in dataset.tasks()] == ["good"] and not (tmp_path / "touched").exists()
    for skipped, words in zip(dataset.skipped, ["refuse", "refuse", "our limit", "cannot be decoded"], strict=True):
        assert words in skipped.reason


def parquet(path, *records):
    path.parent.mkdir(exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(list(records)), path)
    return path


def test_code_contests(tmp_path):
    record = {
        "name": "1_A. Echo",
        "description": "Q",
        "difficulty": 7,
        "input_file": "",
        "public_tests": {"input": ["1"], "output": ["2"]},
        "generated_tests": [{"input": "3", "output": "4"}],
        "solutions": {"language": [1, 3, 2], "solution": ["print 2", "print(2)", "int main"]},
    }
    file = parquet(tmp_path / "data" / "test-0.parquet", record, {**record, "name": "files", "input_file": "in.txt"})
    (task,) = tasks_in(tmp_path)
    assert (task.id, pairs(task), task.metadata) == ("1_A. Echo", [("1", "2"), ("3", "4")], {"difficulty": "A"})
    assert task.solutions == (Solution(code="print(2)"),) and tasks_in(lines(tmp_path / "x.jsonl", record)) == [task]
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(InputError, match="truncated or damaged Parquet"):
        tasks_in(file)


def test_classeval_from_parquet_is_the_same_as_from_json(data, tmp_path):
    file = parquet(tmp_path / "test.parquet", *json.loads((data / "classeval/ClassEval_data.json").read_text()))
    catalogued = load_dataset("classeval")
    assert tasks_in(file) == list(catalogued.tasks())
    assert open_path(file).info.environment == catalogued.info.environment is not None


@pytest.mark.parametrize(
    ("name", "tasks", "tests"),
    [("humaneval-plus", 164, 124253), ("mbpp-plus", 378, 41015), ("livecodebench", 400, 1043), ("apps", 98, 618)],
)
def test_the_real_files_are_read_whole(data, name, tasks, tests):
    dataset = load_dataset(name)
    counts = [len(task.tests) for task in dataset.tasks()]
    assert (len(counts), sum(counts), dataset.skipped) == (tasks, tests, [])


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ("\n" + text.replace("\n", "\r\n\r\n")).encode(),
        lambda text: gzip.compress(text.encode()),
        lambda text: json.dumps([json.loads(line) for line in text.splitlines()], indent=2).encode(),
        lambda text: ("{broken\n" + text).encode(),
    ],
)
def test_files_as_people_save_them(tmp_path, saved):
    clean = lines(tmp_path / "clean.jsonl", contest("a"), contest("b"))
    (tmp_path / "other").write_bytes(saved(clean.read_text()))
    assert tasks_in(tmp_path / "other") == tasks_in(clean)


def test_one_bad_record_costs_one_task(tmp_path):
    records = contest("a"), contest("a"), [], contest("b", question_content="\ud800"), contest("c", metadata="[")
    dataset = open_path(lines(tmp_path / "x.jsonl", *records))
    assert [task.id for task in dataset.tasks()] == ["a"] and len(dataset.skipped) == 4


CLASS = {"task_id": "C", "skeleton": "", "test": "", "solution_code": "", "class_name": "A", "test_classes": ["T"]}
ECHO = {"name": "echo", "description": "Q", "public_tests": {"input": ["1"], "output": ["2"]}}
PLUS = {"task_id": "P", "prompt": "", "entry_point": "f", "canonical_solution": "f = abs", "base_input": [[1]]}
SUM = apps(0, {"inputs": ["1"], "outputs": ["2"]})


def without(record, key):
    return {name: field for name, field in record.items() if name != key}


@pytest.mark.parametrize(
    ("good", "bad", "complaint"),
    [
        (SUM, without(SUM, "question"), "'question' is missing"),
        (SUM, apps(1, {"inputs": "12", "outputs": "34"}), "inputs must be a list"),
        (SUM, apps(1, {"inputs": [{"a": 1}], "outputs": ["1"]}), "test 0 must be strings"),
        (CLASS, without(CLASS, "skeleton"), "'skeleton' is missing"),
        (CLASS, CLASS | {"import_statement": "import os"}, "import_statement must be a list"),
        (ECHO, ECHO | {"private_tests": {"input": "12", "output": "34"}}, "private_tests.input must be a list"),
        (ECHO, ECHO | {"private_tests": {"input": ["1"], "output": [2]}}, "test 1 must be strings"),
        (PLUS, without(PLUS, "canonical_solution"), "'canonical_solution' is missing"),
        (contest("a"), contest("b", metadata="{}"), "no func_name"),
    ],
)
def test_a_misshapen_first_record_is_reported_and_the_rest_are_read(tmp_path, good, bad, complaint):
    dataset = open_path(lines(tmp_path / "x.jsonl", bad, good))
    assert list(dataset.tasks()) == tasks_in(lines(tmp_path / "good.jsonl", good))
    assert ["line 1" in item.place and complaint in item.reason for item in dataset.skipped] == [True]


def test_numbers_as_table_tools_write_them(tmp_path):
    for three, seven in ((3.0, 7.0), ("3", "7")):
        (task,) = tasks_in(lines(tmp_path / "train.jsonl", SUM | {"problem_id": seven}))
        assert task.id == "APPS/train/7"
        record = ECHO | {"difficulty": seven, "solutions": {"language": [three], "solution": ["pass"]}}
        (task,) = tasks_in(lines(tmp_path / "x.jsonl", record))
        assert (task.solutions, task.metadata) == ((Solution(code="pass"),), {"difficulty": "A"})
    (task,) = tasks_in(lines(tmp_path / "x.jsonl", contest("a", contest_date=1701011200000)))
    assert task_date(task) == date(2023, 11, 26)
    assert task_date(task.replace(metadata={"date": "1701011200000"})) is None


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"best_solutions": {"Q": ["f = abs", "false"]}}, "must be [code, true]"),
        ({"testcases": {"Q": [{"input": [1], "output": 0}]}}, "output must be a list"),
        ({"stressful_testcases": {"Q": "[10]"}}, "stress tests must be a list"),
    ],
)
def test_a_misshapen_coffe_task_is_reported(tmp_path, files, complaint):
    usual = {"best_solutions": {"Q": ["f = abs", False]}, "testcases": {}}
    (item,) = open_path(coffe_folder(tmp_path, **usual | files)).read()
    assert complaint in item.reason


def test_coffes_files_join_whatever_their_line_ends(tmp_path):
    files = {"testcases": {"a\r\nb": [{"input": ["1"], "output": ["2"]}]}, "stressful_testcases": {"a\nb": ["x"]}}
    (task,) = tasks_in(coffe_folder(tmp_path, best_solutions={"a\nb\n": ["", True]}, **files))
    assert pairs(task) == [("1", "2")] and task.stress_tests[0].recipe.source == "x"
    with pytest.raises(InputError, match="give that folder"):
        open_path(tmp_path / "testcases.json")
    (tmp_path / "data.json").touch()
    with pytest.raises(InputError, match=r"data\.json is empty"):
        tasks_in(tmp_path)


def test_apps_reads_no_backup_and_reports_a_folder_without_its_question(tmp_path):
    lines(tmp_path / "train.jsonl", SUM)
    lines(tmp_path / "train.jsonl.bak", SUM | {"problem_id": 1})
    assert [task.id for task in tasks_in(tmp_path)] == ["APPS/train/0"]
    (tmp_path / "test" / "0001").mkdir(parents=True)
    (tmp_path / "test" / "0001" / "input_output.json").write_text("{}")
    (item,) = open_path(tmp_path / "test").read()
    assert "question.txt" in item.reason
