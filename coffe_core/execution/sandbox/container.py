"""The Docker sandbox: a long-lived container for each worker, with the interpreter and the counter of our image."""

import json
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import docker
from docker.utils.socket import STDOUT, SocketError, frames_iter

from coffe_core.errors import InputError, MachineError
from coffe_core.execution.counters.base import Counter
from coffe_core.execution.counters.hardware import HardwareCounter
from coffe_core.execution.counters.valgrind import Valgrind
from coffe_core.execution.jobs import Limits
from coffe_core.execution.sandbox import compilers, docker_image
from coffe_core.execution.sandbox.base import (
    ENVIRONMENT,
    FOLDER_BYTES,
    PACKAGES,
    TOOLS,
    WRITABLE,
    Cell,
    Sandbox,
    describe,
    lease_user,
)
from coffe_core.execution.sandbox.docker_image import engine_errors
from coffe_core.execution.sandbox.interpreter import PROBE, Packages
from coffe_core.storage.cache import Cache
from coffe_core.worker.frames import LOADER

LABEL = "coffe-toolkit.sandbox"
# A second line behind the worker's own limits, with room for the supervisor, the zygotes and the folders.
_SPARE_MEMORY_BYTES = 4 << 30
_PROCESSES = 256
_ABANDONED_AFTER_SECONDS = 60
_IMAGE_PROBE = f"""{PROBE}
facts["versions"] = sorted(name for each in facts["site_packages"] for name in os.listdir(each) if name[-5:] == "-info")
facts["tools"] = os.listdir({TOOLS!r}) if os.path.isdir({TOOLS!r}) else []
clients = [os.path.join({TOOLS!r}, tool, "icount_client.so") for tool in sorted(facts["tools"])]
facts["image"] = digest([facts["loader_cache"]], clients)
print(json.dumps(facts))
"""


class Docker(Sandbox):
    name = "docker"

    def __init__(self, python: str | None = None, memory_bytes: int = Limits().memory_bytes) -> None:
        """`python` is a program in the image."""
        self._python = python or "python3"
        self._memory_bytes = memory_bytes + _SPARE_MEMORY_BYTES
        self._engine = docker_image.connect()
        self._image = docker_image.image_id(self._engine)
        self._mounts: dict[str, Path] = {}
        self._security = ["no-new-privileges"]
        self.packages: tuple[Packages, ...] | None = None
        """Folders of this machine that take the place of the image's packages."""
        self._remove_abandoned()

    def adapt(self, counter: Counter) -> Counter:
        if isinstance(counter, Valgrind):
            return Valgrind(shipped=docker_image.current_tool(self._facts["tools"]))
        if isinstance(counter, HardwareCounter):
            self._security.append(f"seccomp={docker_image.perf_profile()}")
        if counter.files:
            self._mounts[f"{TOOLS}/{counter.files.name}"] = counter.files
        return counter

    @property
    def version(self) -> tuple[int, ...]:
        return tuple(self._facts["version"])

    def start(self, visible: Sequence[str] = ()) -> Cell:
        own = {f"{PACKAGES}/{index}": packages.folder for index, packages in enumerate(self.packages or ())}
        channel = self._launch([self._facts["executable"], "-S", "-c", LOADER], self._mounts | own)
        return Cell(channel, (*WRITABLE, "/dev/mqueue"), tuple(own or self._facts["site_packages"]), TOOLS)

    def fingerprint(self) -> dict[str, str]:
        own = [name for packages in self.packages or () for name in packages.versions()]
        return describe(
            f"{self.name} {self._facts['image']}",
            self._facts["build"],
            own if self.packages else self._facts["versions"],
        )

    def compiler(self, name: str) -> compilers.Compiler:
        found = self._answer(Path(compilers.__file__).read_text(encoding="utf-8"), name)
        if found is None:
            raise MachineError(f"the image {docker_image.image_name()} lacks {name}. {docker_image.BUILD_IT}")
        return compilers.Compiler(found["program"], found["path"], found["identity"])

    @cached_property
    def _facts(self) -> dict[str, Any]:
        return dict(self._answer(_IMAGE_PROBE))

    def _answer(self, *script: str) -> Any:
        """What a script with its arguments prints as JSON. An image never changes, so it is asked once."""
        with closing(Cache("images")) as cache:
            key = json.dumps([self._image, self._python, *script])
            if (answer := cache.get(key)) is None:
                cache.put(key, answer := self._probe(script))
        return answer

    def _probe(self, script: Sequence[str]) -> Any:
        problem = f"{self._python} is not a working CPython in the image {docker_image.image_name()}. Check --python."
        try:
            channel = self._launch([self._python, "-I", "-c", *script], {})
        except MachineError as error:
            raise InputError(problem) if self._python in str(error) else error from None
        answer = channel.read(1 << 20)
        channel.close()
        try:
            return json.loads(answer)
        except ValueError as error:
            raise InputError(problem) from error

    def _launch(self, command: list[str], mounts: dict[str, Path]) -> "ContainerChannel":
        user, lease = lease_user()
        limits = self._engine.create_host_config(
            network_mode="none",
            read_only=True,
            cap_drop=["ALL"],
            security_opt=self._security,
            mem_limit=self._memory_bytes,
            memswap_limit=self._memory_bytes,
            pids_limit=_PROCESSES,
            init=False,
            ipc_mode="private",
            tmpfs=dict.fromkeys(WRITABLE, f"exec,mode=1777,size={FOLDER_BYTES}"),
            mounts=[docker.types.Mount(target, str(path), "bind", read_only=True) for target, path in mounts.items()],
            log_config=docker.types.LogConfig(type="none"),
            auto_remove=True,
        )
        # The engine closes the container's input when our connection ends, however that comes about. The
        # supervisor then leaves, and the container is removed.
        settings = {
            "entrypoint": command,
            "user": f"{user}:{user}",
            "hostname": "sandbox",
            "working_dir": "/",
            "environment": ENVIRONMENT,
            "labels": [LABEL],
            "stdin_open": True,
            "use_config_proxy": False,
        }
        with engine_errors("start a container"):
            container = self._engine.create_container(self._image, host_config=limits, **settings)["Id"]
            return ContainerChannel(self._engine, container, lease.close)

    def _remove_abandoned(self) -> None:
        """A process that was killed between creating a container and starting it could not remove it."""
        with engine_errors("list containers"):
            for container in self._engine.containers(all=True, filters={"label": LABEL, "status": "created"}):
                if time.time() - container["Created"] > _ABANDONED_AFTER_SECONDS:
                    _remove(self._engine, container["Id"])


class ContainerChannel:
    def __init__(self, engine: Any, container: str, clean_up: Callable[[], None]) -> None:
        self._engine, self._container, self._clean_up = engine, container, clean_up
        self._output, self._errors = bytearray(), bytearray()
        try:
            streams = dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1)
            self._stream = engine.attach_socket(container, streams)
            self._socket: socket.socket = getattr(self._stream, "_sock", self._stream)
            self._socket.settimeout(None)
            engine.start(container)
        except BaseException:
            self.interrupt()
            clean_up()
            raise
        self._frames = frames_iter(self._stream, tty=False)

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def read(self, size: int) -> bytes:
        with suppress(StopIteration, SocketError, OSError):
            while len(self._output) < size:
                stream, data = next(self._frames)
                (self._output if stream == STDOUT else self._errors).extend(data)
        data = bytes(self._output[:size])
        del self._output[:size]
        return data

    def interrupt(self) -> None:
        _remove(self._engine, self._container)

    def close(self) -> str:
        self.interrupt()
        self._stream.close()
        self._socket.close()
        self._clean_up()
        return self._errors.decode(errors="replace").strip()


def _remove(engine: Any, container: str) -> None:
    with suppress(docker.errors.DockerException, OSError):  # It may be gone already, or the engine may.
        try:
            engine.remove_container(container, force=True)
        except docker.errors.APIError:
            engine.wait(container, timeout=30, condition="removed")  # The engine has begun to remove it itself.
