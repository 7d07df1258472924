"""The prediction files of other tools: one row for each, which says where it keeps the replies and the task."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from coffe_core.errors import InputError
from coffe_core.model.completions import FailureKind, Reply, sort_batch_row


class FileShape(Enum):
    """What a file holds many of. The last two come to a format as `{"key": ..., "value": ...}`."""

    RECORD = auto()
    """An object, on a line or in a list."""
    MEMBER = auto()
    """A member of the file's one object, or of its `eval`."""
    LIST = auto()
    """A list in a list. Its key is its position."""


class By(Enum):
    """How a file names a task."""

    ID = auto()
    REQUEST = auto()
    """An id, which may end in the sample's number."""
    PROMPT = auto()
    ABRIDGED = auto()
    """The prompt without its examples."""
    MESSAGE = auto()
    """A request that holds the prompt."""
    POSITION = auto()


Record = dict[str, Any]
Field = str | Callable[[Record], list[Any]]
"""A path such as `doc.task_id`, in which `*` is each item of a list, or a function that gives the same."""


@dataclass(frozen=True)
class Format:
    name: str
    shape: FileShape
    mark: str | Callable[[Record], object]
    """The field by which its records are known, or a test."""
    replies: Field
    keys: tuple[tuple[By, Field], ...]
    """The best first."""
    passed: Field | None = None
    """The verdicts of the benchmark's own grader."""


def values(record: Record, field: Field) -> list[Any]:
    """What the record has there. A list at the end of a path stands for its items."""
    if not isinstance(field, str):
        return field(record)
    found: list[Any] = [record]
    for step in (*field.split("."), "*"):
        if step == "*":
            found = [item for each in found for item in (each if isinstance(each, list) else [each])]
        else:
            found = [each[step] for each in found if isinstance(each, dict) and step in each]
    return found


def _is_coffes(record: Record) -> bool:
    match record["value"]:
        case [_, True | False | 0 | 1]:
            return True
    return False


def _coffe_replies(record: Record) -> list[Any]:
    replies, is_valid = record["value"]
    return [reply if is_valid else "" for reply in (replies if isinstance(replies, list) else [replies])]


def _is_coffes_solutions(record: Record) -> bool:
    pairs = record["value"]
    is_id = not pairs and _has_an_id(record)
    return (
        isinstance(pairs, list)
        and not is_id
        and all(isinstance(pair, list) and pair[1:] in ([True], [False]) for pair in pairs)
    )


def _coffe_solutions(record: Record) -> list[Any]:
    return [None if code == -1 else code for code, _ in record["value"]]


def _has_an_id(record: Record) -> bool:
    return re.fullmatch(r"\S*\d", record["key"]) is not None


def _evalplus_verdicts(record: Record) -> list[Any]:
    """There is no `plus_status` after `--base-only`."""
    return [each.get("base_status") == "pass" and each.get("plus_status") in ("pass", None) for each in record["value"]]


def _evalscope_replies(record: Record) -> list[Any]:
    output = record["model_output"]
    if not isinstance(output, dict):
        return values(record, "model_output")
    return [_text(choice["message"]["content"]) for choice in output["choices"]] or [None]


def _last_question(record: Record) -> list[Any]:
    return [_text(message["content"]) for message in record.get("messages") or () if message["role"] == "user"][-1:]


def _text(content: Any) -> Any:
    """Reasoning comes as a part of another type."""
    if not isinstance(content, list):
        return content
    return "\n".join(part["text"] for part in content if part.get("type", "text") == "text")


def _taco_question(record: Record) -> list[Any]:
    """TACO's `task_id` only counts the tasks that were asked, which may be those of one difficulty."""
    return [prompt for prompt in values(record, "prompt") if prompt.lstrip().startswith("QUESTION:\n")]


def _batch_replies(record: Record) -> list[Any]:
    """A request that failed gives no sample. One that the model left without an answer gives an empty one."""

    def each_choice() -> Iterator[Any]:
        for choice in values(record, "response.body.choices"):
            body = {**record["response"]["body"], "choices": [{"message": {"content": choice.get("text")}, **choice}]}
            result = sort_batch_row({**record, "response": {**record["response"], "body": body}})
            if isinstance(result, Reply):
                yield result.text
            elif result.fault is FailureKind.REFUSED:
                yield None

    if values(record, "response.body.output"):
        raise InputError("it is from the Responses API. We read batches of chat completions and completions")
    return list(each_choice())


_ID = (By.ID, "task_id"), (By.ID, "question_id")
_ID_OR_PROMPT = (*_ID, (By.PROMPT, "prompt"))
_KEY = ((By.ID, "key"),)
_IN_DOC = (By.ID, "doc.task_id"), (By.ID, "doc.question_id"), (By.ID, "doc.problem_id")
_EVALSCOPE = (
    *_ID,
    (By.ID, "metadata.task_id"),
    (By.ID, "metadata.question_id"),
    (By.MESSAGE, _last_question),
    (By.POSITION, "index"),
)

FORMATS = (
    Format("evalscope", FileShape.RECORD, "model_output", _evalscope_replies, _EVALSCOPE),
    Format("ClassEval", FileShape.RECORD, "predict", "predict", _ID_OR_PROMPT),
    Format("LiveCodeBench", FileShape.RECORD, "output_list", "output_list", _ID_OR_PROMPT, "graded_list"),
    Format("LiveCodeBench", FileShape.RECORD, "code_list", "code_list", _ID_OR_PROMPT, "graded_list"),
    Format("EvalPlus", FileShape.RECORD, "solution", "solution", _ID_OR_PROMPT, "passed"),
    Format("HumanEval", FileShape.RECORD, "completion", "completion", _ID_OR_PROMPT, "passed"),
    Format("CodeT", FileShape.RECORD, "samples", "samples", (*_ID, (By.ABRIDGED, "prompt"))),
    Format("lm-evaluation-harness", FileShape.RECORD, "resps", "resps.*", _IN_DOC),
    Format("TACO", FileShape.RECORD, "output", "output", ((By.MESSAGE, _taco_question), *_ID_OR_PROMPT)),
    Format("OpenAI batch output", FileShape.RECORD, "response", _batch_replies, ((By.REQUEST, "custom_id"),)),
    Format("COFFE", FileShape.MEMBER, _is_coffes, _coffe_replies, ((By.PROMPT, "key"),)),
    Format("COFFE", FileShape.MEMBER, _is_coffes_solutions, _coffe_solutions, ((By.PROMPT, "key"),)),
    Format("EvalPlus results", FileShape.MEMBER, "value.*.solution", "value.*.solution", _KEY, _evalplus_verdicts),
    Format(
        "EvalPerf results",
        FileShape.MEMBER,
        "value.results.*.solution",
        "value.results.*.solution",
        _KEY,
        "value.results.*.pass",
    ),
    Format("APPS's all_codes.json, ENAMEL", FileShape.MEMBER, _has_an_id, "value", _KEY),
    Format("bigcode-evaluation-harness (a list of lists)", FileShape.LIST, "key", "value", ((By.POSITION, "key"),)),
)
