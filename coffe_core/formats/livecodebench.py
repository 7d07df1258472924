"""Reading and writing LiveCodeBench's code generation tasks."""

import base64
import json
import pickle
import pickletools
import re
import zlib
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path
from typing import Any

from coffe_core.errors import InputError, TaskError
from coffe_core.formats.comparisons import with_comparison
from coffe_core.formats.extras import KEY, Outgoing, extras_for, restored
from coffe_core.formats.records import describe, embedded, files_with, json_tests, tasks_from, written
from coffe_core.model.dataset import Dataset, Skipped, task_date
from coffe_core.model.info import DatasetInfo
from coffe_core.model.tasks import Case, Kind, Task
from coffe_core.model.values import Value
from coffe_core.storage import reading

_GRANTED = (
    "string re datetime collections heapq bisect copy math random statistics itertools functools operator io sys json"
)
# A module's name must win over the same name from a star import, and the built-in `pow` over that of `math`.
PREAMBLE = "".join(f"from {name} import *\n" for name in (*_GRANTED.split(), "builtins", "typing"))
PREAMBLE += f"import {', '.join(_GRANTED.split())}\n"
_SECONDS = 6
_PUBLIC_GROUPS = ("public", "sample", "")
_FACTS = {
    "question_title": "title",
    "platform": "platform",
    "contest_id": "contest_id",
    "contest_date": "date",
    "starter_code": "starter_code",
    "difficulty": "difficulty",
}
_PLATFORMS = ("leetcode", "codeforces", "atcoder")
_DIFFICULTIES = {"introductory": "easy", "interview": "medium", "competition": "hard"}
"""LiveCodeBench's for those of APPS."""
_PART = re.compile(r"test(\d*)\.jsonl(?:\.gz)?")
_RELEASE = re.compile(r"release_latest|release_v(?P<until>\d+)|v(?P<first>\d+)(?:_v(?P<last>\d+))?")
_FRAMING = {"PROTO", "FRAME", "MEMOIZE", "PUT", "BINPUT", "STOP"}


def open_dataset(path: Path, first_record: dict[str, Any]) -> Dataset | None:
    files = files_with({"question_content", "public_test_cases"}, path, first_record, "test*.jsonl", "test*.jsonl.gz")
    return Dataset(describe(path, "livecodebench"), lambda: _read(files), path, files) if files else None


def in_release(task: Task, name: str) -> bool:
    """`release_vN` is the first N files, `vN` only the Nth, `vM_vN` those from M to N, `release_latest` all."""
    match = _RELEASE.fullmatch(name)
    if match is None:
        raise InputError(f"{name} is not the name of a LiveCodeBench release, such as release_v5, v6 or v4_v5.")
    if name == "release_latest":
        return True
    if "part" not in task.metadata:
        raise InputError(f"{task.id} is not from LiveCodeBench's test.jsonl or testN.jsonl, so it is in no release.")
    last = match["until"] or match["last"] or match["first"]
    return bool(int(match["first"] or 1) <= task.metadata["part"] <= int(last))


def _read(files: list[Path]) -> Iterator[Task | Skipped]:
    for file in files:
        match = _PART.fullmatch(file.name)
        yield from tasks_from(file, partial(_task_in_part, int(match[1] or 1) if match else None))


def _task_in_part(part: int | None, record: dict[str, Any]) -> Task:
    # LiveCodeBench's loader refuses a field that it does not know, so the extras travel within `metadata`.
    details = dict(embedded(record, "metadata", {}))
    extras = details.pop(KEY, None)
    task = restored({**record, "metadata": details}, extras, _task)
    return task if extras or part is None else task.replace(metadata={**task.metadata, "part": part})


def _task(record: dict[str, Any]) -> Task:
    name, statement = record["metadata"].get("func_name"), record["question_content"]
    groups = {"public": embedded(record, "public_test_cases", []), "private": _private_tests(record)}
    task = Task(
        id=str(record["question_id"]),
        kind=Kind.FUNCTION if name else Kind.STDIN,
        prompt=statement,
        entry_point=f"Solution.{name}" if name else None,
        preamble=PREAMBLE,
        tests=tuple(_case(test, group, bool(name)) for group, tests in groups.items() for test in tests),
        time_limit=_SECONDS,
        metadata={ours: _fact(ours, record[theirs]) for theirs, ours in _FACTS.items() if record.get(theirs)},
    )
    return with_comparison(task)


def _fact(name: str, content: Any) -> str:
    if name == "date" and isinstance(content, int | float) and 1e11 < content < 1e13:
        # pandas and Hugging Face's `datasets` write a time to JSON as milliseconds since 1970.
        return datetime.fromtimestamp(content / 1000, UTC).replace(tzinfo=None).isoformat()
    return content.isoformat() if isinstance(content, date) else str(content)


def _case(test: dict[str, str], group: str, is_call: bool) -> Case:
    given, expected = test["input"], test["output"]
    if not (isinstance(given, str) and isinstance(expected, str)):
        raise TypeError("the input and the output of a test must be strings")
    if test.get("testtype") == "functional" and not is_call:
        raise TaskError("it has functional tests, but no func_name in its metadata")
    if not is_call:
        return Case(input=Value.of(given), output=Value.of(expected), group=group)
    arguments = [reading.parse_json(line, "an argument of a test") for line in given.split("\n") if line.strip()]
    return Case(input=Value.of(arguments), output=Value.of(reading.parse_json(expected, "an output")), group=group)


def _private_tests(record: dict[str, Any]) -> Any:
    content = record.get("private_test_cases")
    if isinstance(content, str) and content.strip() and not content.lstrip().startswith("["):
        content = _unpacked(content)
    return embedded({"private_test_cases": content}, "private_test_cases", [])


def _unpacked(text: str) -> str:
    """Base64, zlib, then a pickle of one string. The pickle is only parsed, so no global in it can be called."""
    inflater, limit = zlib.decompressobj(), reading.MAX_DOCUMENT_CHARACTERS
    try:
        data = inflater.decompress(base64.b64decode(text), limit + 1)
        if len(data) > limit:
            raise TaskError(f"its private tests hold more than {limit:,} bytes, which is our limit")
        steps = ((step.name, argument) for step, argument, _ in pickletools.genops(data) if step.name not in _FRAMING)
        name, content = next(steps, ("", None))
        if "UNICODE" not in name or next(steps, None):
            raise TaskError("its private tests are a pickle of something other than one string, which we refuse")
    except (ValueError, zlib.error) as error:
        raise TaskError(f"its private tests cannot be decoded ({error})") from error
    return str(content)


def write(path: Path, info: DatasetInfo, tasks: Iterable[Outgoing]) -> Iterator[Task | Skipped]:
    def put(item: Outgoing) -> None:
        record = _record(item.runnable)
        details = record["metadata"] | extras_for(item.task, record, _task)
        file.write(json.dumps({**record, "metadata": json.dumps(details)}) + "\n")

    with path.open("w", encoding="utf-8") as file:
        yield from written(tasks, put)


def _record(task: Task) -> dict[str, Any]:
    if task.kind is Kind.CLASS:
        raise TaskError("LiveCodeBench has no class tasks")
    private = json.dumps(_tests(task, [case for case in task.tests if case.group not in _PUBLIC_GROUPS]))
    return {
        **{theirs: str(task.metadata.get(ours, "")) for theirs, ours in _FACTS.items()},
        **_required_facts(task),
        "question_content": task.prompt,
        "question_id": task.id,
        "public_test_cases": json.dumps(_tests(task, [case for case in task.tests if case.group in _PUBLIC_GROUPS])),
        "private_test_cases": base64.b64encode(zlib.compress(pickle.dumps(private, protocol=4))).decode(),
        "metadata": {} if task.kind is Kind.STDIN else {"func_name": str(task.entry_point).rpartition(".")[2]},
    }


def _required_facts(task: Task) -> dict[str, str]:
    """LiveCodeBench's loader takes only its own platforms and difficulties, and needs a date. The extras keep ours."""
    platform, difficulty = (str(task.metadata.get(name)).lower() for name in ("platform", "difficulty"))
    usual_platform = "atcoder" if task.kind is Kind.STDIN else "leetcode"
    return {
        "platform": platform if platform in _PLATFORMS else usual_platform,
        "difficulty": difficulty if difficulty in _DIFFICULTIES.values() else _DIFFICULTIES.get(difficulty, "medium"),
        "contest_date": datetime.fromisoformat(task.metadata["date"] if task_date(task) else "1970-01-01").isoformat(),
        "starter_code": str(task.metadata.get("starter_code") or _starter_code(task)),
    }


def _starter_code(task: Task) -> str:
    """Without any, LiveCodeBench's prompt asks for a program that reads standard input."""
    if task.kind is Kind.STDIN:
        return ""
    owner, _, name = str(task.entry_point).rpartition(".")
    truths = ((each.code, (each.entry_point or name).rpartition(".")[2]) for each in task.solutions[:1])
    stated = (
        re.search(rf"def {re.escape(own)}\((?:self, *)?([^()]*)\)", code)
        for code, own in [(task.prompt, name), *truths]
    )
    parameters = next((match[1] for match in stated if match), "*arguments")
    return (
        f"class Solution:\n    def {name}(self, {parameters}):\n        "
        if owner
        else f"def {name}({parameters}):\n    "
    )


def _tests(task: Task, cases: list[Case]) -> list[dict[str, str]]:
    if task.kind is Kind.STDIN:
        return [
            {"input": given, "output": expected, "testtype": "stdin"} for given, expected in json_tests(task, cases)
        ]
    return [
        {"input": "\n".join(map(json.dumps, given)), "output": json.dumps(expected), "testtype": "functional"}
        for given, expected in json_tests(task, cases)
    ]
