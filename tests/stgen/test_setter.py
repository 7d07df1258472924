"""The conversation with a model, against a scripted endpoint and the real sandbox."""

import json
import textwrap
import uuid

import pytest

from coffe_core.errors import InputError
from coffe_core.llm import Client, Endpoint
from coffe_core.model.completions import Reply
from stgen.llm.replies import input_rules
from stgen.llm.source import ReplySource
from tests.stgen.examples import LINEAR, QUADRATIC, function_task, run

CONTRACT = "def contract(a):\n    assert isinstance(a, list) and all(type(x) is int and x > 0 for x in a), 'positive'"
TOO_STRICT = CONTRACT + "\n    assert len(a) < 10, 'short'"
SPECIFICATION = "version 1\na: list(0.., int(1..))"
GENERATOR = """\
NAME = "all distinct"
MAX_SIZE = 2 * 10**3
PARAMETERS = {"start": [1, 50]}
def generate(rng, size, start):
    return [rng.sample(range(start, start + size), size)]"""
NEGATIVE = GENERATOR.replace("range(start, start + size)", "range(-size, 0)")


def fenced(*blocks):
    return "Some thoughts first.\n" + "".join(f"```python\n{block}\n```\n" for block in blocks)


def step_of(messages):
    marks = {"Write the specification": "contract", "several right answers": "checker", "too slow solutions": "slow"}
    return next((step for mark, step in marks.items() if mark in messages[1]["content"]), "generators")


def converse(runner, server, task=None, budget=None, **replies):
    replies = {"contract": [fenced(CONTRACT)], "generators": [fenced(GENERATOR)], "slow": ["None."], **replies}
    server.answer = lambda body: replies[step_of(body["messages"])].pop(0)
    client = Client(Endpoint(model=uuid.uuid4().hex, base_url=server.url, token_budget=budget))
    result = run(runner, task or function_task(), source=ReplySource("m", client, [], 0), proposers=("llm",))
    feedback = [body["messages"][-1]["content"] for body in server.requests if len(body["messages"]) > 2]
    return result, feedback


def test_a_models_generator_and_contract_are_used(runner, server):
    result, feedback = converse(runner, server)
    assert feedback == [] and result.task.contract.strip() == CONTRACT and result.is_final
    assert result.task.contract_origin == "llm:m" and list(result.task.generators.values()) == [GENERATOR + "\n"]
    assert result.evidence.tokens == 330 and result.task.review.model == "m"
    assert {(test.generator, test.origin) for test in result.evidence.tests} == {("all distinct", "llm:m")}


@pytest.mark.parametrize("label", ["", "text", "python"])
def test_a_models_specification_binds_inputs_and_is_stored_as_its_own(runner, server, label):
    replies = {"contract": [f"```{label}\n{SPECIFICATION}\n```"], "generators": [fenced(NEGATIVE), fenced(GENERATOR)]}
    result, (feedback,) = converse(runner, server, **replies)
    assert "breaks the contract" in feedback and SPECIFICATION in feedback
    stored = result.task
    assert (stored.specification.strip(), stored.specification_origin, stored.contract) == (
        SPECIFICATION,
        "llm:m",
        None,
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"<think>{fenced(SPECIFICATION)}</think>{fenced(CONTRACT)}", CONTRACT),
        (f"{fenced(SPECIFICATION)}\nThat cannot say it, so:\n{fenced(CONTRACT)}", CONTRACT),
        (f"```yaml\n# a list\n{SPECIFICATION}\n```", f"# a list\n{SPECIFICATION}"),
        ("1. Here:\n" + textwrap.indent(f"```\n{SPECIFICATION}\n```", "   "), SPECIFICATION),
        (SPECIFICATION, SPECIFICATION),
    ],
)
def test_the_last_rules_of_the_answer_count(text, expected):
    assert input_rules(Reply(text=text)).strip() == expected


def test_a_specification_that_rejects_every_test_is_not_used_whatever_the_excuse(runner, server):
    misread = fenced("version 1\na: list(9.., int(1..))") + "\nINVALID: all are too short"
    result, _ = converse(runner, server, contract=[misread] * 3)
    assert result.task.model_specification is None and "invalid_test" not in [row.kind for row in result.findings]


def test_a_stored_specification_of_a_models_keeps_its_origin_and_only_validates(runner):
    task = function_task(specification="version 1\na: list(0..100, int(1..))", specification_origin="llm:m")
    result = run(runner, task)
    assert (result.task.specification, result.task.specification_origin) == (task.specification, "llm:m")
    assert {test.origin for test in result.evidence.tests} <= {"inferred"}
    assert result.evidence.funnel.reasons["it breaks the contract"]


def test_its_slow_solutions_are_checked_and_stored(runner, server):
    blocks = (
        f"# scan\n{QUADRATIC}",
        "def f(a): return 7",
        "def f(a): return a in ([4, 1, 4], [3, 8, 1, 8, 3]) or a[5:] > []",
    )
    result, _ = converse(runner, server, function_task(LINEAR), slow=[fenced(*blocks)])
    assert [(each.label, each.origin) for each in result.task.slow_solutions] == [("scan", "llm:m")]
    assert [each.exposed for each in result.evidence.solutions] == [None, True]


def test_a_slow_solution_that_is_not_exposed_goes_back_with_its_costs(runner, server):
    early_exit = GENERATOR.replace("[rng.sample(", "[[1, 1] + rng.sample(").replace("all distinct", "early exit")
    replies = {"slow": [fenced(QUADRATIC)], "generators": [fenced(early_exit), fenced(GENERATOR)]}
    result, (feedback,) = converse(runner, server, function_task(LINEAR), **replies)
    assert QUADRATIC in feedback and '"early exit" at size 2000' in feedback
    assert result.evidence.exposed_by_round == (0, 1)


def test_the_rounds_come_to_an_end(runner, server):
    replies = {"slow": [fenced(LINEAR + "# no slower")], "generators": [fenced(GENERATOR)] * 9}
    result, feedback = converse(runner, server, function_task(LINEAR), **replies)
    assert len(feedback) == 2 and result.evidence.exposed_by_round == (0, 0, 0) and result.is_final


def test_it_may_answer_that_a_correctness_test_is_invalid(runner, server):
    task = function_task(calls=[[[4, 1, 4]], [[7, 2, 9]], [[3, -8]]])
    result, (feedback,) = converse(runner, server, task, contract=[fenced(CONTRACT), "INVALID: -8 is not positive"])
    finding = result.findings[0]
    assert "[[3, -8]]" in feedback and result.task.contract.startswith(CONTRACT)
    assert (finding.kind, len(finding.drop)) == ("invalid_test", 1) and "-8 is not positive" in result.evidence.notes[
        -1
    ]


LARGEST = "def check(given, expected, actual):\n    return given[0][actual] == max(given[0])"


@pytest.mark.parametrize(
    ("first", "complaint"),
    [
        ("def check(given, expected, actual):\n    return True", "accepts a damaged output"),
        ("def check(given, expected, actual):\n    return expected == actual", "rejects what accepted solutions give"),
    ],
)
def test_a_checker_must_pass_other_right_answers_and_reject_damaged_ones(runner, server, first, complaint):
    codes = "def f(a): return a.index(max(a))", "def f(a): return max(range(len(a)), key=lambda i: (a[i], i))"
    task = function_task(*codes, calls=[[[9, 1, 9]], [[7, 2]]], prompt="Return any index of a largest item.")
    ties = GENERATOR.replace("rng.sample(range(start, start + size), size)", "[start] * size")
    result, (feedback,) = converse(
        runner, server, task, checker=[fenced(first), fenced(LARGEST)], generators=[fenced(ties)]
    )
    (finding,) = result.findings
    assert complaint in feedback and (finding.checker.strip(), finding.credit) == (LARGEST, "model-written (m)")
    assert result.task.stress_tests and result.task.comparison.checker is None


@pytest.mark.parametrize(
    ("first", "complaint"),
    [
        (fenced(GENERATOR.replace("rng.sample", "rng.smaple")), "no attribute 'smaple'"),
        (fenced(NEGATIVE), "breaks the contract (AssertionError: positive)"),
        (fenced("def generate(rng, size):\n    return [[1, 2, 3]]"), "the costs do not grow"),
        ({"text": "```python\ndef generate(rng, size):\n    a = 1", "finish": "length"}, "was cut off"),
        ("I would rather not.", "no ```python block"),
    ],
    ids=["error", "violation", "flat costs", "cut off", "no code"],
)
def test_what_went_wrong_goes_back_for_repair(runner, server, first, complaint):
    result, (feedback,) = converse(runner, server, generators=[first, fenced(GENERATOR)])
    assert complaint in feedback and result.evidence.tests[0].generator == "all distinct"


@pytest.mark.parametrize(
    ("first", "complaint"),
    [
        ("def contract(a):\n    assert True", "malformed or out of bounds"),
        ("def contract(a):\n    assert len(a) > 3", "[[4, 1, 4]]"),
        ("version 1\na: list(4.., int(1..))", "[[4, 1, 4]]"),
        ("version 1\na: lst(1..)", "line 2"),
    ],
)
def test_a_bad_contract_goes_back_for_repair(runner, server, first, complaint):
    result, (feedback,) = converse(runner, server, contract=[fenced(first), fenced(CONTRACT)])
    assert complaint in feedback and result.task.contract.strip() == CONTRACT


def test_it_may_correct_its_contract_in_place_of_a_generator(runner, server):
    result, _ = converse(
        runner, server, contract=[fenced(TOO_STRICT)], generators=[fenced(GENERATOR), fenced(CONTRACT)]
    )
    assert result.evidence.tests[0].size == 2000 and result.task.contract.strip() == CONTRACT


def test_it_may_correct_its_specification_in_place_of_a_generator(runner, server):
    short = SPECIFICATION.replace("0..", "0..9")
    result, _ = converse(
        runner, server, contract=[fenced(short)], generators=[fenced(GENERATOR), fenced(SPECIFICATION)]
    )
    assert result.evidence.tests[0].size == 2000 and result.task.specification.strip() == SPECIFICATION


def test_a_spent_budget_leaves_the_task_open_for_another_run(runner, server):
    result, _ = converse(runner, server, budget=1)
    assert len(server.requests) == 1 and not result.is_final and "budget" in result.evidence.reason


def test_prompts_go_out_and_replies_come_back_as_batch_files(runner, tmp_path):
    answers = {
        "contract": [fenced(CONTRACT)],
        "generators": [fenced(NEGATIVE), fenced(GENERATOR)],
        "slow": ["None."],
    }
    reply_files, asked = [], []
    for number in range(3):
        source = ReplySource("m", None, reply_files, 0)
        result = run(runner, function_task(), source=source, proposers=("llm",))
        (tmp_path / "prompts.jsonl").write_text("".join(source.open_requests()))
        requests = [json.loads(line) for line in (tmp_path / "prompts.jsonl").read_text().splitlines()]
        asked.append(len(requests))
        reply_files.append(tmp_path / f"replies{number}.jsonl")
        with reply_files[-1].open("w") as file:
            for request in requests:
                assert (request["url"], request["body"]["model"]) == ("/v1/chat/completions", "m")
                choice = {"message": {"content": answers[step_of(request["body"]["messages"])].pop(0)}}
                print(
                    json.dumps({"custom_id": request["custom_id"], "response": {"body": {"choices": [choice]}}}),
                    file=file,
                )
    assert asked == [3, 1, 0] and result.evidence.status == "tests" and result.is_final


@pytest.mark.parametrize("line", ['{"custom_id": "a", "body": {}}', "[1]", '{"custom_id": "a", "response": null}'])
def test_a_file_without_replies_is_refused(tmp_path, line):
    (tmp_path / "replies.jsonl").write_text(line + "\n")
    with pytest.raises(InputError, match=r"replies\.jsonl"):
        ReplySource("m", None, [tmp_path / "replies.jsonl"], 0)
