"""Writing APPS's JSON Lines, as Hugging Face has them."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from coffe_core.errors import TaskError
from coffe_core.formats.apps import task_of
from coffe_core.formats.extras import Outgoing, extras_for
from coffe_core.formats.records import json_tests, standalone_code, written
from coffe_core.messages import warn
from coffe_core.model.dataset import Skipped
from coffe_core.model.info import DatasetInfo
from coffe_core.model.tasks import Case, Kind, Solution, StressCase, Task, Validity

_ID = re.compile(r"APPS/(?:train/|test/)?([0-9]{1,9})")
_FIRST_NEW_NUMBER = 10_000
"""Above those of APPS itself."""


def write(path: Path, info: DatasetInfo, tasks: Iterable[Outgoing]) -> Iterator[Task | Skipped]:
    taken: set[int] = set()
    unchecked: list[StressCase] = []

    def put(item: Outgoing) -> None:
        own = _ID.fullmatch(item.task.id)
        number = int(own[1]) if own and int(own[1]) not in taken else max([_FIRST_NEW_NUMBER - 1, *taken]) + 1
        record = _record(item.runnable, number)
        file.write(json.dumps(record | extras_for(item.task, record, task_of, always=True)) + "\n")
        taken.add(number)
        unchecked.extend(test for test in item.runnable.stress_tests if test.validity is Validity.UNCHECKED)

    with path.open("w", encoding="utf-8") as file:
        yield from written(tasks, put)
    if unchecked:
        warn(
            f"{len(unchecked)} unchecked stress tests are not among the exported tests, since APPS's grader would fail "
            "a sample on them. `stgen generate --model` or `--spec` validates them."
        )


def _record(task: Task, number: int) -> dict[str, Any]:
    """APPS has one kind of test, so stress tests follow the others. An unchecked one may fail nobody, and stays out."""
    if task.kind is Kind.CLASS:
        raise TaskError("APPS has no class tasks")
    checked = (test for test in task.stress_tests if test.validity is not Validity.UNCHECKED)
    stress = [Case(input=test.input, output=test.output) for test in checked if test.input and test.output]
    pairs = list(json_tests(task, [*task.tests, *stress]))
    owner, _, name = (task.entry_point or "").rpartition(".")
    is_method = owner == "Solution"
    tests: dict[str, Any] = {"inputs": [given for given, _ in pairs], "outputs": [result for _, result in pairs]}
    if task.kind is Kind.FUNCTION:
        tests |= {"fn_name": name} | ({} if is_method else {"outputs": [[result] for _, result in pairs]})
    question, starter = _without_starter_code(task, name)
    return {
        "problem_id": number,
        "question": question,
        "solutions": json.dumps([_code(task, solution, name, is_method) for solution in task.solutions]),
        "input_output": json.dumps(tests),
        "difficulty": str(task.metadata.get("difficulty") or ""),
        "url": str(task.metadata.get("url") or ""),
        "starter_code": starter,
    }


def _without_starter_code(task: Task, name: str) -> tuple[str, str]:
    """Our reader puts it at the end of the prompt."""
    starts = list(re.finditer(rf"\n\n?(?=class Solution\b|def {re.escape(name)}\()", task.prompt))
    if task.grader == "apps" and task.kind is Kind.FUNCTION and starts:
        return task.prompt[: starts[-1].start()], task.prompt[starts[-1].start() + 1 :]
    return task.prompt, str(task.metadata.get("starter_code") or "")


def _code(task: Task, solution: Solution, name: str, is_method: bool) -> str:
    """APPS's grader calls `name`, as a method if the code has a class `Solution`."""
    if task.grader == "apps":
        return solution.code
    is_called_as_it_is = task.kind is Kind.STDIN or (is_method and solution.entry_point is None)
    return standalone_code(task, solution, None if is_called_as_it_is else name)
