"""The file of findings that `curate audit --json` and stgen write, and that `curate new-patch` starts from."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from coffe_core.model.tasks import Case, Recipe, Solution, StressCase, Task
from coffe_core.model.values import Value
from coffe_core.storage.reading import read_json
from coffe_core.storage.records import Record, require_version
from coffe_core.storage.writing import json_text

FINDINGS = "findings.json"
"""Its name in a folder that stgen has written."""
FORMAT_VERSION = 1
SEVERAL_ANSWERS = "several_answers"
COMPARISON = "comparison"
OF_A_SUITE = ("disputed_generator", "repeats_samples", "one_answer", "short_of_limits", "unexposed")
"""The kinds of stgen's findings that hold only for the stress tests as it left them."""
WRONG_GROUND_TRUTH = "wrong_ground_truth"

Part = Literal["task", "test", "test_class", "stress_test", "ground_truth", "slow_solution", "wrong_solution"]


class Drop(Record):
    what: Part
    which: str = ""
    """A test class's name; for the other parts of a task, the mark that an audit prints."""
    matches: int = Field(default=1, ge=1)
    keep_first: bool = False
    """For a repeated part: drop only the repeats."""

    @model_validator(mode="after")
    def _says_which(self) -> Self:
        if bool(self.which) == (self.what == "task"):
            raise ValueError("`which` is needed for every part of a task, and not for the task itself")
        return self


class Witness(Record):
    """A test of a checker, in the patch's own words: text for a stdin task, plain values for a function."""

    input: Any
    expected: Any
    accepted: tuple[Any, ...] = ()
    rejected: tuple[Any, ...] = ()
    encoded: bool = False
    """Whether each is given as a dataset stores it. TOML has no None, tuple or set."""

    @classmethod
    def of(cls, given: Value, expected: Value, accepted: Iterable[Value], rejected: Iterable[Value]) -> Self:
        groups = [[given], [expected], list(accepted), list(rejected)]
        encoded = not all(value.is_text for group in groups for value in group)
        texts = [tuple(value.encoded if encoded else value.get() for value in group) for group in groups]
        return cls(input=texts[0][0], expected=texts[1][0], accepted=texts[2], rejected=texts[3], encoded=encoded)

    @model_validator(mode="after")
    def _can_be_decoded(self) -> Self:
        for content in (self.input, self.expected, *self.accepted, *self.rejected) if self.encoded else ():
            self.value(content).get()
        return self

    def value(self, content: Any) -> Value:
        return Value(str(content)) if self.encoded else Value.of(content)


class FindingRow(Record):
    model_config = Record.model_config | {"extra": "ignore"}

    task_id: str
    kind: str
    evidence: str
    command: str = ""
    """It reproduces the finding."""
    known: bool = False
    """Whether the dataset lists it as a quirk."""
    drop: tuple[Drop, ...] = ()
    """The parts of the task that are at fault, where a patch could do without them."""
    recipe: Recipe | None = None
    """It builds the input on which a ground truth is wrong, which need not be among the task's tests."""
    checker: str | None = None
    """Proposed for a task with several right answers."""
    comparison: dict[str, bool | float] = {}
    """Proposed values for fields of the task's comparison."""
    credit: str = ""
    """Who proposed the checker or the comparison."""
    witness: tuple[Witness, ...] = ()

    def stored(self) -> dict[str, Any]:
        always = {"task_id": "", "kind": "", "evidence": "", "command": "", "known": False, "drop": []}
        return always | self.model_dump(mode="json", exclude_defaults=True) | {"format_version": FORMAT_VERSION}


def findings_text(rows: Iterable[FindingRow]) -> str:
    return json_text([row.stored() for row in rows])


def read_findings(path: Path) -> list[FindingRow]:
    document = read_json(path)
    rows = document if isinstance(document, list) else [document]
    for row in rows:
        require_version(row, FORMAT_VERSION, path)
    return [FindingRow.checked(row, f"{path} is not from `curate audit --json` or from stgen") for row in rows]


def wrong_ground_truth(task: Task, solution: Solution, evidence: str, recipe: Recipe | None = None) -> FindingRow:
    drop = (ground_truth_drop(task, solution),)
    return FindingRow(task_id=task.id, kind=WRONG_GROUND_TRUTH, evidence=evidence, drop=drop, recipe=recipe)


def ground_truth_drop(task: Task, solution: Solution) -> Drop:
    copies = sum(other.all_code == solution.all_code for other in task.solutions)
    return Drop(what="ground_truth", which=mark(solution), matches=copies)


def mark(part: Case | StressCase | Solution) -> str:
    """Names a part by its content, without quoting it, and so that dropping another does not rename it."""
    if isinstance(part, Solution):
        content = part.all_code
    elif isinstance(part, Case):
        content = part.input.digest + (part.output.digest if part.output else "")
    elif part.recipe is not None:
        content = part.recipe.model_dump_json(exclude_defaults=True, exclude={"origin"})
    else:
        content = part.input.digest if part.input else ""
    return hashlib.sha256(content.encode()).hexdigest()[:12]
