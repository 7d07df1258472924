"""Describing a failing test to a person."""

from itertools import zip_longest

from coffe_core.model.compare import same_structure
from coffe_core.model.tasks import Case, Kind, Task
from coffe_core.model.tokens import same_tokens
from coffe_core.model.values import Value
from coffe_eval.results.rows import Failure

_WIDTH = 400


def describe_failure(task: Task, index: int, case: Case, actual: Value | None, error: str) -> Failure:
    shown = [_shown(task, value) for value in (case.input, case.output, actual)]
    if case.output and actual and max(case.output.size, actual.size) > _WIDTH // 4:
        error = error or _first_difference(task, case.output, actual)
    return Failure(test=index, group=case.group, input=shown[0], expected=shown[1], actual=shown[2], error=error)


def _shown(task: Task, value: Value | None) -> str:
    if value is None:
        return ""
    if value == Value.of(""):
        return "(empty)" if task.kind is Kind.STDIN else "''"
    text = value.get() if task.kind is Kind.STDIN else value.preview(_WIDTH)
    return _storable(text if len(text) <= _WIDTH else text[: _WIDTH - 1] + "…")


def _first_difference(task: Task, expected: Value, actual: Value) -> str:
    """Shortened outputs may look the same."""
    try:
        wanted, given = expected.get(), actual.get()
    except ValueError:
        return ""
    if task.kind is Kind.STDIN:
        for number, (one, other) in enumerate(zip_longest(wanted.split(), given.split(), fillvalue=""), start=1):
            if not same_tokens(one, other, task.comparison):
                return f"token {number} is {other[:60]!r}, not {one[:60]!r}"
        return "its spaces or line ends differ"
    if isinstance(wanted, list | tuple | str) and isinstance(given, list | tuple | str):
        for index, (one, other) in enumerate(zip(wanted, given, strict=False)):
            if not same_structure(one, other, task.comparison):
                return _storable(f"item {index} is {Value.of(other).preview(60)}, not {Value.of(one).preview(60)}")
        return f"its length is {len(given)}, not {len(wanted)}" if len(given) != len(wanted) else ""
    return ""


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
