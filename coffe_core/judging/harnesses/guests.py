"""Loads someone else's validator or generator, and asks a validator about inputs."""

from __future__ import annotations

import importlib
import marshal
import sys
from types import ModuleType
from typing import Any

_GRANTED = ("collections", "itertools", "json", "math", "random", "re", "string", "sys")
"""COFFE's recipes use these without importing them."""


def load(program: dict[str, Any]) -> dict[str, Any]:
    """The names that an `InputProgram` defines."""
    if "tree" in program:
        return _derived(program)
    module = sys.modules["guest"] = ModuleType("guest")  # Dataclasses look their module up.
    vars(module).update({name: importlib.import_module(name) for name in _GRANTED})
    # Under the name of a solution's file, so that an error is reported with its line.
    exec(compile(program["source"], "solution.py", "exec", dont_inherit=True), vars(module))
    return vars(module)


def _derived(program: dict[str, Any]) -> dict[str, Any]:
    from coffe_core.inputs.harnesses.promises import contract_of, is_kept
    from coffe_core.inputs.harnesses.tree import from_repr

    spec = from_repr(program["tree"])
    if "max_size" not in program:
        return {"contract": contract_of(spec)}
    from coffe_core.inputs.harnesses.source import InputSource

    source = InputSource(spec, program["max_size"], program["has_limits"], is_kept)
    return {name: getattr(source, name) for name in ("generate", "edit", "small", "nearly_valid")}


def objections(validator: dict[str, Any], inputs: list[Any]) -> list[str | None]:
    """For each input, the validator's complaint, or None."""
    contract = eval("contract", load(validator))
    may_change_it = "source" in validator
    return [
        _objection(contract, marshal.loads(marshal.dumps(given, 2)) if may_change_it else given) for given in inputs
    ]


def _objection(contract: Any, given: Any) -> str | None:
    try:
        verdict = contract(given) if isinstance(given, str) else contract(*given)
    except (MemoryError, RecursionError):
        raise  # That says nothing about the input.
    except Exception as error:
        frame = error.__traceback__
        while frame and frame.tb_next:
            frame = frame.tb_next
        cause = str(error) or f"line {frame.tb_lineno if frame else 0} of the contract"
        kind = type(error).__name__
        return (cause if kind == "Invalid" else f"{kind}: {cause}")[:300]
    return "the contract returned False" if verdict is False else None
