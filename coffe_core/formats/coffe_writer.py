"""Writing COFFE's folder layout."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from coffe_core.errors import TaskError
from coffe_core.formats.coffe import EXTRAS_FILE, RENAMED, task_of
from coffe_core.formats.coffe_stress import stress_entry
from coffe_core.formats.extras import Outgoing, extras_for
from coffe_core.formats.records import json_tests, standalone_code, written
from coffe_core.formats.streams import entries_to
from coffe_core.model.dataset import Skipped
from coffe_core.model.info import DatasetInfo
from coffe_core.model.tasks import Kind, Solution, Task

_FILES = {"best": "best_solutions.json", "tests": "testcases.json", "stress": "stressful_testcases.json"}
NAMES = ("data.json", "prompts.json", "solutions.json", EXTRAS_FILE, *reversed(_FILES.values()))


def write(folder: Path, info: DatasetInfo, tasks: Iterable[Outgoing]) -> Iterator[Task | Skipped]:
    is_stdin: dict[str, bool] = {}
    with ExitStack() as stack, (folder / "solutions.json").open("w") as solutions:

        def start(name: str, brackets: str) -> Any:
            return stack.enter_context(entries_to(stack.enter_context((folder / name).open("w")), brackets))

        keyed = {part: start(name, "{}") for part, name in _FILES.items()}
        rows, prompts, extras = start("data.json", "[]"), start("prompts.json", "[]"), start(EXTRAS_FILE, "{}")

        def put(item: Outgoing) -> None:
            prompt = item.task.prompt
            if prompt in is_stdin:
                raise TaskError("COFFE keys tasks by prompt, and an earlier task has the same one")
            record = _record(item.runnable)
            extras.member(prompt, extras_for(item.task, record, task_of))
            for part, writer in keyed.items():
                writer.member(prompt, record[part])
            rows.item(record["row"])
            prompts.item(prompt)
            is_stdin[prompt] = item.task.kind is Kind.STDIN

        solutions.write('{"prompt2groundtruth": ')
        with entries_to(solutions, "{}") as keyed["pool"]:
            yield from written(tasks, put)
        solutions.write(f', "prompt2io": {json.dumps(is_stdin)}}}\n')


def _record(task: Task) -> dict[str, Any]:
    if task.kind is Kind.CLASS:
        raise TaskError("COFFE has no class tasks")
    if not task.solutions:
        raise TaskError("COFFE needs a ground truth, and it has none")
    pool = [[_code(task, solution), task.kind is Kind.STDIN] for solution in task.solutions]
    row = {"task_id": task.id, "final_prompt": task.prompt, "entry_point": task.entry_point}
    return {
        "prompt": task.prompt,
        "row": row | ({"dataset": task.metadata["source"]} if "source" in task.metadata else {}),
        "best": pool[task.reference.solution if task.reference else 0],
        "pool": pool,
        "tests": [
            {"input": [given] if task.kind is Kind.STDIN else given, "output": [expected]}
            for given, expected in json_tests(task, task.tests)
        ],
        "stress": [stress_entry(task.kind, test) for test in task.stress_tests],
    }


def _code(task: Task, solution: Solution) -> str:
    if task.kind is Kind.STDIN:
        return standalone_code(task, solution, None)
    if (solution.entry_point or task.entry_point) != RENAMED:
        # A helper of that name would be replaced by the entry point.
        taken = re.search(rf"^(?:def |class )?{RENAMED}\b", solution.code, re.MULTILINE)
        solution = solution.replace(code=re.sub(rf"\b{RENAMED}\b", f"{RENAMED}_", solution.code)) if taken else solution
    return standalone_code(task, solution, RENAMED)
