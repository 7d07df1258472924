import shutil
import socket
import subprocess
import time

import httpx
import pytest

from coffe_core.llm import Client, Endpoint
from stgen.llm.source import ReplySource
from tests.stgen.examples import function_task, run
from tests.support import unavailable


@pytest.fixture
def url(tmp_path):
    if not shutil.which("llama-server"):
        unavailable("install llama.cpp, so that llama-server is on PATH")
    from tests.stgen import small_model

    try:
        small_model.convert(tmp_path / "model.gguf")
    except (OSError, httpx.HTTPError) as error:
        unavailable(f"cannot download {small_model.REPOSITORY}: {error}")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--port", str(port), "--ctx-size", "4096", "--parallel", "1", "--threads", "1", "--seed", "1"]
    with (tmp_path / "log").open("w") as log:
        server = subprocess.Popen(["llama-server", "-m", tmp_path / "model.gguf", *options], stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 180
        while not is_ready(port):
            assert server.poll() is None and time.monotonic() < deadline, (tmp_path / "log").read_text()[-2000:]
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def is_ready(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).status_code == 200
    except httpx.TransportError:
        return False


def test_a_real_model_is_asked_and_its_bad_replies_do_no_harm(runner, url):
    client = Client(Endpoint(model="small", base_url=url))
    question = [{"role": "user", "content": "What is the capital of France?"}]
    assert "Paris" in client.ask(question, temperature=0, max_tokens=16).text

    result = run(runner, function_task(), source=ReplySource("small", client, [], 0, max_tokens=24))
    assert client.usage.requests >= 6 and client.usage.completion_tokens > 50
    assert any("the model gave no usable generator" in note for note in result.evidence.notes)
    assert result.evidence.status == "tests" and {test.origin for test in result.evidence.tests} == {"inferred"}
