"""Messages between the host and the supervisor: a JSON header, then raw parts whose sizes it lists."""

from __future__ import annotations

import json
from typing import Any, Callable, Sequence, Sized

# Reads `{module name: source}` from standard input, and runs `main` in the last module.
# The modules get a copy of the built-in names, which a solution's changes to those do not reach.
LOADER = """
import sys
sys.path.remove("")
import builtins, json
names = dict(vars(builtins))
sys.modules["coffe_core"] = sys.modules["coffe_core.worker"] = package = type(sys)("coffe_core.worker")
for name, source in json.loads(sys.stdin.buffer.read(int(sys.stdin.buffer.readline()))).items():
    module = sys.modules[name] = type(sys)(name)
    module.__builtins__ = names
    setattr(package, name.rpartition(".")[2], module)
    exec(compile(source, name, "exec"), module.__dict__)
module.main()
"""


def loader_input(sources: dict[str, str]) -> bytes:
    body = json.dumps(sources).encode()
    return b"%d\n%s" % (len(body), body)


def heading(header: object, parts: Sequence[Sized]) -> bytes:
    """What goes before the parts."""
    head = json.dumps([header, list(map(len, parts))]).encode()
    return len(head).to_bytes(4, "big") + head


def pack(header: object, parts: Sequence[bytes] = ()) -> bytes:
    return b"".join([heading(header, parts), *parts])


def receive(read: Callable[[int], bytes]) -> tuple[Any, list[bytes]]:
    """Read one message. `read(n)` gives n bytes unless the stream has ended, which raises EOFError."""

    def exactly(*sizes: int) -> list[bytes]:
        parts = list(map(read, sizes))
        if tuple(map(len, parts)) != sizes:
            raise EOFError
        return parts

    (length,) = exactly(4)
    (head,) = exactly(int.from_bytes(length, "big"))
    header, sizes = json.loads(head)
    return header, exactly(*sizes)
