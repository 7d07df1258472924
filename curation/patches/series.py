"""What a patch file holds, and reading a folder of them."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, model_validator

from coffe_core.errors import InputError
from coffe_core.formats.findings import Drop, Witness
from coffe_core.formats.patching import SERIES_FILE, patch_files
from coffe_core.model.info import PatchNote, Remark
from coffe_core.model.languages import Language
from coffe_core.model.tasks import Recipe
from coffe_core.storage.reading import read_toml
from coffe_core.storage.records import Record, require_version
from curation.parts import TextField

FORMAT_VERSION = 3
"""Version 2 has additions, and reaches generators, specifications and known slow and wrong solutions.

Version 3 can set every field of a comparison.
"""

_CHANGES = ("edit", "set", "checker", "specification", "drop", "add")
_SINCE_VERSION_2 = {
    *("generators", "specification"),
    *("slow_solutions", "slow_solution", "wrong_solutions", "wrong_solution"),
}
_COMPARISON_SINCE_VERSION_3 = (
    *("absolute_tolerance", "relative_tolerance", "only_rounding", "reals"),
    *("ignore_case", "keep_spaces", "interactive"),
)
SETTABLE = ("tolerance", "any_case", *_COMPARISON_SINCE_VERSION_3)
"""The fields of a comparison that a patch can set."""
Parsed = TypeVar("Parsed", bound=Record)


class Edit(Record):
    old: str = Field(min_length=1)
    new: str
    matches: dict[TextField, int] = Field(min_length=1)
    """How often `old` occurs in each field that is to change."""
    leave: tuple[TextField, ...] = ()
    """Fields that also hold `old`, and stay as they are. Every other field must be free of it."""


class Setting(Record):
    field: str = Field(pattern=rf"^(metadata(\.[^.]+)+|time_limit|entry_point|comparison\.({'|'.join(SETTABLE)}))$")
    was: Any = None
    """If given, the value that the field must have now."""
    value: Any = None
    copy_of_class: str | None = None
    """In place of `value`: the source of this test class, so that the patch need not quote it."""

    @model_validator(mode="after")
    def _has_one_value(self) -> Self:
        if (self.value is None) == (self.copy_of_class is None):
            raise ValueError("give either value or copy_of_class")
        return self


class Addition(Record):
    what: Literal["test", "stress_test", "ground_truth", "slow_solution", "wrong_solution", "generator"]
    code: str | None = None
    label: str = ""
    """A solution's label, or a generator's name."""
    entry_point: str | None = None
    language: Language | None = None
    """By default, C++ if the code looks so, and else Python."""
    input: str | None = None
    output: str | None = None
    """As in a problem file: text for a stdin task, Python literals for a function."""
    group: str = ""
    recipe: Recipe | None = None

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        allowed = {
            "test": {"input", "output", "group"},
            "stress_test": {"input", "output", "recipe"},
            "generator": {"code", "label"},
        }.get(self.what, {"code", "label", "entry_point", "language"})
        if strays := sorted(self.model_dump(exclude_defaults=True).keys() - {"what", *allowed}):
            raise ValueError(f"a {self.what} has no {strays[0]}, only {', '.join(sorted(allowed))}")
        if self.code is None and self.input is None and self.recipe is None:
            raise ValueError(f"a {self.what} needs its {'code' if 'code' in allowed else 'input'}")
        if self.what == "generator" and not self.label:
            raise ValueError("a generator needs a label, by which recipes name it")
        return self


class Patch(PatchNote):
    format_version: Literal[1, 2, 3] = 1
    shows: str = ""
    """Words from the audit's evidence, where the task has several defects of this kind."""
    on_trust: str = ""
    """Why no run can show the defect."""
    checker: str | None = None
    specification: str | None = None
    edit: tuple[Edit, ...] = ()
    set: tuple[Setting, ...] = ()
    drop: tuple[Drop, ...] = ()
    add: tuple[Addition, ...] = ()
    witness: tuple[Witness, ...] = ()

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not any(getattr(self, name) for name in _CHANGES):
            raise ValueError(f"it changes nothing: give it one of {', '.join(_CHANGES)}")
        if not self.reason.strip():
            raise ValueError("it needs a reason")
        return self

    def note(self) -> PatchNote:
        changes = self.model_dump(mode="json", include={"task", *_CHANGES}, exclude_defaults=True)
        checksum = hashlib.sha256(json.dumps(changes, sort_keys=True).encode()).hexdigest()
        return PatchNote(**{**self.model_dump(include={*PatchNote.model_fields}), "sha256": checksum})

    def with_least_version(self) -> Self:
        """So that an older toolkit reads all that it can, and asks for an upgrade otherwise."""
        if any(each.field.removeprefix("comparison.") in _COMPARISON_SINCE_VERSION_3 for each in self.set):
            return self.replace(format_version=3)
        named = {name for edit in self.edit for name in (*edit.matches, *edit.leave)} | {d.what for d in self.drop}
        is_new = self.add or self.specification or named & _SINCE_VERSION_2 or any(w.encoded for w in self.witness)
        return self.replace(format_version=2 if is_new else 1)


class _Quirk(Record):
    tasks: tuple[str, ...]
    kind: str
    reason: str


class _SeriesFile(Record):
    format_version: Literal[1, 2, 3] = 1
    partial: bool = False
    quirk: tuple[_Quirk, ...] = ()


@dataclass(frozen=True)
class Series:
    patches: tuple[tuple[Path, Patch], ...] = ()
    quirks: tuple[Remark, ...] = ()
    partial: bool = False
    """Whether it serves several datasets or releases, so that one of them may lack a patch's task."""


def read_series(folder: Path, up_to: int | None = None) -> Series:
    """`up_to` is the last version wanted."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of patches.")
    has_settings = (folder / SERIES_FILE).exists()
    settings = _read(folder / SERIES_FILE, _SeriesFile) if has_settings else _SeriesFile()
    patches = [(path, _read(path, Patch)) for path in patch_files(folder)]
    if not patches and not has_settings:
        raise InputError(f"{folder} holds no patch (*.toml). `curate new-patch` starts one.")
    seen: dict[str, Path] = {}
    version = 1
    for path, patch in patches:
        if seen.setdefault(patch.id, path) != path:
            raise InputError(f"{path} has the same id as {seen[patch.id]}. Give it another.")
        if patch.version < version:
            raise InputError(f"{path} has version {patch.version}, but comes after a patch of version {version}.")
        version = patch.version
    return Series(
        patches=tuple(item for item in patches if up_to is None or item[1].version <= up_to),
        quirks=tuple(Remark(task=task, kind=q.kind, reason=q.reason) for q in settings.quirk for task in q.tasks),
        partial=settings.partial,
    )


def _read(path: Path, model: type[Parsed]) -> Parsed:
    document = read_toml(path)
    require_version(document, FORMAT_VERSION, path)
    return model.checked(document, f"{path} is not valid")
