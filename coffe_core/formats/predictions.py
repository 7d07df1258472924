"""Reading a prediction file in any of the formats of `prediction_formats`, which is detected from the content."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from coffe_core.errors import InputError
from coffe_core.formats.matching import Key, Matcher, asks
from coffe_core.formats.prediction_formats import FORMATS, By, FileShape, Format, Record, values
from coffe_core.formats.streams import object_members
from coffe_core.messages import printable, warn
from coffe_core.model.dataset import Dataset, note_other_languages
from coffe_core.model.languages import OTHER_LANGUAGES, Language, language_tagged
from coffe_core.model.tasks import Task, normal_prompt
from coffe_core.storage.reading import MAX_DOCUMENT_CHARACTERS, json_lines, open_text, read_json, well_formed

_KNOWN = (
    f"We read the prediction formats of {', '.join(dict.fromkeys(each.name for each in FORMATS))}. "
    'The simplest has lines such as {"task_id": "HumanEval/0", "completion": "..."}.'
)


@dataclass(frozen=True)
class PredictionEntry:
    """What one record of a file holds."""

    keys: list[Key]
    """The best first."""
    replies: list[str]
    passed: list[bool | None]
    language: str = ""
    """As the record spells it."""


class Predictions:
    """One model's replies. An empty reply stands for a sample that the model failed to give."""

    def __init__(self, name: str, entries: Iterable[PredictionEntry], dataset: Dataset | None = None) -> None:
        self.name = name
        self._entries: dict[Key, list[tuple[int, PredictionEntry]]] = defaultdict(list)
        for number, entry in enumerate(entries):
            self._entries[entry.keys[0]].append((number, entry))
        self._matcher = Matcher(name, self._entries.keys(), dataset)
        self._claimed: set[Key] = set()

    def replies(self, task: Task) -> list[str]:
        """The samples for this task, in the file's order."""
        return [reply for entry in self._entries_of(task) for reply in entry.replies]

    def languages(self, task: Task) -> list[Language | None]:
        """For each of `replies`, the language that its record names."""
        return [language_tagged(entry.language) for entry in self._entries_of(task) for _ in entry.replies]

    def official_verdicts(self, task: Task) -> list[bool | None]:
        """For each of `replies`, whether the benchmark's own grader passed it. None where the file does not say."""
        return [passed for entry in self._entries_of(task) for passed in entry.passed]

    @property
    def matched_any(self) -> bool:
        return bool(self._claimed)

    def unmatched(self) -> list[str]:
        """The ids or prompts that no task has asked for so far."""
        return [str(key) for key in self._entries if key not in self._claimed]

    def _entries_of(self, task: Task) -> list[PredictionEntry]:
        keys = self._matcher.keys_of(task)
        self._claimed.update(keys)
        return [entry for _, entry in sorted(numbered for key in keys for numbered in self._entries[key])]


def read_predictions(
    path: Path, name: str | None = None, *, one_model: bool = False, dataset: Dataset | None = None
) -> Predictions:
    """A malformed record is an error, since leaving out a sample would change the scores.

    Ask for `one_model` to score the file: two models in it would pass for one, with twice the samples. Give the
    `dataset`, as selected, so that positions and inexact ids are matched against all of its tasks.
    """
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a pipe, not a prediction file. Name a file.")
    entries = _in_our_languages(path, _entries(path, one_model))
    if failed := [entry for entry in entries if entry.keys[0].by is By.REQUEST and not entry.replies]:
        warn(f"{len(failed)} requests in {path} failed, such as {failed[0].keys[0]}. They give no samples.")
    if len(failed) == len(entries):
        raise InputError(f"{path} holds no predictions.")
    if dataset and _only_positions_fit(path, entries, dataset):
        entries = [replace(entry, keys=entry.keys[-1:]) for entry in entries]
    return Predictions(name or model_name(path), entries, dataset)


def model_name(path: Path) -> str:
    return printable(Path(path.name.removesuffix(".gz")).stem)


def _in_our_languages(path: Path, entries: Iterable[PredictionEntry]) -> list[PredictionEntry]:
    """A `language` that names no programming language, such as `en`, is about something else."""
    others = {tag.lower(): name for suffix, name in OTHER_LANGUAGES.items() for tag in (name, suffix[1:])}
    kept, left_out = [], Counter[str]()
    for entry in entries:
        if name := others.get(entry.language.lower()):
            left_out[name] += len(entry.replies)
        else:
            kept.append(entry)
    if left_out:
        note_other_languages(left_out, str(path))
    return kept


def _only_positions_fit(path: Path, entries: list[PredictionEntry], dataset: Dataset) -> bool:
    """Whether evalscope's `index` must serve, since its requests word every task in another way."""
    if any([key.by for key in entry.keys] != [By.MESSAGE, By.POSITION] for entry in entries):
        return False
    messages = {entry.keys[0].text for entry in entries}
    prompts = (normal_prompt(task.prompt) for task in chain(dataset.tasks(), dataset.whole.tasks()))
    if any(asks(message, prompt) for prompt in prompts for message in messages):
        return False
    if len(messages) < len({entry.keys[1] for entry in entries}):
        raise InputError(f"{path} asks for one task under several indexes, and has no ids. Give each record a task_id.")
    warn(f"no request in {path} holds the prompt of a task of {dataset.info.name}, so we go by its index.")
    return True


def _entries(path: Path, one_model: bool) -> Iterator[PredictionEntry]:
    first: dict[str, Any] = {}
    for place, shape, record in _records(path):
        # lm-evaluation-harness writes every sample once for each of its filters.
        if "resps" in record and first.setdefault("filter", record.get("filter")) != record.get("filter"):
            continue
        model = record.get("model")
        if one_model and model and isinstance(model, str) and first.setdefault("model", model) != model:
            raise InputError(
                f"{place} is from the model {model}, and earlier records from {first['model']}. "
                "Give each model its own file."
            )
        layout = _format_of(place, shape, record)
        try:
            yield _entry(layout, record)
        except InputError as error:
            raise InputError(f"{place} is not a usable record of {layout.name}: {error}.") from error
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"{place} is not a usable record of {layout.name}: a field is missing or of the wrong type ({error})."
            ) from error


def _records(path: Path) -> Iterator[tuple[str, FileShape, Record]]:
    if _is_json_lines(path):
        yield from (_as_record(place, item) for place, item in json_lines(path))
        return
    document = read_json(path)
    if isinstance(document, list) and all(isinstance(item, list) for item in document):
        for position, item in enumerate(document):
            yield f"{path}, list {position + 1}", FileShape.LIST, {"key": position, "value": item}
    elif isinstance(document, list):
        yield from (_as_record(f"{path}, record {number}", item) for number, item in enumerate(document, start=1))
    elif not isinstance(document, dict) or "task_id" in document or _fitting(FileShape.RECORD, document):
        yield _as_record(str(path), document)
    else:
        # Read again, since a dict keeps only the last of two entries for one prompt.
        members = object_members(path, "eval" if isinstance(document.get("eval"), dict) else None)
        for number, (key, value) in enumerate(members, start=1):
            yield f"{path}, entry {number}", FileShape.MEMBER, {"key": key, "value": value}


def _as_record(place: str, item: Any) -> tuple[str, FileShape, Record]:
    if not isinstance(item, dict):
        raise InputError(f"{place} is in no prediction format that we know. {_KNOWN}")
    return place, FileShape.RECORD, item


def _is_json_lines(path: Path) -> bool:
    with open_text(path) as file:
        lines = (line for line in iter(lambda: file.readline(MAX_DOCUMENT_CHARACTERS), "") if line.strip())
        first, second = next(lines, ""), next(lines, "")
    try:
        return bool(second) and isinstance(json.loads(first), dict)
    except (ValueError, RecursionError):
        return False


def _fitting(shape: FileShape, record: Record) -> list[Format]:
    def fits(mark: Any) -> bool:
        return bool(mark in record or values(record, mark) if isinstance(mark, str) else mark(record))

    return [each for each in FORMATS if each.shape is shape and fits(each.mark)]


def _format_of(place: str, shape: FileShape, record: Record) -> Format:
    if not (fitting := _fitting(shape, record)):
        fields = f": it has the fields {', '.join(record):.200}" if shape is FileShape.RECORD else ""
        raise InputError(f"{place} is in no prediction format that we know{fields}. {_KNOWN}")
    # Of `solution` and `completion`, say, one may be empty.
    return next((each for each in fitting if isinstance(each.mark, str) and record.get(each.mark)), fitting[0])


def _entry(layout: Format, record: Record) -> PredictionEntry:
    replies = values(record, layout.replies)
    if not all(isinstance(reply, str | None) for reply in replies):
        raise InputError("its replies must be text or a list of texts")
    keys = [key for by, field in layout.keys for given in values(record, field) if (key := _key(by, given))]
    if not keys:
        raise InputError(
            f"it names no task in {' or '.join(field for _, field in layout.keys if isinstance(field, str))}"
        )
    passed = values(record, layout.passed) if layout.passed else []
    if len(passed) != len(replies) or not all(isinstance(each, bool) for each in passed):
        passed = [None] * len(replies)
    return PredictionEntry(
        keys, [well_formed(reply or "") for reply in replies], passed, str(record.get("language") or "")
    )


def _key(by: By, given: Any) -> Key | None:
    # pandas writes 11.0 for 11 in a column that has a gap.
    given = int(given) if isinstance(given, float) and given.is_integer() else given
    text = normal_prompt(well_formed(str(given))) if type(given) in (str, int) else ""
    return Key(by, text) if text and (by is not By.POSITION or (text.isdecimal() and len(text) < 10)) else None
