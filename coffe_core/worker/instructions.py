"""What a run is told. Compiling and decoding are done here, natively, so that a counted run only loads the results."""

from __future__ import annotations

import marshal
import resource
import struct
from contextlib import suppress
from functools import lru_cache

from coffe_core.worker import compiling, processes
from coffe_core.worker.codec import MARSHAL_VERSION, decode
from coffe_core.worker.requests import CompiledSolution, Fault, Instructions, Request

_SMALL_BYTES = 1 << 20
_BYTEARRAY = b'{"bytearray":'
"""`marshal` would make bytes of it."""


def instructions(request: Request, program: CompiledSolution, inputs: list[bytes], address_space: int) -> bytes:
    """`address_space` is what the zygote has in use already."""
    told: Instructions = {
        **program,
        "command": request["command"],
        "environment": request["environment"],
        "is_wrapped": request["is_wrapped"],
        "arguments": request["arguments"],
        "prelude": compiling.own_code(request["prelude"], "prelude"),
        "harnesses": {name: compiling.own_code(source, name) for name, source in request["harnesses"].items()},
        "calls": _calls(inputs) if request["entry_point"] else [],
        "counted": request["counted"],
        "keep_output": request["keep_output"],
        "hashed": request["hashed"],
        "random_seed": request["random_seed"],
        "recursion": request["recursion"],
        "output_bytes": request["output_bytes"],
        "cpu_seconds": float(request["cpu_seconds"]),
        "allowance": struct.pack("Q", min(request["allowance"], 1 << 62)),
        "resources": _resources(request, address_space),
    }
    return marshal.dumps(dict(told), MARSHAL_VERSION)


def standard_input(encoded: bytes) -> bytes:
    """With Unix line ends, as a judge would give it. Many sources kept their tests as Windows saved them."""
    text: str = decode(encoded.decode())
    return text.replace("\r\n", "\n").encode(errors="replace")


def _calls(inputs: list[bytes]) -> list[bytes | str]:
    """Small inputs are decoded together, since starting the decoder takes longer than reading one of them."""
    if len(inputs) > 1 and sum(map(len, inputs)) <= _SMALL_BYTES and _BYTEARRAY not in b"".join(inputs):
        with suppress(ValueError):
            if len(values := decode(f"[{b','.join(inputs).decode()}]")) == len(inputs):
                return [marshal.dumps(value, MARSHAL_VERSION) for value in values]
    return [_arguments(text) for text in inputs]


@lru_cache(maxsize=6)
def _arguments(text: bytes) -> bytes | str:
    try:
        return text.decode() if _BYTEARRAY in text else marshal.dumps(decode(text.decode()), MARSHAL_VERSION)
    except ValueError:  # It holds an `Opaque`, as the output that a checker is asked about may.
        return text.decode()


def _resources(request: Request, address_space: int) -> list[tuple[int, bytes]]:
    memory, seconds = address_space + request["memory_bytes"], int(request["total_cpu_seconds"]) + 2
    resources = [
        ("RLIMIT_AS", memory, memory),
        ("RLIMIT_FSIZE", request["output_bytes"] + 1, request["output_bytes"] + 1),
        ("RLIMIT_CPU", seconds, seconds + 1),
        ("RLIMIT_CORE", 0, 0),
    ]
    if processes.owns_namespace():  # On the bare host the limit would count all of the user's processes.
        resources.append(("RLIMIT_NPROC", request["processes"] + 8, request["processes"] + 8))
    for name, _, wanted in resources:
        if 0 <= resource.getrlimit(getattr(resource, name))[1] < wanted:
            raise Fault(f"a run needs {name} of {wanted}, which is more than this shell allows. See `ulimit -Ha`.")
    return [(getattr(resource, name), struct.pack("LL", soft, hard)) for name, soft, hard in resources]
