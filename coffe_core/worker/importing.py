"""Lets a run import the harnesses that came with its job."""

from __future__ import annotations

import builtins
import marshal
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class HarnessImporter:
    def __init__(self, compiled: dict[str, bytes]) -> None:
        self.compiled = compiled

    def install(self) -> None:
        sys.modules["coffe_core"].__path__ = []
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_package = any(other.startswith(f"{name}.") for other in self.compiled)
        if name not in self.compiled and not is_package:
            return None
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in self.compiled:
            vars(module)["__builtins__"] = builtins  # Not the worker's own copy, since it passes them on to solutions.
            exec(marshal.loads(self.compiled[module.__name__]), vars(module))
