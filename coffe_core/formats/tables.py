"""Streaming the rows of a Parquet file."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from coffe_core.errors import InputError

MAX_ROW_GROUP_BYTES = 2**34
"""The most that one row group may hold once decompressed."""
_ROWS_AT_ONCE = 8


def is_parquet(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(4) == b"PAR1"
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from error


@contextmanager
def open_parquet(path: Path) -> Iterator[Any]:
    import pyarrow  # type: ignore[import-untyped]
    import pyarrow.parquet  # type: ignore[import-untyped]

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path} is a truncated or damaged Parquet file ({error}). Fetch it again.") from error


def parquet_rows(path: Path, columns: Collection[str] | None = None) -> Iterator[dict[str, Any]]:
    """Columns that the file lacks are left out."""
    with open_parquet(path) as file:
        wanted = [name for name in file.schema_arrow.names if columns is None or name in columns]
        for group in range(file.num_row_groups):
            if file.metadata.row_group(group).total_byte_size > MAX_ROW_GROUP_BYTES:
                raise InputError(f"{path} has a row group of over {MAX_ROW_GROUP_BYTES:,} bytes, which is our limit.")
            for batch in file.iter_batches(_ROWS_AT_ONCE, row_groups=[group], columns=wanted, use_threads=False):
                yield from batch.to_pylist()
