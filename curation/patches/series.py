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
from coffe_core.model.tasks import PatchNote, Remark
from coffe_core.storage.reading import read_toml
from coffe_core.storage.records import Record, require_version

FORMAT_VERSION = 1

TextField = Literal[
    "prompt", "preamble", "solutions", "test", "test_classes", "contract", "checker", "recipes", "metadata"
]
Parsed = TypeVar("Parsed", bound=Record)


class Edit(Record):
    old: str = Field(min_length=1)
    new: str
    matches: dict[TextField, int] = Field(min_length=1)
    """How often `old` occurs in each field that is to change."""
    leave: tuple[TextField, ...] = ()
    """Fields that also hold `old`, and stay as they are. Every other field must be free of it."""


class Setting(Record):
    field: str = Field(pattern=r"^(metadata(\.[^.]+)+|time_limit|entry_point|comparison\.(tolerance|any_case))$")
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


class Patch(PatchNote):
    format_version: Literal[1] = 1
    shows: str = ""
    """Words from the audit's evidence, where the task has several defects of this kind."""
    on_trust: str = ""
    """Why no run can show the defect."""
    checker: str | None = None
    edit: tuple[Edit, ...] = ()
    set: tuple[Setting, ...] = ()
    drop: tuple[Drop, ...] = ()
    witness: tuple[Witness, ...] = ()

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.checker or self.edit or self.set or self.drop):
            raise ValueError("it changes nothing: give it an edit, a set, a drop or a checker")
        if not self.reason.strip():
            raise ValueError("it needs a reason")
        return self

    def note(self) -> PatchNote:
        changes = self.model_dump(
            mode="json", include={"task", "checker", "edit", "set", "drop"}, exclude_defaults=True
        )
        checksum = hashlib.sha256(json.dumps(changes, sort_keys=True).encode()).hexdigest()
        return PatchNote(**{**self.model_dump(include={*PatchNote.model_fields}), "sha256": checksum})


class _Quirk(Record):
    tasks: tuple[str, ...]
    kind: str
    reason: str


class _SeriesFile(Record):
    format_version: Literal[1] = 1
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
