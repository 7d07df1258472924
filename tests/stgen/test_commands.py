"""The commands, as a user runs them."""

import ast
import json
import shutil
import socket
from pathlib import Path

import pytest

import stgen
from coffe_core.catalogue import load_dataset
from coffe_core.execution.jobs import Job
from coffe_core.judging.drawing import build
from coffe_core.model.tasks import Kind, Recipe
from coffe_core.model.values import Value
from stgen.pipeline import generate_task
from stgen.reporting.evidence import read_evidence
from stgen.reporting.report import TaskPage, write_report
from tests.stgen.examples import LINEAR, function_task
from tests.support import command, unavailable

MARKUP = "<img src=x onerror=\"document.title='run'\">"
PROMPT = "Write a Python function f(a) that says whether a list has a repeated item."


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A dataset in COFFE's layout, with one sound task and one whose ground truth is broken."""
    folder = tmp_path_factory.mktemp("source")
    tests = [{"input": [[4, 1, 4]], "output": [True]}, {"input": [[7, 2, 9, 5]], "output": [False]}]
    files = {
        "data": [{"task_id": MARKUP, "final_prompt": PROMPT}, {"task_id": "broken", "final_prompt": "Another."}],
        "best_solutions": {
            PROMPT: [LINEAR.replace("def f", "def solution"), False],
            "Another.": ["def solution(", False],
        },
        "testcases": {PROMPT: tests, "Another.": tests},
    }
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


@pytest.fixture(scope="module")
def generated(source, tmp_path_factory):
    out = tmp_path_factory.mktemp("generated") / "out"
    done = command("stgen", "generate", "--dataset", source, "--out", out, "--effort", "quick", "--num", 2)
    return out, done


def test_generate_reports_each_task_and_writes_a_dataset(generated):
    out, done = generated
    assert "Without --model" in done.stderr
    assert "broken: none of the 1 ground truths tried passes its correctness tests (syntax_error)" in done.stdout
    assert {task.id: len(task.stress_tests) for task in load_dataset(out).tasks()} == {MARKUP: 2, "broken": 0}


def test_a_second_run_tries_only_the_failed_task_again(source, generated, tmp_path, monkeypatch):
    done = []
    monkeypatch.setattr("stgen.session.generate_task", lambda *given: done.append(given[1].id) or generate_task(*given))
    stgen.generate(source, tmp_path / "again", stgen.GenerateOptions(effort="quick", num=2))
    assert done == ["broken"]
    assert (tmp_path / "again/manifest.json").read_bytes() == (generated[0] / "manifest.json").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--effort", "huge"], "--effort huge is unknown"),
        (["--dataset", "no-such-set"], "no-such-set"),
        (["--solutions", "absent.jsonl"], "absent.jsonl"),
        (["--export-prompts", "prompts.jsonl"], "needs --model"),
        (["--model", "m"], "OPENAI_API_KEY"),
        (["--generator", "taken/report.html"], "apply to one task"),
        (["--generator", "taken/report.html", "--limit", "1"], "cannot be used as a generator"),
        (["--spec", "taken/report.html", "--limit", "1"], "report.html, line 1"),
        (["--out", "taken"], "exists already"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(tmp_path, arguments, message):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/report.html").write_text("mine")
    assert message in command("stgen", "generate", *arguments, status=2, cwd=tmp_path).stderr
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["report.html"]


def test_a_generator_with_a_syntax_error_is_refused_with_its_line(tmp_path):
    (tmp_path / "mine.py").write_text("def generate(rng, size):\n    return\N{NO-BREAK SPACE}[size]\n", "utf-8")
    done = command("stgen", "generate", "--generator", "mine.py", "--limit", 1, status=2, cwd=tmp_path)
    assert "U+00A0 on line 2" in done.stderr


def test_an_unreachable_endpoint_ends_the_run_without_showing_the_key(source, tmp_path):
    with socket.socket() as unopened:
        unopened.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unopened.getsockname()[1]}/v1"
        arguments = "--dataset", source, "--out", tmp_path / "out", "--model", "m", "--retries", 0
        done = command("stgen", "generate", *arguments, status=3, BASE_URL=url, API_KEY="sk-secret")
    assert url in done.stderr and "sk-secret" not in done.stderr and not list(tmp_path.iterdir())


def test_coffes_commands_write_coffes_files(runner, source, tmp_path):
    files = "-d", source / "data.json", "-t", source / "testcases.json", "-s", source / "best_solutions.json"
    command("stgen", "contract", "-l", "func", *files, "-o", tmp_path)
    (guarded,) = json.loads((tmp_path / "func_contracts.json").read_text()).values()
    outcome = runner.run(Job(guarded, "solution", (Value.of([[2, 2]]), Value.of(["22"]))))
    assert outcome.outputs == (Value.of(True),) and outcome.error.startswith("AssertionError")

    short = {PROMPT: "def solution(a):\n    assert len(a) <= 5000\n    return len(set(a)) < len(a)"}
    (tmp_path / "mine.json").write_text(json.dumps(short))
    command(
        "stgen", "st", "-l", "func", *files, "-c", tmp_path / "mine.json", "-n", 2, "-o", tmp_path, "--effort", "quick"
    )
    entries = json.loads((tmp_path / "func_stressful_testcases.json").read_text())[PROMPT]
    inputs = [build(runner, Kind.FUNCTION, Recipe(kind="expression", source=entry["input"])).input for entry in entries]
    assert len(inputs) == 2 and all(500 <= len(given.get()[0]) <= 5000 for given in inputs)

    assert "exists already" in command("stgen", "pipe", "-l", "func", *files, "-o", tmp_path, status=2).stderr
    command("stgen", "pipe", "-l", "func", *files, "-n", 2, "-o", tmp_path / "both", "--effort", "quick")
    assert sorted(path.name for path in (tmp_path / "both").iterdir()) == [
        "func_contracts.json",
        "func_stressful_testcases.json",
    ]


def test_a_contract_made_from_a_specification_accepts_every_correctness_test(runner, server, source, tmp_path):
    reply = "```\nversion 1\na: list(1..100, int(1..8))\n```\nINVALID: 9 is too large"
    server.answer = lambda body: reply if "Write the specification" in body["messages"][1]["content"] else "None."
    files = "-d", source / "data.json", "-t", source / "testcases.json", "-s", source / "best_solutions.json"
    flags = "-n", 1, "--effort", "quick", "--model", "m"
    command("stgen", "pipe", "-l", "func", *files, "-o", tmp_path, *flags, BASE_URL=server.url, API_KEY="key")
    (guarded,) = json.loads((tmp_path / "func_contracts.json").read_text()).values()
    outcome = runner.run(Job(guarded, "solution", (Value.of([[7, 2, 9, 5]]), Value.of([[9]]))))
    assert outcome.outputs == (Value.of(False),) and outcome.error.startswith("AssertionError")


def test_the_report_in_a_browser(generated):
    if not shutil.which("chromium"):
        unavailable("install chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := (generated[0] / "report.html").as_uri())
        assert page.locator("#overview a").all_inner_texts() == [MARKUP, "broken"]
        assert page.locator("img").count() == 0 and requests == [address]
        small, *_, large = (dot.bounding_box() for dot in page.locator("#task-1 svg circle").all())
        assert large["x"] > small["x"] and large["y"] < small["y"]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_evidence_of_each_format_opens(tmp_path, version):
    shutil.copy(Path(__file__).with_name(f"evidence-v{version}.jsonl"), tmp_path / "evidence.jsonl")
    (evidence,) = read_evidence(tmp_path)
    assert (evidence.task_id, evidence.funnel.kept) == ("demo/count-pairs", 5)
    write_report(tmp_path / "page", "demo", [TaskPage(function_task().replace(id=evidence.task_id), evidence)])
    assert "demo/count-pairs" in (tmp_path / "page").read_text()


def test_show_prints_a_task_and_writes_an_input(generated, tmp_path):
    task = next(load_dataset(generated[0]).tasks())
    printed = command("stgen", "show", generated[0], MARKUP).stdout
    assert task.specification.splitlines()[-1] in printed and f"answer  {task.stress_tests[1].output.get()}" in printed
    command("stgen", "show", generated[0], MARKUP, "--test", 1, "--write-input", tmp_path / "input")
    assert ast.literal_eval((tmp_path / "input").read_text()) == task.stress_tests[1].input.get()


def test_a_persons_own_generator_is_stored_once(source, tmp_path):
    (tmp_path / "ramp.py").write_text(
        "MAX_SIZE = 3000\ndef generate(rng, size):\n    return [rng.sample(range(9999), size)]\n"
    )
    options = stgen.GenerateOptions(effort="quick", num=2, proposers=("imported",), generators=(tmp_path / "ramp.py",))
    stgen.generate(source, tmp_path / "out", options, limit=1)
    (task,) = load_dataset(tmp_path / "out").tasks()
    assert [(len(test.input.get()[0]), test.recipe.origin) for test in task.stress_tests] == [(3000, "user")] * 2
    assert (tmp_path / "out/tasks.jsonl").read_text().count("rng.sample") == 1


def test_a_dry_run_contacts_nobody_and_writes_nothing(source, server, tmp_path):
    arguments = "--dataset", source, "--model", "m", "--base-url", server.url, "--dry-run"
    assert "6 requests" in command("stgen", "generate", *arguments, cwd=tmp_path).stdout
    assert not server.requests and not list(tmp_path.iterdir())
