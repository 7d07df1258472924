"""The errors that a user may see. Each carries the exit status of the command that it ends."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager


class CoffeError(Exception):
    """A problem whose message names the place, the cause and the way out."""

    exit_status = 2


class CheckFailed(CoffeError):
    """A check ran to its end and found faults."""

    exit_status = 1


class InputError(CoffeError):
    """A file, a name or an option cannot be used."""

    exit_status = 2


class TaskError(InputError):
    """One task cannot be used. Callers report it and go on with the others."""


class MachineError(CoffeError):
    """The sandbox, a counter, the disk or the network failed us. Never a verdict on a solution."""

    exit_status = 3


@contextmanager
def one_task() -> Iterator[None]:
    """Around the work on a task. A fault of ours that this task brings out must not end the run on all others."""
    try:
        yield
    except (CoffeError, OSError, MemoryError):
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__}: {error!s:.200} in {frame.name}"
        raise TaskError(f"coffe-toolkit failed on it ({cause}). Please report this") from error
