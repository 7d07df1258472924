"""Asks a generator for many inputs. Its source runs in this module, so ours is one function with an unlikely name."""

from __future__ import annotations

from typing import Any


def coffe_toolkit_draw(seed: int, requests: list[Any], longest: int) -> list[Any]:
    """Each request is `(function, arguments, keywords, times)`. What fails or is too long is left out."""
    from random import Random

    rng, scope = Random(seed), globals()
    made: list[Any] = []
    for name, arguments, keywords, times in requests:
        failures = 0
        for done in range(times):
            try:
                made += scope[name] if name == "CASES" else [scope[name](rng, *arguments, **keywords)]
            except Exception:
                failures += 1
                if failures > 5 + done // 2:
                    break
    found = {repr(given): [*given] if isinstance(given, tuple) else given for given in made if given is not None}
    return [given for shown, given in found.items() if len(shown) <= longest]
