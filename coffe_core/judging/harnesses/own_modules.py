"""The further files of a Python solution, as modules that it can import.

They come from memory. A counted run cannot look in its folder, whose inode number and age would move the count.
"""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


class OwnModules:
    def __init__(self, files: dict[str, str]) -> None:
        """`files` has the text at each path."""
        self._files = files
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        stem = name.replace(".", "/")
        is_package = any(file.startswith(f"{stem}/") for file in self._files)
        if not (is_package or f"{stem}.py" in self._files):
            return None
        origin = f"{stem}/__init__.py" if is_package else f"{stem}.py"
        return ModuleSpec(name, self, origin=origin, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """The usual kind will do."""

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ and module.__spec__.origin
        origin = module.__spec__.origin
        exec(compile(self._files.get(origin, ""), origin, "exec", dont_inherit=True), vars(module))
