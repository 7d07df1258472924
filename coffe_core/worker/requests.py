"""What the host asks of the supervisor, and the supervisor of a run."""

from __future__ import annotations

from typing import Any, TypedDict


class Fault(Exception):
    """The machine or our own code cannot run the job as asked, whatever the solution."""


class Setup(TypedDict):
    """Sent once, when a sandbox starts. `sandbox.base.Cell` explains the first three."""

    writable: list[str]
    packages: list[str]
    become_user: int | None
    environment: dict[str, str]
    zygote_sources: dict[str, str]


class ZygoteLaunch(TypedDict):
    """As `counters.base.ZygoteLaunch`. Each distinct one has a zygote of its own."""

    meter: dict[str, Any]
    prefix: list[str]
    environment: dict[str, str]


class Request(TypedDict):
    """A `jobs.Job`, with its limits worked out for one process.

    The parts of its frame are the contents of its `files`, and then its inputs.
    """

    launch: ZygoteLaunch
    command: list[str]
    """What to execute in place of `code`."""
    environment: dict[str, str]
    """What the command needs besides the zygote's."""
    is_wrapped: bool
    """Whether the command is a counter, which runs the program."""
    product: str
    """A file that the command makes. It is sent back in place of the standard output."""
    files: list[str]
    """To put into the working folder."""
    arguments: list[str]
    success_status: int
    code: str
    entry_point: str | None
    preamble: str
    prelude: str
    harnesses: dict[str, str]
    random_seed: int
    counted: bool
    as_written: bool
    keep_output: bool
    hashed: bool
    allowance: int
    cpu_seconds: float
    total_cpu_seconds: float
    idle_seconds: float
    wall_seconds: float
    memory_bytes: int
    output_bytes: int
    folder_bytes: int
    processes: int
    recursion: int


class CompiledSolution(TypedDict):
    """A solution as marshalled code."""

    preamble: bytes
    modules: list[tuple[str, list[str]]]
    """To import before the count begins, as `definitions` runs before it."""
    definitions: bytes
    code: bytes
    entry_point: str | None


class Instructions(CompiledSolution):
    """The file `job`, which is all that a run is told. Limits have a fixed size, so that none moves a count."""

    command: list[str]
    environment: dict[str, str]
    is_wrapped: bool
    arguments: list[str]
    prelude: bytes
    harnesses: dict[str, bytes]
    calls: list[bytes | str]
    counted: bool
    keep_output: bool
    hashed: bool
    random_seed: int
    recursion: int
    output_bytes: int
    cpu_seconds: float
    allowance: bytes
    resources: list[tuple[int, bytes]]
