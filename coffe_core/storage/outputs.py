"""The one rule for what a command may replace.

It writes the files that it names, and leaves all others in the folder alone. It replaces one only with `--force`,
and never an input or any part of a release. That is checked before the work, and all is drafted before any is replaced.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, NoReturn, Self

from coffe_core.errors import InputError
from coffe_core.storage.writing import DRAFTS, draft_for, json_text, locked, move_into, nearest_existing

_LEDGER = ".coffe-eval.json"
"""Lists the files that were written into its folder with `repeatable`."""


@dataclass(frozen=True)
class Output:
    """Making one checks it, so make it before the work."""

    folder: Path
    names: Sequence[str]
    """Where there are several, the last marks the output as whole."""
    _: KW_ONLY
    patterns: Sequence[str] = ()
    """Files whose names follow from their content. Earlier ones that are not written again are removed."""
    inputs: Sequence[Path] = ()
    """The files, or whole folders, that the command reads."""
    force: bool = False
    repeatable: bool = False
    """Whether a run may replace the files of an earlier one without `force`."""
    exclusive: bool = False
    """Whether the folder must hold nothing else."""
    way_out: str = "Choose another path, or pass --force to replace it."

    def __post_init__(self) -> None:
        self._check()

    @classmethod
    def file(cls, path: Path, **settings: Any) -> Self:
        path = Path(os.path.abspath(path)) if path.name in ("", "..") else path
        return cls(path.parent, (path.name,), **settings)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Yield an empty folder to write the files in. They take their places on success."""
        with draft_for(self.folder) as draft:
            yield draft
            with locked(nearest_existing(self.folder)):
                self._check()  # Another run may have got there in the meantime.
                if self.repeatable:
                    listed = sorted({*self._listed(), *self.names})
                    (draft / _LEDGER).write_text(json_text({"format_version": 1, "files": listed}))
                stale = [path for path in self._matching() if not (draft / path.relative_to(self.folder)).exists()]
                move_into(self.folder, draft, last=self.names[-1])
                for path in stale:
                    path.unlink()

    def write(self, *texts: str) -> None:
        """A text for each of the names."""
        with self.draft() as draft:
            for name, text in zip(self.names, texts, strict=True):
                (draft / name).write_text(text, encoding="utf-8", newline="")

    def _check(self) -> None:
        self._check_folder()
        inputs = {path.resolve() for path in self.inputs}
        ours = self._listed() if self.repeatable else set()
        for path in [*(self.folder / name for name in self.names), *self._matching()]:
            if not inputs.isdisjoint([path.resolve(), *path.resolve().parents]):
                _refuse(f"{path} is a part of what this command reads. Choose another path.")
            if path.exists() and not path.is_file():
                _refuse(f"{path} is {'a folder' if path.is_dir() else 'not a regular file'}. Choose another path.")
            if os.path.lexists(path) and not (self.force or path.name in ours):
                _refuse(f"{path} exists already. {self.way_out}")

    def _check_folder(self) -> None:
        for folder in {self.folder, *((self.folder / pattern).parent for pattern in self.patterns)}:
            existing = nearest_existing(folder)
            if not existing.is_dir():
                _refuse(f"cannot write into {self.folder}: {existing} is not a folder. Choose another path.")
            if not os.access(existing, os.W_OK | os.X_OK):
                _refuse(f"cannot write into {self.folder}: {existing} is read-only for you. Choose another path.")
            if release := next(filter(_is_release, [folder.resolve(), *folder.resolve().parents]), None):
                _refuse(f"{release} is a release, which is never overwritten or added to. Choose another path.")
        # A new file system has a lost+found.
        others = (path for path in self.folder.glob("*") if not path.match(DRAFTS) and path.name != "lost+found")
        if self.exclusive and any(others):
            _refuse(f"{self.folder} exists already, and is not empty. Choose another path.")

    def _matching(self) -> list[Path]:
        return [path for pattern in self.patterns for path in self.folder.glob(pattern)]

    def _listed(self) -> set[str]:
        try:
            return set(map(str, json.loads((self.folder / _LEDGER).read_bytes())["files"]))
        except (OSError, ValueError, LookupError, TypeError):
            return set()


def _is_release(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / "manifest.json").read_bytes())["dataset"]["version"])
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return False


def _refuse(reason: str) -> NoReturn:
    raise InputError(f"{reason} Nothing was written.")
