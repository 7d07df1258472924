"""Prediction files in other tools' formats, detected from their content, and which task each reply answers."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from coffe_core.errors import InputError
from coffe_core.formats.streams import object_members
from coffe_core.model.tasks import Task, id_from_prompt, normal_prompt
from coffe_core.storage.reading import MAX_DOCUMENT_CHARACTERS, json_lines, open_text, read_json

_ID_FIELDS = ("task_id", "question_id")
_REPLY_FIELDS = ("predict", "output_list", "code_list", "solution", "completion", "samples")
_FORMATS = "COFFE, EvalPlus, LiveCodeBench, ClassEval, evalscope and CodeT"
_EVALSCOPE_QUESTION = re.compile(r"### Question:\n(.*?)\n\n### Format:", re.DOTALL)
_WORD = re.compile(r"\w+|\S")
_IMPORT = re.compile(r"^[ \t]+import \w+$", re.MULTILINE)
_DEFINED = re.compile(r"^def (\w+)\(", re.MULTILINE)


@dataclass(frozen=True)
class Key:
    """How a file names a task."""

    kind: Literal["id", "prompt", "abridged", "message"]
    """`abridged` is a prompt without its examples, as CodeT gives it; `message` is a request that holds the prompt."""
    text: str

    def __str__(self) -> str:
        return self.text if self.kind == "id" else repr(self.text if len(self.text) <= 60 else f"…{self.text[-60:]}")


class Predictions:
    """One model's replies. An empty reply stands for a sample that the model failed to give."""

    def __init__(self, name: str, entries: Iterable[tuple[Key, list[str]]]) -> None:
        self.name = name
        self._replies: dict[Key, list[str]] = defaultdict(list)
        self._shown: dict[Key, str] = {}
        for key, replies in entries:
            plain = Key(key.kind, key.text.strip().casefold() if key.kind == "id" else normal_prompt(key.text))
            self._replies[plain] += replies
            self._shown.setdefault(plain, str(key))
        self._loose = [key for key in self._replies if key.kind in ("abridged", "message")]
        self._claimed: set[Key] = set()
        self._numbered: dict[Key, str] = {}
        self._asked: dict[Key, tuple[str, str]] = {}

    def replies(self, task: Task) -> list[str]:
        """The samples for this task, in the file's order."""
        keys = self._keys_of(task)
        self._claimed.update(keys)
        return [reply for key in keys for reply in self._replies[key]]

    @property
    def matched_any(self) -> bool:
        return bool(self._claimed)

    def unmatched(self) -> list[str]:
        """The ids or prompts that no task has asked for so far."""
        return [shown for key, shown in self._shown.items() if key not in self._claimed]

    def _keys_of(self, task: Task) -> list[Key]:
        prompt, name = normal_prompt(task.prompt), task.id.casefold()
        exact = [Key("id", name), Key("prompt", prompt), Key("abridged", prompt)]
        if found := [key for key in exact if key in self._replies]:
            return found
        # MBPP and APPS number their tasks without our prefix.
        if (short := Key("id", name.rpartition("/")[2])) in self._replies:
            if (other := self._numbered.setdefault(short, task.id)) != task.id:
                raise InputError(f"the id {short} in {self.name} fits both {other} and {task.id}. Write ids in full.")
            return [short]
        if name.startswith("prompt-") and (found := self._by_derived_id(name)):
            return found
        abridged = [key for key in self._loose if key.kind == "abridged" and _abridges(key.text, task)]
        asking = [key for key in self._loose if key.kind == "message" and _asks(key.text, prompt)]
        found = sorted(abridged, key=lambda key: len(key.text))[-1:] + asking
        for key in found:
            other, wording = self._asked.setdefault(key, (task.id, id_from_prompt(prompt)))
            if wording != id_from_prompt(prompt):
                raise InputError(
                    f"the prompt {self._shown[key]} in {self.name} fits both {other} and {task.id}. "
                    "Give each record a task_id."
                )
        return found

    def _by_derived_id(self, name: str) -> list[Key]:
        """A task keeps the id of its first prompt when a patch mends the wording."""
        return [key for key in self._replies if key.kind == "prompt" and id_from_prompt(key.text) == name]


def read_predictions(path: Path, name: str | None = None, *, one_model: bool = False) -> Predictions:
    """A malformed record is an error, since leaving out a sample would change the scores.

    Ask for `one_model` to score the file: two models in it would pass for one, with twice the samples.
    """
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a pipe, not a prediction file. Name a file.")
    entries = list(_entries(path, one_model))
    if not entries:
        raise InputError(f"{path} holds no predictions.")
    return Predictions(name or model_name(path), entries)


def model_name(path: Path) -> str:
    # A file's name need not be UTF-8, but the results must be.
    return Path(path.name.removesuffix(".gz")).stem.encode(errors="backslashreplace").decode()


def _entries(path: Path, one_model: bool) -> Iterator[tuple[Key, list[str]]]:
    if _is_json_lines(path):
        yield from _entries_of(json_lines(path), one_model)
        return
    document = read_json(path)
    if isinstance(document, list):
        records = ((f"{path}, record {number}", record) for number, record in enumerate(document, start=1))
        yield from _entries_of(records, one_model)
    elif _is_a_record(document):
        yield _entry(str(path), document)
    elif isinstance(document, dict):
        # Read again, since a dict keeps only the last of two entries for one prompt.
        for number, (prompt, value) in enumerate(object_members(path), start=1):
            yield Key("prompt", prompt), _coffe_replies(f"{path}, entry {number}", value)
    else:
        raise InputError(f"{path} is in no prediction format that we know. We read those of {_FORMATS}.")


def _entries_of(records: Iterable[tuple[str, Any]], one_model: bool) -> Iterator[tuple[Key, list[str]]]:
    first = None
    for place, record in records:
        yield _entry(place, record)
        model = record.get("model")
        if one_model and model and isinstance(model, str) and (first := first or model) != model:
            raise InputError(
                f"{place} is from the model {model}, and earlier records from {first}. Give each model its own file."
            )


def _is_json_lines(path: Path) -> bool:
    with open_text(path) as file:
        lines = (line for line in iter(lambda: file.readline(MAX_DOCUMENT_CHARACTERS), "") if line.strip())
        first, second = next(lines, ""), next(lines, "")
    try:
        return bool(second) and isinstance(json.loads(first), dict)
    except (ValueError, RecursionError):
        return False


def _is_a_record(document: Any) -> bool:
    return isinstance(document, dict) and any(name in document for name in (*_ID_FIELDS, *_REPLY_FIELDS, "messages"))


def _entry(place: str, record: Any) -> tuple[Key, list[str]]:
    if not isinstance(record, dict):
        raise InputError(f"{place} is not a JSON object. We read the prediction formats of {_FORMATS}.")
    if "model_output" in record:
        return _evalscope_entry(place, record)
    present = [name for name in _REPLY_FIELDS if name in record]
    if not present:
        raise InputError(f"{place} has no prediction: expected one of the fields {', '.join(_REPLY_FIELDS)}.")
    field = next((name for name in present if record[name]), present[0])
    replies = _texts(f"{place}, {field}", record[field])
    if key := _id_of(record):
        return key, replies
    if isinstance(record.get("prompt"), str):
        return Key("abridged" if field == "samples" else "prompt", record["prompt"]), replies
    raise InputError(f"{place} names no task: expected task_id, question_id or prompt.")


def _id_of(record: dict[str, Any]) -> Key | None:
    for name in _ID_FIELDS:
        given = record.get(name)
        # pandas writes 11.0 for 11 in a column that has a gap.
        given = int(given) if isinstance(given, float) and given.is_integer() else given
        if type(given) in (str, int) and str(given).strip():
            return Key("id", str(given))
    return None


def _texts(place: str, value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    if not all(item is None or isinstance(item, str) for item in items):
        raise InputError(f"{place} must be text or a list of texts.")
    # Half a surrogate pair, left where a reply was cut, cannot be stored or run.
    return [(item or "").encode(errors="replace").decode() for item in items]


def _coffe_replies(place: str, value: Any) -> list[str]:
    match value:
        case [replies, (True | False | 0 | 1) as is_valid]:
            return [reply if is_valid else "" for reply in _texts(place, replies)]
        case list() if all(isinstance(item, list) and item[1:] in ([True], [False]) for item in value):
            return _texts(place, [None if code == -1 else code for code, _ in value])
    raise InputError(
        f"{place} is not [replies, is_valid], as in a COFFE prediction file. We read the formats of {_FORMATS}."
    )


def _evalscope_entry(place: str, record: dict[str, Any]) -> tuple[Key, list[str]]:
    try:
        asked = [_content(message["content"]) for message in record["messages"] if message["role"] == "user"][-1]
        output = record["model_output"]
        if isinstance(output, dict):
            output = [_content(choice["message"]["content"]) for choice in output["choices"]] or None
    except (KeyError, TypeError, IndexError, AttributeError) as error:
        raise InputError(
            f"{place} is not an evalscope record: expected a user's message in messages, and choices in model_output."
        ) from error
    return _id_of(record) or Key("message", asked), _texts(f"{place}, model_output", output)


def _content(content: Any) -> str:
    """A message's text. Reasoning comes as a part of another type."""
    if content is None or isinstance(content, str):
        return content or ""
    return "\n".join(part["text"] for part in content if part.get("type", "text") == "text")


def _asks(message: str, prompt: str) -> bool:
    if prompt[:80].partition("\n")[0] not in message:
        return False
    questions = _EVALSCOPE_QUESTION.findall(message)
    if not questions:
        return bool(prompt) and prompt in message
    # A task's prompt may go on with the starter code, which the message has further down.
    question = questions[-1].strip()
    return prompt.startswith(question) and prompt[len(question) :].strip() in message


def _abridges(abridged: str, task: Task) -> bool:
    """Whether it asks for the task's function, and the task's prompt has all its words from there on, in order."""
    if f"def {task.entry_point}(" not in abridged or _DEFINED.findall(abridged)[-1:] != [task.entry_point]:
        return False
    remaining = iter(_WORD.findall(task.prompt))
    # The first HumanEval has an import inside one function, which later versions moved to the top.
    asked = _IMPORT.sub("", abridged[abridged.rindex(f"def {task.entry_point}(") :])
    return all(word in remaining for word in _WORD.findall(asked))
