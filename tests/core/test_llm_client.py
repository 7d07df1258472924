import hashlib
import json
import socket
from contextlib import closing

import pytest

from coffe_core.errors import InputError, MachineError
from coffe_core.llm import BudgetSpent, Client, Endpoint, Reply
from coffe_core.storage.cache import Cache

KEY = "sk-not-a-real-key"


def asked(server, text="hi", **settings):
    client = Client(Endpoint(model="m", base_url=server.url, api_key=KEY, **settings))
    return client, lambda **options: client.ask([{"role": "user", "content": f"{text} {id(client)}"}], **options)


def test_rate_limits_server_errors_and_time_outs_are_retried(server):
    server.script({"status": 429}, {"status": 503}, {"delay": 30}, "at last")
    _, ask = asked(server, timeout=3)
    assert ask() == Reply("at last") and len(server.requests) == 4


def test_an_empty_reply_is_asked_for_again_and_never_cached(server):
    server.script("", {"text": None}, " ", "something")
    _, ask = asked(server, retries=2)
    with pytest.raises(MachineError, match="the reply was empty"):
        ask()
    assert ask().text == "something"


def test_a_cut_off_reply_says_so(server):
    server.script({"text": "def gen", "finish": "length"})
    assert asked(server)[1]() == Reply("def gen", cut_off=True)


def test_replies_are_cached_and_usage_is_totalled(server):
    server.script("one", "two")
    client, ask = asked(server)
    assert [ask().text, ask().text, ask(draw=1).text] == ["one", "one", "two"]
    assert str(client.usage) == "2 requests, 200 prompt and 20 completion tokens; 1 replies came from the cache"


def test_a_spent_budget_stops_requests_but_not_the_cache(server):
    _, ask = asked(server, token_budget=100)
    ask()
    with pytest.raises(BudgetSpent):
        ask(draw=1)
    assert ask().text == "hello" and len(server.requests) == 1


def test_settings_that_a_reasoning_model_refuses_are_replaced(server):
    refusals = ({"status": 400, "text": f"Unsupported parameter: '{name}'"} for name in ("max_tokens", "temperature"))
    server.script(*refusals, "fine")
    assert asked(server)[1](temperature=0.5, max_tokens=9).text == "fine"
    assert {key: value for key, value in server.requests[-1].items() if key != "messages"} == {
        "model": "m",
        "max_completion_tokens": 9,
    }


def test_the_key_is_in_no_message(server):
    server.script({"status": 401, "text": f"Incorrect API key provided: {KEY}"})
    client, ask = asked(server)
    with pytest.raises(InputError, match="refused the key") as caught:
        ask()
    assert KEY not in str(caught.value) + repr(client.endpoint)


def test_headers_from_the_environment_go_only_to_their_own_address(server, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer secret\napi-key: secret")
    monkeypatch.setenv("OPENAI_ORG_ID", "secret")
    asked(server)[1](draw=71)
    assert "secret" not in server.last_headers and KEY in server.last_headers
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    asked(server)[1](draw=72)
    assert "api-key: secret" in server.last_headers


def test_an_endpoint_that_is_down_is_a_fault_of_the_machine():
    with socket.socket() as unopened:
        unopened.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unopened.getsockname()[1]}/v1"
        with pytest.raises(MachineError, match=f"{url} did not answer"):
            Client(Endpoint(model="m", base_url=url, retries=0)).ask([{"role": "user", "content": "hi"}])


def test_coffes_key_alone_does_not_go_to_openai(monkeypatch):
    monkeypatch.setenv("API_KEY", KEY)
    with pytest.raises(InputError, match=r"API_KEY goes only to the address in BASE_URL\. Set OPENAI_API_KEY"):
        Endpoint.from_environment("m")


@pytest.mark.parametrize(
    ("text", "cut_off", "is_taken"),
    [
        ("```python\nx = 1\n```", False, True),
        ("```python\nx =", True, True),
        ("```python\nx =", False, False),
        ("```python\nx = 1\n```\nAnd the second", False, False),
        ("Let me think.", False, False),
        ("", True, False),
    ],
)
def test_only_whole_replies_are_taken_from_the_cache_of_version_0_1(server, text, cut_off, is_taken):
    messages = [{"role": "user", "content": repr((text, cut_off))}]
    key = hashlib.sha256(json.dumps([server.url, "m", messages, None, 4096, 0]).encode()).hexdigest()
    with closing(Cache("replies")) as earlier:
        earlier.put(key, {"text": text, "cut_off": cut_off})
    assert Client(Endpoint(model="m", base_url=server.url)).ask(messages).text == (text if is_taken else "hello")
