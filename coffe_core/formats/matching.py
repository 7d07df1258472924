"""Which of a file's names for tasks mean a given task. Where a name could mean two, the file is refused."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from coffe_core.errors import InputError
from coffe_core.formats.prediction_formats import By
from coffe_core.messages import warn
from coffe_core.model.dataset import Dataset
from coffe_core.model.tasks import Task, id_from_prompt, normal_prompt

_EVALSCOPE_QUESTION = re.compile(r"### Question:\n(.*?)\n\n### Format:", re.DOTALL)
_TACO_QUESTION = re.compile(r"QUESTION:\n(.*)\nUse (?:Standard Input|Call-Based) format", re.DOTALL)
_SAMPLE_NUMBER = re.compile(r"[-_#:|/]{1,2}(?:sample[-_]?)?\d{1,6}\Z")
_NUMBERED = re.compile(r"(.*[/_])(\d{1,9})")
_WORD = re.compile(r"\w+|\S")
_IMPORT = re.compile(r"^[ \t]+import \w+$", re.MULTILINE)
_DEFINED = re.compile(r"^def (\w+)\(", re.MULTILINE)


@dataclass(frozen=True)
class Key:
    """How a file names a task. The text is as `normal_prompt` gives it."""

    by: By
    text: str

    def __str__(self) -> str:
        if self.by in (By.ID, By.REQUEST):
            return self.text
        if self.by is By.POSITION:
            return f"position {self.text}"
        return repr(self.text if len(self.text) <= 60 else f"…{self.text[-60:]}")


class Matcher:
    """Without `dataset`, only the tasks that it is asked about can show that a name is ambiguous."""

    def __init__(self, file: str, keys: Collection[Key], dataset: Dataset | None) -> None:
        self._file, self._keys, self._dataset = file, keys, dataset
        self._spellings: defaultdict[str, list[Key]] = defaultdict(list)
        for key in (key for key in keys if key.by in (By.ID, By.REQUEST)):
            for spelling in {key.text.casefold(), _without_sample_number(key).casefold()}:
                self._spellings[spelling].append(key)
        self._derived = {id_from_prompt(key.text): key for key in keys if key.by is By.PROMPT}
        self._loose = [key for key in keys if key.by in (By.ABRIDGED, By.MESSAGE)]
        length = 1 + max((int(key.text) for key in keys if key.by is By.POSITION), default=-1)
        self._positions = _positions(file, length, dataset) if length else {}
        self._owners: dict[Key, tuple[str, str]] = {}

    def keys_of(self, task: Task) -> list[Key]:
        prompt = normal_prompt(task.prompt)
        exact = [Key(By.PROMPT, prompt), Key(By.ABRIDGED, prompt), Key(By.POSITION, str(self._positions.get(task.id)))]
        found = [*self._by_id(task, task.id), *(key for key in exact if key in self._keys)]
        found = found or self._by_number(task)
        # A task keeps the id of its first prompt when a patch corrects the wording.
        return found or ([self._derived[task.id]] if task.id in self._derived else self._by_wording(task, prompt))

    def _by_number(self, task: Task) -> list[Key]:
        """MBPP and APPS number their tasks without our prefix."""
        number, dataset = task.id.rpartition("/")[2], self._dataset
        keys = self._spellings.get(number.casefold())
        if not (keys and dataset and dataset.splits):
            return self._by_id(task, number)
        if len(dataset.splits) == 1:
            return keys
        if not dataset.named:
            raise InputError(f"the id {keys[0]} in {self._file} does not say its split. {_name_a_split(dataset)}")
        for key in keys:
            self._claim(key, task.id, task.id, _name_a_split(dataset))
        return keys

    def _by_id(self, task: Task, name: str) -> list[Key]:
        return [
            key
            for key in self._spellings.get(name.casefold(), ())
            if key.text == task.id or self._loosely_means(key, task, name)
        ]

    def _loosely_means(self, key: Key, task: Task, name: str) -> bool:
        for exact in (key.text, _without_sample_number(key)):
            if exact in self._ids_by_spelling.get(exact.casefold(), ()):
                return exact == task.id
        # Tasks that the user named settle what a number means.
        rivals = (
            []
            if self._dataset and self._dataset.named and name != task.id
            else self._ids_by_spelling.get(name.casefold(), [])
        )
        for other in [*rivals, task.id]:
            self._claim(key, other, other, "Write ids in full, and in the dataset's letter case.")
        return True

    @cached_property
    def _ids_by_spelling(self) -> dict[str, list[str]]:
        """Of the whole dataset: what a name means must not depend on `--limit`."""
        found = defaultdict(list)
        for name in filter(None, self._dataset.all_ids if self._dataset else ()):
            for spelling in {name.casefold(), name.rpartition("/")[2].casefold()}:
                found[spelling].append(name)
        return found

    def _by_wording(self, task: Task, prompt: str) -> list[Key]:
        abridged = [key for key in self._loose if key.by is By.ABRIDGED and _abridges(key.text, task)]
        asking = [key for key in self._loose if key.by is By.MESSAGE and asks(key.text, prompt)]
        found = sorted(abridged, key=lambda key: len(key.text))[-1:] + asking
        for key in found:
            self._claim(key, task.id, id_from_prompt(prompt), "Give each record a task_id.")
        return found

    def _claim(self, key: Key, task_id: str, identity: str, advice: str) -> None:
        """Tasks with the same `identity` may share a key."""
        owner, known = self._owners.setdefault(key, (task_id, identity))
        if known != identity:
            raise InputError(f"{key} in {self._file} fits both {owner} and {task_id}. {advice}")


def _without_sample_number(key: Key) -> str:
    return _SAMPLE_NUMBER.sub("", key.text) if key.by is By.REQUEST else key.text


def _name_a_split(dataset: Dataset) -> str:
    return f"Name the dataset {' or '.join(dataset.splits)} in place of {dataset.info.name}."


def _positions(file: str, length: int, dataset: Dataset | None) -> dict[str | None, int]:
    """Each task's place in a list that follows the whole dataset, or its start, whichever tasks are selected."""
    if dataset is None or len(dataset.splits) > 1:
        advice = _name_a_split(dataset) if dataset else "Give it with its dataset."
        raise InputError(f"{file} names its tasks only by their order. {advice}")
    order, numbers = dataset.all_ids, _numbers(dataset.all_ids)
    # Harnesses go by the tasks' numbers, whatever order this copy has.
    if numbers and len(numbers) == len(order):
        order = sorted(numbers, key=numbers.__getitem__)
    places = {name: place for place, name in enumerate(order)}
    has_gaps = bool(dataset.whole.info.left_out)
    if length != len(order) and has_gaps:
        places = numbers if 0 in numbers.values() else {}
    elif length > len(order):
        places = {}
    selected = (task.id for task in dataset.tasks()) if length != len(order) else ()
    if beyond := next((name for name in selected if places.get(name, length) >= length), None):
        advice = (
            f"If it is for the first tasks, pass --limit {length}. Otherwise" if places else "Check the dataset, or"
        )
        raise InputError(
            f"{file} names {length} tasks only by their order, and {dataset.info.name} has {len(order)}, "
            f"so we cannot tell which entry is for {beyond}. {advice} give each record a task_id."
        )
    if length != len(order):
        warn(f"{file} has no ids, so its {length} entries are taken for the first tasks, from {next(iter(places))} on.")
    return places


def _numbers(ids: list[str | None]) -> dict[str | None, int]:
    """Empty unless all ids are one prefix and a number."""
    matches = [_NUMBERED.fullmatch(name) for name in ids if name]
    if len({match and match[1] for match in matches}) > 1:
        return {}
    return {match[0]: int(match[2]) for match in matches if match}


def asks(message: str, prompt: str) -> bool:
    if prompt[:80].partition("\n")[0] not in message:
        return False
    if taco := _TACO_QUESTION.match(message):
        return "".join(taco[1].split()) == "".join(prompt.split())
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
