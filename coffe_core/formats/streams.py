"""Reading and writing a JSON list or object piece by piece, so that memory does not grow with the file."""

import hashlib
import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn, TextIO

from coffe_core.errors import InputError
from coffe_core.storage import reading

_CHUNK = 1 << 18
_BLANKS = re.compile(r"[ \t\r\n]*")
_decode = json.JSONDecoder().raw_decode


def list_items(path: Path) -> Iterator[Any]:
    with reading.open_text(path) as file:
        scanner = _Scanner(path, file)
        for _ in scanner.entries("[]"):
            yield scanner.value()
        scanner.finish()


def object_members(path: Path, within: str | None = None) -> Iterator[tuple[str, Any]]:
    """The members of the file's object, or those of its member `within`."""
    with reading.open_text(path) as file:
        scanner, found = _Scanner(path, file), within is None
        for key in scanner.keys():  # noqa: SIM118 (not a dict)
            if within is None:
                yield key, scanner.value()
            elif key == within:
                found = True
                yield from ((inner, scanner.value()) for inner in scanner.keys())  # noqa: SIM118
            else:
                scanner.value()
        scanner.finish()
    if not found:
        raise InputError(f"{path} has no member {within}.")


class _Scanner:
    def __init__(self, path: Path, file: TextIO) -> None:
        self._path, self._file, self._text, self._position = path, file, "", 0

    def entries(self, brackets: str) -> Iterator[None]:
        """Yields before each entry, which the caller must then consume."""
        if not self._take(brackets[0]):
            self._fail(f"does not hold a JSON {'list' if brackets == '[]' else 'object'} where we expect one")
        if self._take(brackets[1]):
            return
        while True:
            yield
            if self._take(brackets[1]):
                return
            if not self._take(","):
                self._fail()

    def keys(self) -> Iterator[str]:
        for _ in self.entries("{}"):
            key = self.value()
            if not isinstance(key, str) or not self._take(":"):
                self._fail()
            yield key

    def value(self) -> Any:
        self._next_character()
        while True:
            try:
                value, end = _decode(self._text, self._position)
            except (ValueError, RecursionError):
                if not self._read_more():
                    self._fail()
                continue
            # A number that ends with the buffer, or nearly so, may go on: `1` of `1e+5`.
            if end + 2 < len(self._text) or not self._read_more():
                self._position = end
                return value

    def finish(self) -> None:
        if self._next_character():
            self._fail()

    def _take(self, character: str) -> bool:
        found = self._next_character() == character
        self._position += found
        return found

    def _next_character(self) -> str:
        while True:
            blanks = _BLANKS.match(self._text, self._position)
            self._position = blanks.end() if blanks else self._position
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def _read_more(self) -> bool:
        rest = reading.within_limit(self._text[self._position :], f"a record of {self._path}")
        more = self._file.read(max(_CHUNK, min(len(rest), reading.MAX_DOCUMENT_CHARACTERS + 1 - len(rest))))
        if more:
            self._text, self._position = rest + more, 0
        return bool(more)

    def _fail(self, otherwise: str = "is not valid JSON") -> NoReturn:
        reading.read_json(self._path)  # Raises with the line and the column, which we have not been counting.
        raise InputError(f"{self._path} {otherwise}.")


class Shelf:
    """JSON values by key, kept in a temporary file: for joining files that are keyed alike but ordered otherwise."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._places: dict[bytes, int] = {}

    def put(self, key: str, value: Any) -> None:
        self._places[_short(key)] = self._file.seek(0, 2)
        self._file.write(json.dumps(value).encode() + b"\n")

    def get(self, key: str, default: Any) -> Any:
        if (place := self._places.get(_short(key))) is None:
            return default
        self._file.seek(place)
        return json.loads(self._file.readline())

    def close(self) -> None:
        self._file.close()


def _short(key: str) -> bytes:
    return hashlib.blake2b(json.dumps(key).encode(), digest_size=16).digest()


class EntryWriter:
    def __init__(self, file: TextIO) -> None:
        self._file, self._separator = file, "\n"

    def item(self, value: Any) -> None:
        self._write(json.dumps(value))

    def member(self, key: str, value: Any) -> None:
        self._write(f"{json.dumps(key)}: {json.dumps(value)}")

    def _write(self, text: str) -> None:
        self._file.write(self._separator + text)
        self._separator = ",\n"


@contextmanager
def entries_to(file: TextIO, brackets: str) -> Iterator[EntryWriter]:
    """Write a list (`[]`) or an object (`{}`), one entry a line."""
    file.write(brackets[0])
    yield EntryWriter(file)
    file.write(f"\n{brackets[1]}\n")
