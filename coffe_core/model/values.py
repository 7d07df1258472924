"""Inputs and outputs of tests. They stay encoded until someone looks inside, which most code never does."""

import hashlib
import re
import reprlib
from collections.abc import Callable, Iterable
from typing import Any, Protocol, Self

from pydantic import GetCoreSchemaHandler
from pydantic_core import core_schema

from coffe_core.errors import TaskError
from coffe_core.worker import codec
from coffe_core.worker.codec import Opaque
from coffe_core.worker.hashing import PREFIX

__all__ = ["BlobStore", "Opaque", "Value"]

_OPAQUE = re.compile(r'\{"object":"((?:[^"\\]|\\.)*)"\}')


class BlobStore(Protocol):
    """Pass one as the pydantic `context` to keep large values out of a record."""

    def store(self, value: "Value") -> str | None:
        """The name under which `value` was put away, or None if it is small enough to stay in place."""

    def fetch(self, name: str) -> "Value": ...


class Value:
    """A Python value in the encoding of `worker/codec.py`. Two are equal when types and content are."""

    __slots__ = ("_digest", "_source")

    def __init__(self, source: str | Callable[[], str], digest: str | None = None) -> None:
        """`source` is the encoded text, or a function that loads it each time it is needed."""
        self._source = source
        self._digest = digest

    @classmethod
    def of(cls, content: Any) -> Self:
        try:
            return cls(codec.encode(content))
        except ValueError as error:
            raise TaskError(str(error)) from error

    @classmethod
    def list_of(cls, items: Iterable["Value"]) -> Self:
        return cls(f"[{','.join(item.encoded for item in items)}]")

    @property
    def encoded(self) -> str:
        """For storing and sending. Questions about the content have methods of their own."""
        return self._source if isinstance(self._source, str) else self._source()

    @property
    def is_in_memory(self) -> bool:
        return isinstance(self._source, str)

    @property
    def size(self) -> int:
        """Characters when stored."""
        return len(self.encoded)

    @property
    def is_text(self) -> bool:
        return self.encoded.startswith('"')

    @property
    def is_list(self) -> bool:
        return self.encoded.startswith("[")

    @property
    def is_plain(self) -> bool:
        """Whether it holds no `Opaque`."""
        return _OPAQUE.search(self.encoded) is None

    @property
    def is_hash(self) -> bool:
        """Whether it only stands for a large output: see `worker/hashing.py`."""
        return self.encoded.startswith(PREFIX)

    def same_as(self, other: "Value") -> bool:
        """Whether both are the very same plain data. Quicker than `==` for values that are compared once."""
        return self.encoded == other.encoded and self.is_plain

    def with_objects_named(self) -> "Value":
        """With a string such as `<re.Match object>` for each `Opaque`."""
        return Value(_OPAQUE.sub(r'"<\1 object>"', self.encoded))

    @property
    def digest(self) -> str:
        if self._digest is None:
            self._digest = hashlib.sha256(self.encoded.encode()).hexdigest()
        return self._digest

    def get(self) -> Any:
        """A new copy of the Python value. Raises ValueError if the text is not an encoded value."""
        return codec.decode(self.encoded)

    def preview(self, width: int = 200) -> str:
        shortener = reprlib.Repr()
        shortener.maxstring = shortener.maxlong = shortener.maxother = width
        shortener.maxlist = shortener.maxtuple = shortener.maxset = shortener.maxdict = max(4, width // 4)
        try:
            text = shortener.repr(self.get())
        except ValueError:
            text = self.encoded
        return text if len(text) <= width else text[: width - 1] + "…"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Value) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"Value({self.preview(60)})"

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        writer = core_schema.plain_serializer_function_ser_schema(_to_record, info_arg=True, when_used="json")
        return core_schema.with_info_plain_validator_function(_from_record, serialization=writer)


def _to_record(value: Value, info: core_schema.SerializationInfo) -> str | dict[str, str]:
    blobs: BlobStore | None = info.context
    name = blobs.store(value) if blobs else None
    return {"blob": name} if name else value.encoded


def _from_record(record: Any, info: core_schema.ValidationInfo) -> Value:
    if isinstance(record, Value):
        return record
    if isinstance(record, str):
        codec.decode(record)
        return Value(record)
    blobs: BlobStore | None = info.context
    if blobs and isinstance(record, dict) and isinstance(record.get("blob"), str):
        return blobs.fetch(record["blob"])
    raise ValueError("expected an encoded value or the name of a blob")
