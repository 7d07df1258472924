import hashlib
import importlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from coffe_core import catalogue
from coffe_core.catalogue import demo_predictions, entries, load_dataset
from coffe_core.errors import InputError, MachineError
from coffe_core.judging.verdicts import judge
from coffe_core.model.tasks import Kind, Solution
from coffe_core.storage import download
from coffe_eval.options import Selection

COMMIT = "c0ffee" * 6 + "0000"
RECORD = {"id": 1, "question": "Echo.", "input_output": json.dumps({"inputs": ["a"], "outputs": ["a"]})}
CONTENT = json.dumps(RECORD).encode() + b"\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        content = self.server.files.get(self.path.partition("?")[0])
        if content is None:
            self.send_error(404)
            return None
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        return content

    def do_GET(self):
        self.server.requests.append(self.path)
        if content := self.do_HEAD():
            self.wfile.write(content[: self.server.cuts.pop() if self.server.cuts else None])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A server on loopback, which is also the hub, and an empty catalogue, cache and data folder."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.cuts = {}, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        # It keeps the endpoint that it sees on import, and a later test needs the real one.
        importlib.import_module("huggingface_hub.constants")
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("COFFE_CACHE", str(tmp_path / "cache"))
        monkeypatch.delenv("COFFE_DATA", raising=False)
        monkeypatch.setattr(catalogue, "bundled", lambda name: tmp_path)
        yield server
        server.shutdown()


@pytest.fixture
def listed(server, tmp_path):
    def write(origin=f'url = "{server.url}/{{revision}}/{{file}}"\nrevision = "v1"', more="", files=("train.jsonl",)):
        head = 'name = "echo"\npath = "echo.jsonl"\nlicence = "MIT"\n[origin]\nhome = "its page"'
        (tmp_path / "echo.toml").write_text(f"{head}\n{origin}\nfiles = {json.dumps(files)}\n{more}")

    server.files["/v1/train.jsonl"] = CONTENT
    write()
    return write


@pytest.fixture
def on_the_hub(server, listed):
    """Puts these files on the hub, and returns a function that says which of them were downloaded."""

    def put(files, layout="apps", wanted=None):
        listed(f'hub = "a/b"\nlayout = "{layout}"\nrevision = "{COMMIT}"', files=wanted or list(files))
        about = {"id": "a/b", "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
        tree = [{"type": "file", "path": name, "size": len(files[name]), "oid": name} for name in files]
        server.files[f"/api/datasets/a/b/revision/{COMMIT}"] = json.dumps(about).encode()
        server.files[f"/api/datasets/a/b/tree/{COMMIT}"] = json.dumps(tree).encode()
        server.files |= {f"/datasets/a/b/resolve/{COMMIT}/{name}": content for name, content in files.items()}
        return lambda: [path.rpartition("/")[2] for path in server.requests if "/resolve/" in path]

    return put


def test_the_catalogue_has_the_promised_names():
    names = "demo apps code_contests humaneval-plus mbpp-plus classeval livecodebench function file openai_humaneval"
    assert set(entries()) == {
        *names.split(),
        "apps-train",
        "apps-test",
        "mbpp",
        "codeparrot/apps",
        "deepmind/code_contests",
    }


@pytest.mark.parametrize("name", sorted(set(entries()) - {"demo", "code_contests", "apps-test"}))
def test_each_name_opens_the_users_copy(name, data):
    assert catalogue.own_copy(entries()[name])
    dataset = load_dataset(name)
    assert dataset.info.name == name and dataset.info.licence and next(dataset.tasks()).prompt


def test_a_download_is_recorded_and_made_once(server, listed):
    for _ in range(2):
        dataset = load_dataset("echo")
        assert [task.prompt for task in dataset.tasks()] == ["Echo."]
    (source,) = dataset.info.sources
    assert (source.format, source.revision, source.sha256) == ("apps", "v1", {"train.jsonl": SHA256})
    assert dataset.info.licence == "MIT"
    assert len(server.requests) == 1


def test_the_users_copy_comes_first_and_claims_no_revision(server, listed, tmp_path, monkeypatch):
    (tmp_path / "echo.jsonl").write_bytes(CONTENT)
    monkeypatch.setenv("COFFE_DATA", str(tmp_path))
    assert load_dataset("echo").info.sources[0].revision == ""
    monkeypatch.setenv("COFFE_DATA", str(tmp_path / "mistyped"))
    with pytest.raises(InputError, match="COFFE_DATA"):
        load_dataset("echo")
    assert not server.requests


@pytest.mark.parametrize(
    ("selection", "ids", "files"),
    [
        ({}, ["APPS/train/1", "APPS/test/1"], ["train.jsonl", "test.jsonl"]),
        ({"limit": 1}, ["APPS/train/1"], ["train.jsonl"]),
        ({"ids": ["APPS/test/1"]}, ["APPS/test/1"], ["test.jsonl"]),
    ],
)
def test_only_the_files_that_a_selection_needs_come_from_the_hub(on_the_hub, selection, ids, files):
    downloaded = on_the_hub({"train.jsonl": CONTENT, "test.jsonl": CONTENT + b"\n"})
    for _ in range(2):
        dataset = load_dataset("echo").select(**selection)
        assert [task.id for task in dataset.tasks()] == ids
    assert downloaded() == files and dataset.info.sources[0].revision == COMMIT


def test_one_part_of_livecodebench_comes_alone(on_the_hub):
    def part(number):
        return json.dumps({"question_id": number, "question_content": "?", "public_test_cases": "[]"}).encode()

    downloaded = on_the_hub({"test.jsonl": part(1), "test2.jsonl": part(2)}, "livecodebench")
    assert [task.id for task in Selection(release="v2").open("echo").tasks()] == ["2"]
    assert downloaded() == ["test2.jsonl"]


def test_a_file_that_the_hub_lacks_is_named(on_the_hub):
    on_the_hub({"other.csv": CONTENT}, wanted=["train.jsonl"])
    with pytest.raises(MachineError, match=r"(?s)cannot download train.jsonl.*COFFE_DATA"):
        list(load_dataset("echo").tasks())


def test_a_download_with_another_checksum_is_not_kept(listed, tmp_path):
    listed(more=f'sha256 = {{ "train.jsonl" = "{"0" * 64}" }}')
    with pytest.raises(MachineError, match="damaged or changed"):
        load_dataset("echo")
    assert not list(tmp_path.rglob("*.jsonl"))


def test_a_download_that_stays_cut_is_never_used(server, listed):
    server.cuts = [10]
    with pytest.raises(MachineError, match=r"(?s)cannot download.*\$COFFE_DATA/echo.jsonl"):
        load_dataset("echo")
    assert load_dataset("echo").path.read_bytes() == CONTENT


def test_a_missing_file_is_not_asked_for_again(server, listed):
    server.files.clear()
    with pytest.raises(MachineError, match="404"):
        load_dataset("echo")
    assert len(server.requests) == 1


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(CONTENT[:9])])
def test_a_damaged_download_is_fetched_again(listed, damage):
    damage(load_dataset("echo").path)
    assert load_dataset("echo").path.read_bytes() == CONTENT


def test_a_download_past_the_limit_is_refused(listed, monkeypatch):
    monkeypatch.setattr(download, "MAX_DOWNLOAD_BYTES", 10)
    with pytest.raises(InputError, match="our limit"):
        load_dataset("echo")


@pytest.mark.parametrize(("name", "words"), [("humaneval+", "Did you mean humaneval-plus"), ("", "The names are")])
def test_an_unknown_name_gets_help(name, words):
    with pytest.raises(InputError, match=words):
        load_dataset(name)


def test_a_name_means_the_same_in_every_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "demo").write_bytes(CONTENT)
    assert len(list(load_dataset("demo").tasks())) == 10
    assert "./demo" in capsys.readouterr().err
    assert len(list(load_dataset("./demo").tasks())) == 1


def test_the_demo_is_what_it_says(runner):
    tasks = list(load_dataset("demo").tasks())
    assert sorted(task.kind for task in tasks) == [Kind.FUNCTION] * 5 + [Kind.STDIN] * 5
    samples = list(map(json.loads, demo_predictions().read_text().splitlines()))
    for task in tasks:
        own = [Solution(code=row["solution"]) for row in samples if row["task_id"] == task.id]
        solutions = [*task.solutions, Solution(code=task.metadata["wrong_solution"]), *own]
        verdicts = [judge(runner, task, solution).verdict for solution in solutions]
        assert len(task.solutions) == (5 if task.id == "demo/inversions" else 3)
        assert verdicts == ["pass"] * len(task.solutions) + ["wrong_answer", "pass", "pass", "wrong_answer"], task.id


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("tests = [", "tests = ", "not valid TOML"),
        ('"[3], 6"', '"open(0)"', "not a Python literal"),
        ('output = "3"', "output = 3", "must be strings"),
        ("entry_point", "entry", "entry"),
    ],
)
def test_a_bad_problem_is_reported_and_skipped(tmp_path, old, new, words):
    shutil.copytree(load_dataset("demo").path / "problems", tmp_path / "problems")
    file = tmp_path / "problems/01-count-pairs.toml"
    file.write_text(file.read_text().replace(old, new, 1))
    dataset = load_dataset(tmp_path)
    assert len(list(dataset.tasks())) == 9
    assert words in dataset.skipped[0].reason


def test_a_split_of_apps_is_a_name_and_another_tools_spelling_too(tmp_path, monkeypatch):
    record = {"problem_id": 0, "question": "Q", "input_output": "", "solutions": ""}
    (tmp_path / "apps/train/0000").mkdir(parents=True)
    (tmp_path / "apps/train/0000/question.txt").write_text("Q")
    (tmp_path / "apps/test.jsonl").write_text(json.dumps(record))
    (tmp_path / "livecodebench").mkdir()
    (tmp_path / "livecodebench/test.jsonl").write_text('{"question_content": "", "public_test_cases": ""}')
    monkeypatch.setenv("COFFE_DATA", str(tmp_path))
    assert [load_dataset(f"apps-{split}").all_ids for split in ("train", "test")] == [["APPS/train/0"], ["APPS/test/0"]]
    assert load_dataset("live_code_bench").info.name == "livecodebench"
