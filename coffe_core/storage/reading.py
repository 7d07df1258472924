"""Reading text and JSON as people really save them, with errors that name the place."""

import gzip
import hashlib
import io
import json
import math
import os
import sys
import tomllib
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from coffe_core.errors import InputError

MAX_DOCUMENT_CHARACTERS = 2**30
"""The most that one JSON document, line or blob may hold once decompressed."""
MAX_FILE_BYTES = 2**36
MAX_EXPANSION = 200
"""A gzip file may grow by this factor, or to twice the size of one document if that is more."""
MAX_DIGITS = 1_000_000


# APPS holds integers beyond the interpreter's default limit of 4,300 digits. Reading one takes quadratic time.
sys.set_int_max_str_digits(MAX_DIGITS)


class _BoundedGzip(gzip.GzipFile):
    limit = 0

    def read1(self, size: int = -1) -> bytes:
        return self._counted(super().read1(size))

    def read(self, size: int | None = -1) -> bytes:
        return self._counted(super().read(self.limit + 1 if size is None or size < 0 else size))

    def _counted(self, data: bytes) -> bytes:
        self.limit -= len(data)
        if self.limit < 0:
            raise InputError(
                f"{self.name} expands more than {MAX_EXPANSION}-fold, which is our limit. Unpack it first."
            )
        return data


@contextmanager
def open_text(path: Path, errors: str = "strict") -> Iterator[TextIO]:
    """Open a text file, gzipped or not, in UTF-8 or the encoding that its byte-order mark gives."""
    try:
        with path.open("rb") as file:
            size = _size_within_limit(file, path)
            binary: Any = file
            if file.peek(2).startswith(b"\x1f\x8b"):
                binary = _BoundedGzip(fileobj=file)
                binary.limit = max(MAX_EXPANSION * size, 2 * MAX_DOCUMENT_CHARACTERS)
            yield io.TextIOWrapper(binary, encoding=json.detect_encoding(binary.peek(4)[:4]), errors=errors)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a truncated or damaged gzip file ({error}). Fetch it again.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text ({error}). Save it as UTF-8.") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from error


def read_text(path: Path, errors: str = "strict") -> str:
    with open_text(path, errors) as file:
        return within_limit(file.read(MAX_DOCUMENT_CHARACTERS + 1), str(path))


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), str(path))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(read_text(path))
        if _longest_integer(document) > MAX_DIGITS * math.log2(10):  # Only decimal ones are checked in parsing.
            raise ValueError
        return document
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    except ValueError as error:
        raise InputError(f"{path} holds an integer of more than {MAX_DIGITS:,} digits, which is our limit.") from error
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply to read.") from error


def _longest_integer(content: Any) -> int:
    """In bits."""
    if isinstance(content, dict | list):
        return max(map(_longest_integer, content.values() if isinstance(content, dict) else content), default=0)
    return content.bit_length() if isinstance(content, int) else 0


def parse_json(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if not text.strip():
            raise InputError(f"{place} is empty.") from error
        ends_early = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        where = f"line {error.lineno}, column {error.colno}" if "\n" in text.rstrip() else f"column {error.colno}"
        advice = " It ends early, so it may be truncated." if ends_early else ""
        raise InputError(f"{place} is not valid JSON: {error.msg.removesuffix(' at')} at {where}.{advice}") from error
    except ValueError as error:
        raise InputError(f"{place} holds an integer of more than {MAX_DIGITS:,} digits, which is our limit.") from error
    except RecursionError as error:
        raise InputError(f"{place} is nested too deeply to read.") from error


def json_lines(path: Path, skip: Callable[[InputError], None] | None = None) -> Iterator[tuple[str, Any]]:
    """Stream `(place, record)` from JSON Lines.

    A malformed line goes to `skip` if that is given. A malformed last line with no line end is always an
    error: the file was cut, and an unknown number of records is missing.
    """
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_DOCUMENT_CHARACTERS + 1), ""), start=1):
            place = f"{path}, line {number}"
            if not within_limit(line, place).strip():
                continue
            try:
                # Joining files with `cat` leaves a byte-order mark at the start of later lines.
                record = parse_json(line.removeprefix("\ufeff"), place)
            except InputError as error:
                if skip is None or not line.endswith("\n"):
                    raise
                skip(error)
            else:
                yield place, record


def visible(folder: Path, pattern: str) -> list[Path]:
    """In the order of their names, and without the hidden files that editors and macOS leave beside them."""
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))


def file_sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            _size_within_limit(file, path)
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from error


def within_limit(text: str, place: str) -> str:
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise InputError(f"{place} holds more than {MAX_DOCUMENT_CHARACTERS:,} characters, which is our limit.")
    return text


def _size_within_limit(file: BinaryIO, path: Path) -> int:
    if (size := os.fstat(file.fileno()).st_size) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes, which is our limit. Split it.")
    return size


def well_formed(text: str) -> str:
    """With `?` for half a surrogate pair, which JSON can hold and UTF-8 cannot. A reply that was cut may end in one."""
    return text.encode(errors="replace").decode()
