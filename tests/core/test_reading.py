"""Streams, and the limits on what we read."""

import gzip
import json
import os
import random
import tracemalloc
from datetime import date

import pytest

from coffe_core.errors import InputError
from coffe_core.formats import open_path, streams
from coffe_core.model.dataset import Dataset
from coffe_core.model.info import DatasetInfo
from coffe_core.model.tasks import Kind, Task
from coffe_core.storage import reading

RECORD = {"question": "Q" * 20_000, "input_output": "", "solutions": ""}


def test_a_stream_agrees_with_the_json_module_on_whole_and_damaged_text(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "_CHUNK", 3)
    rng, path = random.Random(1), tmp_path / "x.json"
    atoms = [1.5e300, -12345678, 'a"]},', None, True, [], {}, {"k": [1, {"]": 2}]}]
    for _ in range(600):
        items = rng.choices(atoms, k=rng.randrange(5))
        is_list = rng.random() < 0.5
        text = json.dumps(items if is_list else dict(enumerate(items)), indent=rng.choice([None, 1]))
        cut = rng.randrange(len(text))
        path.write_text(rng.choice([text, text[:cut], text[:cut] + text[cut + 1 :], text + ","]))
        try:
            expected = json.loads(path.read_text())
        except ValueError:
            expected = None
        try:
            found = list(streams.list_items(path)) if is_list else dict(streams.object_members(path))
        except InputError:
            found = None
        assert found == expected, path.read_text()


def write_layout(folder, layout, count):
    folder.mkdir()
    records = [{**RECORD, "problem_id": number} for number in range(count)]
    if layout == "coffe":
        for name, value in {"best_solutions": ["", True], "testcases": []}.items():
            (folder / f"{name}.json").write_text(json.dumps({f"{n}{RECORD['question']}": value for n in range(count)}))
        return folder
    (folder / "x").write_text(json.dumps(records) if layout == "list" else "\n".join(map(json.dumps, records)))
    return folder / "x"


@pytest.mark.parametrize("layout", ["lines", "list", "coffe"])
def test_ten_times_the_file_takes_no_more_memory(tmp_path, layout):
    peaks = []
    for count in (1, 60, 600):  # The first only loads the modules.
        path = write_layout(tmp_path / str(count), layout, count)
        tracemalloc.start()
        assert sum(1 for _ in open_path(path).tasks()) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 500_000


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b'{"a": "' + b"x" * 3_000_000 + b'"}', "characters, which is our limit"),
        (b'["' + b"x" * 3_000_000 + b'"]', "characters, which is our limit"),
        (b'{"a": ' + b"[" * 100_000, "nested too deeply"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"a": ' + b"1" * 1_000_001 + b"}", "digits, which is our limit"),
        (gzip.compress(json.dumps(RECORD).encode() + (b"\n" + b" " * 100_000) * 60), "expands more than"),
        (gzip.compress(json.dumps(RECORD).encode())[:-9], "truncated or damaged gzip"),
        (json.dumps(RECORD).encode() + b'\n{"question": "', "line 2.*truncated"),
        (b'{"a": "\xff"}', "not UTF-8"),
        (b"\n", "is empty"),
        (b"a,b\n1,2\n", "no dataset layout"),
    ],
)
def test_a_clear_refusal(tmp_path, monkeypatch, content, complaint):
    monkeypatch.setattr(reading, "MAX_DOCUMENT_CHARACTERS", 2_000_000)
    (tmp_path / "x").write_bytes(content)
    with pytest.raises(InputError, match=complaint):
        list(open_path(tmp_path / "x").tasks())


def test_an_oversized_file_and_a_pipe_are_refused_unread(tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(reading.MAX_FILE_BYTES + 1)
    os.mkfifo(tmp_path / "pipe")
    for name, complaint in {"sparse": "our limit", "pipe": "not a regular file"}.items():
        with pytest.raises(InputError, match=complaint):
            open_path(tmp_path / name)


def test_an_oversized_file_is_not_hashed(tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(reading.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="our limit"):
        reading.file_sha256(tmp_path / "sparse")


@pytest.mark.parametrize("number", ["1" * 1_000_001, "[{a = 0x" + "f" * 900_000 + "}]"], ids=["decimal", "hexadecimal"])
def test_a_toml_number_past_the_limit_is_refused(tmp_path, number):
    (tmp_path / "x.toml").write_text(f"n = {number}")
    with pytest.raises(InputError, match="digits, which is our limit"):
        reading.read_toml(tmp_path / "x.toml")


@pytest.mark.parametrize(("start", "end", "warns"), [(1, 3, False), (2, None, False), (2, 4, True), (None, 4, True)])
def test_a_window_that_runs_past_the_release_is_reported_once(capsys, start, end, warns):
    tasks = [Task(id=str(day), kind=Kind.STDIN, prompt="", metadata={"date": f"2024-01-0{day}"}) for day in (1, 3)]
    window = Dataset(DatasetInfo(name="set"), lambda: tasks).between(
        *(day and date(2024, 1, day) for day in (start, end))
    )
    assert list(window.tasks()) == list(window.tasks())
    assert capsys.readouterr().err.count("2024-01-01 to 2024-01-03") == warns
