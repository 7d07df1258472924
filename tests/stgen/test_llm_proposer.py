"""The conversation with a model, against a scripted endpoint and the real sandbox."""

import json
import uuid

import pytest

from coffe_core.errors import InputError
from coffe_core.llm import Client, Endpoint
from stgen.llm.source import ReplySource
from tests.stgen.examples import LINEAR, QUADRATIC, function_task, run

CONTRACT = "def contract(a):\n    assert isinstance(a, list) and all(type(x) is int and x > 0 for x in a), 'positive'"
TOO_STRICT = CONTRACT + "\n    assert len(a) < 10, 'short'"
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
    marks = {"Write a validator": "contract", "keep disagreeing": "judge", "Write two correct": "solutions"}
    return next((step for mark, step in marks.items() if mark in messages[1]["content"]), "generators")


def converse(runner, server, task=None, budget=None, **replies):
    replies = {"contract": [fenced(CONTRACT)], "generators": [fenced(GENERATOR)], "solutions": ["No."], **replies}
    server.answer = lambda body: replies[step_of(body["messages"])].pop(0)
    client = Client(Endpoint(model=uuid.uuid4().hex, base_url=server.url, token_budget=budget))
    result = run(runner, task or function_task(), oracle=ReplySource("m", client, [], 0), proposers=("llm",))
    feedback = [body["messages"][-1]["content"] for body in server.requests if len(body["messages"]) > 2]
    return result, feedback


def test_a_models_generator_and_contract_are_used(runner, server):
    result, feedback = converse(runner, server)
    assert feedback == [] and result.contract.strip() == CONTRACT and result.is_final
    assert {(test.generator, test.origin) for test in result.evidence.tests} == {("all distinct", "llm:m")}


def test_it_adds_a_naive_and_a_fast_solution_to_a_small_pool(runner, server):
    result, _ = converse(runner, server, function_task(LINEAR), solutions=[fenced(QUADRATIC, "def f(a): return 7")])
    assert [each.name for each in result.evidence.solutions] == ["ground truth 0", "the model's naive solution"]


@pytest.mark.parametrize(
    ("first", "complaint"),
    [
        (fenced(GENERATOR.replace("rng.sample", "rng.smaple")), "no attribute 'smaple'"),
        (fenced(NEGATIVE), "breaks the contract (AssertionError: positive)"),
        (fenced("def generate(rng, size):\n    return [[1, 2, 3]]"), "The instruction counts of correct solutions are"),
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
        ("def contract(a):\n    assert True", "malformed inputs"),
        ("def contract(a):\n    assert len(a) > 3", "[[4, 1, 4]]"),
    ],
)
def test_a_bad_contract_goes_back_for_repair(runner, server, first, complaint):
    result, (feedback,) = converse(runner, server, contract=[fenced(first), fenced(CONTRACT)])
    assert complaint in feedback and result.contract.strip() == CONTRACT


def test_a_judge_can_have_the_contract_rewritten(runner, server):
    contracts, generators = [fenced(TOO_STRICT), fenced(CONTRACT)], [fenced(GENERATOR)] * 2
    result, _ = converse(runner, server, contract=contracts, generators=generators, judge=["FAULT: validator"])
    assert result.evidence.status == "tests" and result.contract.strip() == CONTRACT


def test_or_the_generator(runner, server):
    generators = [fenced(NEGATIVE), fenced(NEGATIVE), fenced(GENERATOR)]
    result, feedback = converse(runner, server, generators=generators, judge=["FAULT: generator"])
    assert result.evidence.status == "tests" and len(feedback) == 2


def test_a_spent_budget_leaves_the_task_open_for_another_run(runner, server):
    result, _ = converse(runner, server, budget=1)
    assert len(server.requests) == 1 and not result.is_final and "budget" in result.evidence.reason


def test_prompts_go_out_and_replies_come_back_as_batch_files(runner, tmp_path):
    answers = {
        "contract": [fenced(CONTRACT)],
        "generators": [fenced(NEGATIVE), fenced(GENERATOR)],
        "solutions": ["No."],
    }
    reply_files, asked = [], []
    for number in range(3):
        oracle = ReplySource("m", None, reply_files, 0)
        result = run(runner, function_task(), oracle=oracle, proposers=("llm",))
        (tmp_path / "prompts.jsonl").write_text(oracle.open_requests())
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
