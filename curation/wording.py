"""Bits of English that several reports share."""

from collections.abc import Collection

_NAMES_SHOWN = 6


def some(names: Collection[str], separator: str = ", ") -> str:
    more = len(names) - _NAMES_SHOWN
    return separator.join(list(names)[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
