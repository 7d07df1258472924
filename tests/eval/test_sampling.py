import json
import threading

import pytest

from coffe_core.catalogue import load_dataset
from coffe_core.errors import InputError, MachineError
from coffe_core.llm import Endpoint
from coffe_eval import SampleOptions, Selection, cli, evaluate, read_summary, sample
from coffe_eval.prompts import usual_prompt
from tests.eval.samples import ECHO, FORMULA, TASKS, write_dataset
from tests.support import command


def solve(body):
    return f"```python\n{FORMULA if 'total(n)' in str(body) else ECHO}```"


@pytest.fixture
def server(server):
    server.answer = solve
    server.endpoint = Endpoint(model="m", base_url=server.url, retries=0, concurrency=1)
    return server


@pytest.fixture
def dataset(tmp_path):
    return write_dataset(tmp_path / "plain", [task.replace(stress_tests=()) for task in TASKS])


def places(path):
    return [(row["task_id"], row["sample"]) for row in map(json.loads, path.read_text().splitlines())]


def test_requests_run_at_once_and_the_file_can_be_scored(server, dataset, tmp_path):
    together = threading.Barrier(4, timeout=60)
    server.answer = lambda body: (together.wait(), solve(body))[1]
    out = tmp_path / "new/m.jsonl"
    command("coffe-eval", "sample", dataset, "--model", "m", "--base-url", server.url, "-n", 2, "--out", out)
    assert places(out) == [("sum/below", 0), ("sum/below", 1), ("sum/line", 0), ("sum/line", 1)]
    assert {(request["model"], request["temperature"]) for request in server.requests} == {("m", 0.8)}
    assert evaluate(dataset, tmp_path / "out", out)["models"]["m"]["pass@1"] == 1


def test_pipe_samples_and_scores_in_one_command(server, dataset, tmp_path):
    words = ["pipe", str(dataset), str(out := tmp_path / "out"), "--model", "maker/m", "--base-url", server.url]
    cli.app([*words, "--dry-run"], standalone_mode=False)
    with pytest.raises(InputError, match="--samples 2"):
        cli.app([*words, "-k", "2"])
    assert not server.requests and not out.exists()
    for _ in range(2):
        cli.app([*words, "-k", "2", "--samples", "2"], standalone_mode=False)
    assert read_summary(out)["models"]["maker/m"]["pass@2"] == 1
    assert len(places(out / "predictions/maker_m.jsonl")) == len(server.requests) == 4


def test_after_a_failure_only_the_rest_is_asked_for(server, dataset, tmp_path, monkeypatch):
    out = tmp_path / "m.jsonl"
    server.answer = lambda body: solve(body) if "total(n)" in str(body) else {"status": 503}
    with pytest.raises(MachineError, match="did not answer"):
        sample(dataset, out, server.endpoint)
    assert places(out) == [("sum/below", 0)]
    monkeypatch.setenv("COFFE_REPLIES", str(tmp_path / "another"))
    server.answer, server.requests[:] = solve, []
    assert (sample(dataset, out, server.endpoint).samples, len(server.requests)) == (2, 1)


def test_replies_outlive_a_kill_before_the_file_is_written(server, dataset, tmp_path):
    sample(dataset, out := tmp_path / "m.jsonl", server.endpoint)
    first = out.read_bytes()
    out.unlink()
    sample(dataset, out, server.endpoint)
    assert (out.read_bytes(), len(server.requests)) == (first, 2)


def test_a_narrower_run_keeps_the_earlier_samples(server, dataset, tmp_path):
    sample(dataset, out := tmp_path / "m.jsonl", server.endpoint)
    assert sample(dataset, out, server.endpoint, selection=Selection(limit=1)).samples == 2


def test_one_refused_request_does_not_stop_the_others(server, dataset, tmp_path):
    server.answer = lambda body: {"status": 400} if "total(n)" in str(body) else solve(body)
    assert sample(dataset, tmp_path / "m.jsonl", server.endpoint).refused == 1
    assert places(tmp_path / "m.jsonl") == [("sum/line", 0)]


def test_unlike_samples_are_never_mixed_and_other_files_never_replaced(server, dataset, tmp_path):
    sample(dataset, out := tmp_path / "m.jsonl", server.endpoint)
    with pytest.raises(InputError, match=r"sampled with temperature 0\.0, not 0\.8"):
        sample(dataset, out, server.endpoint, options=SampleOptions(n=2))
    with pytest.raises(InputError, match="another prompt"):
        sample(write_dataset(tmp_path / "reworded", [TASKS[0].replace(prompt="Else.")]), out, server.endpoint)
    for content in ("my notes\n", '{"task_id": "a", "solution": ""}\n'):
        out.write_text(content)
        with pytest.raises(InputError, match="Nothing was written"):
            sample(dataset, out, server.endpoint)
        assert out.read_text() == content


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("function", ""),
        ("humaneval-plus", "Please provide a self-contained Python script"),
        ("classeval", "Please complete the class AccessGatewayFilter in the following code.\n"),
        ("livecodebench", "### Question:\n"),
    ],
)
def test_each_dataset_has_its_usual_prompt(data, name, start):
    dataset = load_dataset(name)
    task = next(dataset.tasks())
    prompt = usual_prompt(dataset.info, task)
    assert prompt.startswith(start) and task.prompt.strip() in prompt and (start or prompt == task.prompt)


def test_starter_code_goes_where_evalscope_puts_it(dataset):
    task = TASKS[0].replace(prompt="Add.", metadata={"starter_code": "class Solution:"})
    prompt = usual_prompt(load_dataset(dataset).info, task)
    assert prompt.startswith("### Question:\nAdd.\n\n### Format: You will use the following starter code")
    assert prompt.endswith(
        "```python\nclass Solution:\n```\n\n ### Answer: (use the provided format with backticks)\n\n"
    )
