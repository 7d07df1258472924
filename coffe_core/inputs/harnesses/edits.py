"""Small changes to an input. They know nothing of its rules: the caller validates each, and tries again."""

from __future__ import annotations

from random import Random
from typing import Any, Iterator, Sequence

from coffe_core.inputs.harnesses.reader import INTEGER


def changed_text(rng: Random, text: str, constants: Sequence[Any]) -> str:
    """Blank lines stay where they are."""
    whole = text.splitlines()
    lines = [line for line in whole if line]
    at = rng.choices(range(len(lines)), [len(line) + 1 for line in lines])[0]
    if len(lines) > 2 and rng.random() < 0.25:
        lines = _rearranged(rng, lines, at)
    else:
        tokens = [
            int(token) if INTEGER.fullmatch(token) and rng.random() < 0.9 else token for token in lines[at].split()
        ]
        others = [int(token) for token in rng.choice(lines).split()[:50] if INTEGER.fullmatch(token)]
        lines[at] = " ".join(map(str, changed(rng, tokens, [*constants, *others[: len(constants) + 3]])))
    for blank in (at for at, line in enumerate(whole) if not line):
        lines.insert(blank, "")
    return "\n".join(lines) + "\n"


def changed_arguments(rng: Random, arguments: Sequence[Any], constants: Sequence[Any]) -> list[Any]:
    at = rng.randrange(len(arguments))
    numbers = [value for value in arguments if type(value) is int]
    return [*arguments[:at], changed(rng, arguments[at], [*constants, *numbers]), *arguments[at + 1 :]]


def changed(rng: Random, value: Any, constants: Sequence[Any]) -> Any:
    if isinstance(value, bool):
        return not value
    if isinstance(value, (int, float)):
        numbers = [constant for constant in constants if type(constant) is int] or [0]
        near = rng.choice((value, value, value * 2, value // 2, -value, rng.choice(numbers), rng.choice(numbers)))
        return type(value)(near + rng.choice((-1, 0, 1)))
    if isinstance(value, str):
        return _changed_string(rng, value, [constant for constant in constants if isinstance(constant, str)])
    if isinstance(value, dict) and value:
        key = rng.choice(list(value))
        return {**value, key: changed(rng, value[key], constants)}
    if not isinstance(value, (list, tuple, set)) or not value:
        return value
    items, at = list(value), rng.randrange(len(value))
    if len(items) > 1 and rng.random() < 0.5:
        return type(value)(_rearranged(rng, items, at))
    items[at] = changed(rng, items[at], [*constants, *rng.choices(items, k=2)])
    return type(value)(items)


def _changed_string(rng: Random, text: str, constants: Sequence[str]) -> str:
    at = rng.randrange(len(text) or 1)
    if len(text) > 1 and rng.random() < 0.5:
        return "".join(_rearranged(rng, list(text), at))
    neighbour = chr(max(33, ord(text[at : at + 1] or "a") + rng.choice((-1, 1))))
    piece = rng.choice([neighbour, *rng.choices(constants or [neighbour], k=2)]) * rng.choice((1, 1, 1, 2, 8))
    if rng.random() < 0.15:
        return rng.choice((piece, text[:at] + piece + text[at:]))
    return (text[:at] + piece + text[at + len(piece) :])[: len(text) or None]


def _rearranged(rng: Random, items: list[Any], at: int) -> list[Any]:
    """A stretch from `at` is swapped, copied, filled, reversed or sorted; or the list grows or shrinks by one."""
    items, other = list(items), rng.randrange(len(items))
    end = min(len(items), at + 2 ** rng.randint(1, len(items).bit_length()))
    stretch, move = items[at:end], rng.randrange(8)
    if move < 2:
        items[at], items[other] = items[other], items[at]
    elif move == 2:
        items[at] = items[other]
    elif move == 3:
        items[at:end] = [items[other]] * len(stretch)
    elif move == 4:
        items[at:end] = stretch[::-1]
    elif move == 5 and len(set(map(type, stretch))) == 1 and isinstance(stretch[0], (int, float, str)):
        items[at:end] = sorted(stretch, reverse=rng.random() < 0.5)
    elif move == 6:
        items[at:end] = (items[other:] + items)[: len(stretch)]
    else:
        items[at : at + 1] = rng.choice(([], [items[at], items[other]]))
    return items


def malformed(given: Any) -> Iterator[Any]:
    """The input with one change to the layout of its text, or to the type of an argument."""
    if isinstance(given, str):
        lines = given.splitlines()
        variants = [lines[:-1], [*lines, *lines[-1:]]]
        for at in sorted({0, len(lines) - 1}):
            first, _, rest = lines[at].partition(" ")
            for line in (f"{lines[at]} {first}", f"x {rest}".strip(), f"{first}.5 {rest}".strip()):
                variants.append([*lines[:at], line, *lines[at + 1 :]])
        yield from ("".join(line + "\n" for line in variant) for variant in variants)
        return
    for at, argument in enumerate(given):
        changes: list[Any] = [None, 7 if isinstance(argument, str) else "seven"]
        if isinstance(argument, (list, tuple)) and argument:
            changes.append(type(argument)([*argument[:-1], None]))
        yield from ([*given[:at], change, *given[at + 1 :]] for change in changes)
