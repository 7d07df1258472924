"""What providers really send, against both commands that ask a model."""

import json
import sys
import threading
from dataclasses import dataclass

import pytest

import coffe_eval.cli
import stgen.cli
from coffe_core.storage.paths import replies_folder
from coffe_core.terminal.commands import run_app
from tests.eval.samples import write_dataset
from tests.scripted import response_body, serving
from tests.stgen.examples import LINEAR, function_task

ANSWER, HALF = "An answer.", "Half an ans"
TASKS = [function_task(LINEAR, prompt=f"Find a repeated {name}.").replace(id=name) for name in ("apple", "pear")]


def error(status, message, **fields):
    return {"status": status, "body": {"error": {"message": message, **fields}}}


PASSING = {
    "error body": error(200, "Provider returned error", code=502),
    "error after text": {"text": HALF, "finish": "error"},
    "no choices": {"body": {"choices": []}},
    "body broken off": {"body": '{"choices": [{"message": {"content": "' + HALF},
}
REFUSALS = {
    "Raise --max-tokens": {"text": "", "finish": "length"},
    "was flagged": error(403, "Your input was flagged", code=403, metadata={"flagged_input": "my API key"}),
    "Entity Too Large": {"status": 413, "body": "<h1>413 Request Entity Too Large</h1>"},
    "Invalid parameters": error(422, "Invalid parameters"),
    "context size": error(500, "the request exceeds the available context size", type="server_error"),
    "context length": error(200, "This endpoint's maximum context length is 8192 tokens", code=400),
    "filter stopped": {"text": HALF, "finish": "content_filter: RECITATION"},
    "content filter": {"text": HALF, "finish": "content_filter"},
}
MISCONFIGURED = {
    "max_tokens is too large": error(400, "max_tokens is too large. This model supports at most 4000 tokens."),
    "maximum context length": {"status": 400, "body": {"object": "error", "message": "maximum context length is 99"}},
    "Raise --max-tokens": REFUSALS["Raise --max-tokens"],
}
FATAL = {
    "wants a key": {"status": 400, "body": [{"error": {"code": 400, "message": "API key not valid."}}]},
    "insufficient_quota": error(429, "You exceeded your current quota.", code="insufficient_quota"),
    "billing": error(402, "Add more."),
    "--base-url": {"body": "<html>Welcome</html>"},
}


def each_of(table):
    return pytest.mark.parametrize(("words", "response"), table.items(), ids=list(table))


@dataclass
class Tool:
    """A command, run in this process, since starting Python would take most of each test's time."""

    app: object
    words: list
    out: object
    capsys: object

    def __call__(self, *more, status=0):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
            patch.setattr(sys, "argv", ["tool", *map(str, [*self.words, "--out", self.out, "--model", "m", *more])])
            run_app(self.app)
        printed = "".join(self.capsys.readouterr())
        # The scripted answers hold no generator, so a run of `stgen` that goes well still makes no test.
        has_made_nothing = "error: no task got a stress test" in printed
        assert (0 if has_made_nothing else stop.value.code) == status, printed
        return printed

    def stored(self):
        """All the text in the output and among the cached replies."""
        paths = [self.out, *self.out.glob("*.jsonl"), *replies_folder().rglob("*.json")]
        return "".join(path.read_text() for path in paths if path.is_file())


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("providers") / "fruit", TASKS)


@pytest.fixture
def sample(dataset, server, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.answer = lambda body: ANSWER
    return Tool(coffe_eval.cli.app, ["sample", dataset, "--concurrency", 1], tmp_path / "m.jsonl", capsys)


@pytest.fixture
def generate(dataset, sample, tmp_path, capsys):
    words = ["generate", "--dataset", dataset, "--proposers", "llm", "--effort", "quick", "--force"]
    # A finished task is cached by the endpoint's address, and ports come round again.
    words += ["--concurrency", 1, "--workers", 1, "--max-tokens", 5000 + len(list(tmp_path.parent.iterdir()))]
    return Tool(stgen.cli.app, words, tmp_path / "out", capsys)


@pytest.fixture(params=["sample", "generate"])
def tool(request):
    return request.getfixturevalue(request.param)


def cached_texts():
    return {json.loads(path.read_text())["text"] for path in replies_folder().rglob("*.json")}


def rows(tool):
    return [json.loads(line) for line in tool.out.read_text().splitlines()]


def test_a_failure_with_status_200_is_asked_again(tool, server):
    failures = list(PASSING.values())
    server.answer = lambda body: failures.pop() if failures else ANSWER
    tool()
    assert not failures and cached_texts() == {ANSWER} and HALF not in tool.stored() + str(server.requests)


@each_of(PASSING)
def test_one_that_stays_is_never_stored(tool, server, words, response):
    server.answer = lambda body: response
    assert "failed" in tool("--retries", 1, status=3)
    assert tool.stored() == ""


def test_a_task_whose_replies_fail_does_not_keep_the_others_from_theirs(sample, server):
    server.answer = lambda body: PASSING["error after text"] if "apple" in str(body) else ANSWER
    assert "1 requests failed" in sample("--retries", 0, status=3)
    assert [row["task_id"] for row in rows(sample)] == ["pear"]


def test_the_text_chunks_are_the_answer(tool, server):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": HALF}]}
    server.answer = lambda body: {"text": [thinking, *({"type": "text", "text": text} for text in ("An ", "answer."))]}
    tool()
    assert cached_texts() == {ANSWER} and HALF not in tool.stored()


def test_the_budget_counts_reasoning_that_only_the_total_has(tool, server):
    usage = {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 5000}
    server.answer = lambda body: {"text": ANSWER, "usage": usage}
    printed = tool("--token-budget", 1000, status=0 if tool.app is stgen.cli.app else 2)
    assert len(server.requests) == 1 and "budget of 1,000 tokens is spent" in printed


def test_a_deprecated_temperature_is_not_sent(tool, server):
    refusal = error(400, "`temperature` is deprecated for this model.")
    server.answer = lambda body: refusal if "temperature" in body else ANSWER
    tool("--reasoning-effort", "low")
    assert cached_texts() == {ANSWER} and {body["reasoning_effort"] for body in server.requests} == {"low"}


def test_the_file_has_the_settings_that_were_used_and_resumes(sample, server):
    server.answer = lambda body: error(400, "`temperature` is deprecated") if "temperature" in body else ANSWER
    assert "does not take temperature" in sample("--reasoning-effort", "low", "--limit", 1)
    sample("--reasoning-effort", "low")
    sample.out.unlink()
    assert "2 replies came from the cache" in sample("--reasoning-effort", "low")
    assert [(row["temperature"], row["reasoning_effort"]) for row in rows(sample)] == [(None, "low")] * 2
    assert "reasoning_effort low, not None" in sample(status=2)


@each_of(REFUSALS)
def test_one_refused_prompt_is_named_and_the_run_goes_on(tool, server, words, response):
    server.answer = lambda body: response if "apple" in str(body) else ANSWER
    printed = tool()
    refused = [json.dumps(body) for body in server.requests if "apple" in str(body)]
    assert words in printed and "apple" in printed and len(set(refused)) == len(refused)
    assert cached_texts() == {ANSWER} and HALF not in tool.stored() and "briefer" not in str(server.requests)


def test_a_second_run_that_has_only_the_refused_prompt_left_is_no_error(sample, server):
    server.answer = lambda body: REFUSALS["was flagged"] if "apple" in str(body) else ANSWER
    sample()
    assert "1 requests were refused" in sample() and len(server.requests) == 3


@each_of(MISCONFIGURED)
def test_a_run_in_which_every_request_is_refused_is_an_error(tool, server, words, response):
    server.answer = lambda body: response
    printed = tool(status=2)
    assert "error: every request was refused" in printed and words in printed and not tool.out.exists()


def test_a_long_run_learns_that_early_but_outlasts_many_refused_prompts(sample, server):
    server.answer = lambda body: MISCONFIGURED["max_tokens is too large"]
    sample("-n", 100, status=2)
    assert len(server.requests) == 9
    server.answer = lambda body: REFUSALS["context size"] if "apple" in str(body) else ANSWER
    sample("-n", 20)
    assert [row["task_id"] for row in rows(sample)] == ["pear"] * 20


@each_of(FATAL)
def test_what_no_retry_can_help_stops_the_run_at_once(tool, server, words, response):
    server.answer = lambda body: response
    assert words in tool(status=2) and len(server.requests) == 1 and not tool.out.exists()


def test_a_batchs_failures_are_no_answers_and_its_error_file_is_read(generate, tmp_path):
    def exported(*more):
        printed = generate("--reasoning-effort", "low", "--export-prompts", tmp_path / "open.jsonl", *more)
        return printed, [json.loads(line) for line in (tmp_path / "open.jsonl").read_text().splitlines()]

    def line(request, answer):
        row = {"response": None, "error": {"code": "batch_expired"}}
        if answer:
            row = {"response": {"status_code": answer.get("status", 200), "body": response_body(answer)}, "error": None}
        return json.dumps({"custom_id": request["custom_id"], **row}) + "\n"

    def write(name, requests, answers):
        (tmp_path / name).write_text("".join(map(line, requests, answers)))
        return tmp_path / name

    _, first = exported("--max-tokens", 777)
    assert {(each["body"]["max_completion_tokens"], each["body"]["reasoning_effort"]) for each in first} == {
        (777, "low")
    }
    answer = {"text": ANSWER, "usage": {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 5000}}
    output = write("output", first[:3], [answer, PASSING["error after text"], REFUSALS["Raise --max-tokens"]])
    errors = write("errors", first[:2], [None, REFUSALS["was flagged"]])
    assert "was flagged" in generate("--replies", errors, status=2)
    printed, second = exported("--replies", f"{output},{errors}")
    still_open = [each["custom_id"] in str(second) for each in first[:3]]
    assert still_open == [False, True, True] and HALF not in str(second)
    assert "Raise --max-tokens" in printed and "5,000 completion" in printed


@pytest.mark.parametrize(
    ("environment", "flag", "key", "advice"),
    [
        ({"BASE_URL": "HERE", "API_KEY": "coffe", "OPENAI_API_KEY": "openai"}, False, "coffe", ""),
        ({"BASE_URL": "HERE", "API_KEY": "coffe", "OPENAI_API_KEY": "openai"}, True, "coffe", ""),
        ({"BASE_URL": "HERE", "OPENAI_API_KEY": "openai"}, False, "none", "Set API_KEY."),
        ({"OPENAI_BASE_URL": "HERE", "API_KEY": "coffe"}, False, "none", "Set OPENAI_API_KEY."),
        ({"OPENAI_BASE_URL": "HERE", "OPENAI_API_KEY": "openai", "BASE_URL": "ELSE"}, False, "openai", ""),
        ({"OPENAI_API_KEY": "openai"}, True, "none", "OPENAI_API_KEY goes only to OpenAI"),
        ({"API_KEY": "coffe"}, True, "none", "--api-key-env"),
        ({"BASE_URL": "ELSE", "API_KEY": "coffe"}, True, "none", "--api-key-env"),
    ],
)
def test_a_key_goes_only_to_its_own_address(sample, server, monkeypatch, environment, flag, key, advice):
    monkeypatch.delenv("OPENAI_BASE_URL")
    with serving() as other:
        for name, value in environment.items():
            monkeypatch.setenv(name, {"HERE": server.url, "ELSE": other.url}.get(value, value))
        printed = sample(*(["--base-url", server.url] if flag else []))
    assert server.keys == {key} and not other.requests and advice in printed


def test_a_key_that_is_named_goes_to_the_address_given(tool, server, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert "sk-pasted" not in tool("--base-url", server.url, "--api-key-env", "sk-pasted", status=2)
    monkeypatch.setenv("MINE", "mine")
    tool("--base-url", f"{server.url}?api-version=1", "--api-key-env", "MINE")
    assert server.keys == {"mine"} and server.paths == {"/v1/chat/completions?api-version=1"}


def test_the_wait_that_an_errors_details_ask_for_is_kept(sample, server, monkeypatch):
    waits = []
    monkeypatch.setattr("coffe_core.llm.client.threading.Event.wait", waits_of_the_client(waits))
    slow_down = error(429, "Resource exhausted", details=[{"retryDelay": "39s"}]) | {"retry_after": False}
    server.script(slow_down, ANSWER, ANSWER)
    sample()
    assert waits == [39]


def waits_of_the_client(waits, wait=threading.Event.wait):
    def noting(event, seconds=None):
        return waits.append(seconds) if seconds == 39 else wait(event, seconds)

    return noting


def test_a_batch_is_split_at_the_providers_limit(generate, tmp_path, monkeypatch):
    monkeypatch.setattr("coffe_core.llm.batches.MOST_REQUESTS", 4)
    printed = generate("--export-prompts", tmp_path / "prompts.jsonl")
    sizes = [len((tmp_path / name).read_text().splitlines()) for name in ("prompts.jsonl", "prompts-2.jsonl")]
    assert sizes == [4, 2] and "prompts-2.jsonl" in printed


def test_a_dry_run_counts_what_is_left_and_asks_nobody(sample, server):
    assert "send 6 requests" in sample("--dry-run", "-n", 3) and not server.requests and not sample.out.exists()
    sample("-n", 3, "--limit", 1)
    sample.out.unlink()
    printed = sample("--dry-run", "-n", 3, "--max-tokens", 4096)
    assert "send 3 requests" in printed and "at most 12,288 completion" in printed and len(server.requests) == 3


def test_an_empty_reply_in_a_file_of_version_0_1_is_asked_for_again(sample):
    sample()
    sample.out.write_text(sample.out.read_text().replace(ANSWER, "").replace('"reasoning_effort": null, ', ""))
    sample()
    assert [row["completion"] for row in rows(sample)] == [ANSWER] * 2
