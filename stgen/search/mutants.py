"""Nearly valid inputs, to find out whether a contract rejects anything, for a task with no specification."""

from collections.abc import Iterator
from typing import Any


def mutants(given: Any) -> Iterator[Any]:
    """Each has one change that few tasks would allow: to the layout of a text, or to the type of an argument."""
    yield from _text_mutants(given) if isinstance(given, str) else _argument_mutants(given)


def _text_mutants(text: str) -> Iterator[str]:
    lines = [line for line in text.splitlines() if line.strip()]
    if not lines:
        return

    def joined(changed: list[str]) -> str:
        return "".join(line + "\n" for line in changed)

    yield joined(lines[:-1])
    yield joined([*lines, lines[-1]])
    for at in dict.fromkeys((0, len(lines) - 1)):
        first, _, rest = lines[at].strip().partition(" ")
        changes = [f"{lines[at]} {first}"]
        if first.isdecimal():
            changes += [f"{wrong} {rest}".strip() for wrong in ("x", f"{first}.5", f"-{10**20}")]
        yield from (joined([*lines[:at], change, *lines[at + 1 :]]) for change in changes)


def _argument_mutants(arguments: list[Any]) -> Iterator[list[Any]]:
    for at, argument in enumerate(arguments):
        changes: list[Any] = [None, 7 if isinstance(argument, str) else "seven"]
        if isinstance(argument, list | tuple) and argument:
            changes.append(type(argument)([*argument[:-1], None]))
        elif isinstance(argument, int | float):
            changes.append([argument])
        yield from ([*arguments[:at], change, *arguments[at + 1 :]] for change in changes)
