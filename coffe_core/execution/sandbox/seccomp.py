"""System calls that no solution needs, and that reach past a run's limits or outlive it. For bubblewrap."""

import errno
import platform
import struct

_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
# Numbers on x86-64 and on AArch64.
_CLONE = (56, 220)
_DENIED = {
    # A user namespace would give the run capabilities, and with them mounts of its own.
    "unshare": (272, 97),
    "setns": (308, 268),
    "clone3": (435, 435),  # A filter cannot see its flags. The C library falls back on `clone`.
    # Memory that no limit of ours counts.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "msgget": (68, 186),
    # State that the next run would find.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "mq_open": (240, 180),
    # Large parts of the kernel.
    "bpf": (321, 280),
    "io_uring_setup": (425, 425),
    "userfaultfd": (323, 282),
    "syslog": (103, 116),
}
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000 | errno.ENOSYS
_X32_CALLS = 0x40000000
_CLONE_NEWUSER = 0x10000000


def denying_program() -> bytes:
    """A classic BPF program, or nothing on an architecture whose numbers we do not have."""
    if platform.machine() not in _ARCHITECTURES:
        return b""
    column, architecture = _ARCHITECTURES[platform.machine()]
    fail = _step(_RETURN, _FAIL)
    steps = [_step(_LOAD, _ARCHITECTURE), _step(_IF_EQUAL, architecture, skip_if_true=1), fail]
    steps += [_step(_LOAD, _NUMBER), _step(_IF_AT_LEAST, _X32_CALLS, skip_if_false=1), fail]
    for numbers in _DENIED.values():
        steps += [_step(_IF_EQUAL, numbers[column], skip_if_false=1), fail]
    steps += [_step(_IF_EQUAL, _CLONE[column], skip_if_false=3), _step(_LOAD, _FIRST_ARGUMENT)]
    steps += [_step(_IF_ANY_BIT, _CLONE_NEWUSER, skip_if_false=1), fail]
    return b"".join([*steps, _step(_RETURN, _ALLOW)])


def _step(operation: int, operand: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, operand)
