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
        sys.meta_path.append(_Folders(files))

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        stem = name.replace(".", "/")
        for origin, is_package in (f"{stem}/__init__.py", True), (f"{stem}.py", False):
            if origin in self._files:
                spec = ModuleSpec(name, self, origin=origin, is_package=is_package)  # type: ignore[arg-type]
                spec.has_location = True
                return spec
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """The usual kind will do."""

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ and module.__spec__.origin
        origin = module.__spec__.origin
        exec(compile(self._files[origin], origin, "exec", dont_inherit=True), vars(module))


class _Folders:
    """As in Python itself, a folder with no `__init__.py` is a package only where no module has its name."""

    def __init__(self, files: dict[str, str]) -> None:
        self._files = files

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        is_a_folder = any(file.startswith(name.replace(".", "/") + "/") for file in self._files)
        return ModuleSpec(name, None, is_package=True) if is_a_folder else None
