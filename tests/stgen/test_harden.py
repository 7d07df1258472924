import json

import pytest
from typer.testing import CliRunner

from coffe_core.catalogue import load_dataset
from coffe_core.formats.folder import write_manifest, write_tasks
from coffe_core.judging.verdicts import judge
from coffe_core.model.info import DatasetInfo
from coffe_core.model.tasks import GENERATED, Case, Solution
from coffe_core.model.values import Value
from coffe_core.runner import RunOptions
from stgen import HardenOptions, harden
from stgen.cli import app
from stgen.hardening.search import harden_task
from tests.inputs.examples import function_task, stdin_task

CEILING = "a, b = map(int, input().split())\nprint((a + b - 1) // b)"
BY_FLOATS = "import math\na, b = map(int, input().split())\nprint(math.ceil(a / b))"
ONE_MORE = "a, b = map(int, input().split())\nprint(a // b + 1)"
RIGHT = "a, b = map(int, input().split())\nprint(-(-a // b))"
ALONE = stdin_task("Integers a and b (1 ≤ a, b ≤ 10^18).", "7 3\n", code=CEILING)
DIVIDE = ALONE.replace(specification="version 1\na: int(1..10^18); b: int(1..10^18)", specification_origin="user")
PROMISED = stdin_task("Integers a and b (1 ≤ a, b ≤ 10^18). It is guaranteed that a wins.", "7 3\n", code=CEILING)


def folder(path, *tasks):
    path.mkdir()
    write_manifest(path, DatasetInfo(name="example"), *write_tasks(path, tasks))
    return path


def added(task):
    return [case for case in task.tests if case.group == GENERATED]


def test_the_tests_expose_mistakes_that_were_never_shown_and_pass_a_right_solution(runner):
    task, result = harden_task(runner, DIVIDE, (), None, 20, 0)
    assert task.tests[0] == DIVIDE.tests[0] and len(added(task)) == result.tests == 20 and result.mutants_exposed
    for case in added(task):
        a, b = map(int, case.input.get().split())
        assert 1 <= min(a, b) <= max(a, b) <= 10**18 and int(case.output.get()) == -(-a // b)
    new = task.replace(tests=tuple(added(task)))
    assert [judge(runner, new, Solution(code=code)).passed for code in (BY_FLOATS, ONE_MORE, RIGHT)] == [
        False,
        False,
        True,
    ]


def test_a_wrong_prediction_gets_a_counterexample_within_the_contract(runner):
    contract = "def contract(a):\n    assert a and 13 not in a"
    task = function_task([[[3, 1, 9]], [[8, 5]]]).replace(
        solutions=(Solution(code="def f(a): return max(a)"),), contract=contract
    )
    wrong, right = Solution(code="def f(a): return max([0, *a])"), Solution(code="def f(a): return sorted(a)[-1]")
    hardened, result = harden_task(runner, task, (wrong, right), None, 1, 0)
    (case,) = added(hardened)
    assert max(case.input.get()[0]) < 0 and case.input.size < 20
    assert hardened.wrong_solutions == (wrong,) and (result.solutions, result.solutions_exposed) == (2, 1)


def test_an_input_on_which_ground_truths_differ_is_left_out(runner):
    task, result = harden_task(
        runner, DIVIDE.replace(solutions=(Solution(code=CEILING), Solution(code=ONE_MORE))), (), None, 8, 0
    )
    assert "crash or differ" in result.notes[0]
    assert {a % b != 0 for case in added(task) for a, b in [map(int, case.input.get().split())]} == {True}


@pytest.mark.parametrize(
    ("task", "reason"),
    [
        (PROMISED, "cannot enforce: It is guaranteed"),
        (DIVIDE.replace(prompt=f"{DIVIDE.prompt} If there are multiple answers, print any of them."), "several right"),
        (DIVIDE.replace(tests=(Case(input=Value.of("7 3\n"), output=Value.of("4\n")),)), "ground truths tried"),
    ],
)
def test_a_task_that_cannot_be_hardened_stays_as_it_is(runner, task, reason):
    hardened, result = harden_task(runner, task, (), None, 8, 0)
    assert hardened == task and reason in result.notes[0]


def test_one_solution_and_no_validator_give_no_tests(runner):
    hardened, result = harden_task(runner, ALONE, (), None, 8, 0)
    assert hardened == ALONE and all(flag in result.notes[0] for flag in ("--model", "--spec", "--solutions"))
    hardened, _ = harden_task(runner, ALONE, (Solution(code=RIGHT),), None, 8, 0)
    assert {case.validity for case in added(hardened)} == {"corroborated"}


def test_a_models_inputs_and_wrong_solutions_come_through_batch_files(tmp_path):
    source, prompts, replies = folder(tmp_path / "in", PROMISED), tmp_path / "prompts.jsonl", tmp_path / "replies.jsonl"
    run = RunOptions(workers=1)
    assert harden(source, tmp_path / "out", HardenOptions(model="m", export_prompts=prompts), run) == []
    assert not (tmp_path / "out").exists()
    blocks = [
        "CASES = ['6 3\\n', '1 2\\n', '9 0\\n', 5]\ndef small(rng):\n    return f'{rng.randint(1, 9)} 4\\n'",
        f"# Always rounds up\n{ONE_MORE}",
        f"# Not wrong at all\n{RIGHT}",
    ]
    answers = {
        "harden": "".join(f"```python\n{block}\n```\n" for block in blocks),
        "specification": "```\nversion 1\na: int(1..9); b: int(1..9)\nassert a > b\n```",
    }
    with replies.open("w") as file:
        for name in (json.loads(line)["custom_id"] for line in prompts.read_text().splitlines()):
            body = {"choices": [{"message": {"content": answers[name.split("_")[1]]}, "finish_reason": "stop"}]}
            print(json.dumps({"custom_id": name, "response": {"status_code": 200, "body": body}}), file=file)
    flags = ["--dataset", source, "--out", tmp_path / "out", "--model", "m", "--replies", replies, "--workers", 1]
    assert CliRunner().invoke(app, ["harden", *map(str, flags)], catch_exceptions=False).exit_code == 0
    (task,) = load_dataset(tmp_path / "out").tasks()
    pairs = [tuple(map(int, case.input.get().split())) for case in added(task)]
    assert (6, 3) in pairs and all(9 >= a > b >= 1 for a, b in pairs)
    assert {(case.validity, case.origin) for case in added(task)} == {("validated", "llm:m")}
    assert [(each.label, each.origin) for each in task.wrong_solutions] == [("Always rounds up", "llm:m")]
