"""Makes inputs with someone else's generator, and checks them in the same process."""

from __future__ import annotations

from contextlib import suppress
from random import Random
from typing import Any

from coffe_core.judging.harnesses.guests import load, objections

_made: list[Any] = []
"""The input that `step` has built. It may be many megabytes, and so stays here to be checked."""


class _Extreme(Random):
    """Often chooses an end of the range, where off-by-one mistakes show. With `share` 1 it always takes the least."""

    share = 0.3

    def _randbelow(self, count: int) -> int:
        if self.share == 1:
            return 0
        if self.random() < self.share:
            return 0 if self.random() < 0.5 else count - 1
        return self.getrandbits(count.bit_length() + 16) % count


def step(action: str, *arguments: Any) -> Any:
    actions: dict[str, Any] = {"build": _build, "take": _made.append, "check": _check, "measure": _measure}
    return actions[action](*arguments)


def _build(generator: dict[str, Any], kind: str, seed: int, size: int, parameters: dict[str, Any]) -> Any:
    """`kind` is a recipe's."""
    if kind == "expression":
        made = eval(generator["source"].strip(), load({"source": ""}))
    elif kind == "script":
        made = eval("generate_input", load(generator))()
    else:
        made = eval("generate", load(generator))(Random(seed), size, **parameters)
    _made.append([*made] if isinstance(made, tuple) else made)
    return _made[-1]


def _check(validator: dict[str, Any], is_stdin: bool) -> str | None:
    return objections(validator, [_input(is_stdin)])[0]


def _measure(specification: dict[str, Any], is_stdin: bool) -> list[Any]:
    from coffe_core.inputs.harnesses.expressions import Invalid
    from coffe_core.inputs.harnesses.reach import reach
    from coffe_core.inputs.harnesses.tree import from_repr

    try:
        return reach(from_repr(specification["tree"]), _input(is_stdin))
    except (Invalid, TypeError, ValueError, OverflowError):
        return []


def _input(is_stdin: bool) -> Any:
    made = _made[-1]
    # Some of COFFE's scripts return the text in a list, as its test files hold it.
    return made[0] if is_stdin and isinstance(made, list) and len(made) == 1 else made


def constants(generator: dict[str, Any]) -> list[Any]:
    """Whether it has `generate`, and what it says of itself."""
    scope = load(generator)
    return [callable(scope.get("generate")), *(_plain(scope.get(name)) for name in ("NAME", "MAX_SIZE", "PARAMETERS"))]


def _plain(declared: Any) -> Any:
    if isinstance(declared, dict):
        return {key: _plain(each) for key, each in declared.items()}
    if isinstance(declared, range):
        return {"low": declared[0], "high": declared[-1]} if declared.step == 1 else list(declared[:1000])
    return list(declared) if isinstance(declared, tuple) else declared


def draw(generator: dict[str, Any], seed: int, requests: list[Any], longest: int) -> list[Any]:
    """Each request is `(name, arguments, keywords, times)`. What fails or is too long is left out.

    `CASES` is a list of inputs. `least` and `extreme` call `small` with random numbers that favour the ends of ranges.
    """
    scope = load(generator)
    made: list[Any] = []
    for name, arguments, keywords, times in requests:
        rng = _Extreme(seed) if name in ("least", "extreme") else Random(f"{seed} {len(made)}")
        if name == "least":
            rng.share = 1  # type: ignore[attr-defined]
        function, failures = scope.get("small" if isinstance(rng, _Extreme) else name), 0
        for done in range(times):
            try:
                given = function if name == "CASES" else function(rng, *arguments, **keywords)  # type: ignore[misc]
                made += given if name in ("CASES", "nearly_valid") else [given]  # type: ignore[arg-type]
            except MemoryError:
                raise
            except Exception:
                failures += 1
                if failures > 5 + done // 2:
                    break
    found = {}
    for given in made:
        with suppress(ValueError):
            found[repr(given)] = [*given] if isinstance(given, tuple) else given
    return [given for shown, given in found.items() if given is not None and len(shown) <= longest]
