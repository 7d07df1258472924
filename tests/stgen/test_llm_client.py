import socket

import pytest

from coffe_core.errors import InputError, MachineError
from coffe_core.llm import BudgetSpent, Client, Endpoint, Reply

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
    _, ask = asked(server)
    assert ask().text.strip() == "" and ask().text == "something"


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


def test_an_endpoint_that_is_down_is_a_fault_of_the_machine():
    with socket.socket() as unopened:
        unopened.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unopened.getsockname()[1]}/v1"
        with pytest.raises(MachineError, match=f"{url} did not answer"):
            Client(Endpoint(model="m", base_url=url, retries=0)).ask([{"role": "user", "content": "hi"}])
