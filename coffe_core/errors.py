"""The errors that a user may see. Each carries the exit status of the command that it ends."""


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
