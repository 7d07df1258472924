"""The Docker engine, and the image that `--sandbox docker` runs."""

import io
import json
import os
import tarfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import docker

from coffe_core import __version__
from coffe_core.errors import InputError, MachineError
from coffe_core.execution.counters import icount_build

BUILD_IT = "Build it with:\n  coffe-eval build-image"


def image_name() -> str:
    return os.environ.get("COFFE_IMAGE") or f"coffe-toolkit-sandbox:{__version__}"


def connect() -> Any:
    """The SDK's low-level client, for the engine that `$DOCKER_HOST` names."""
    try:
        return docker.from_env(timeout=300).api
    except docker.errors.DockerException as error:
        if "Permission denied" in str(error):
            way_out = 'Allow it, and then log in again:\n  sudo usermod -aG docker "$USER"'
        else:
            way_out = "Install and start it with:\n  sudo apt-get install -y docker.io && sudo systemctl start docker"
        place = os.environ.get("DOCKER_HOST", "its default socket")
        raise MachineError(f"cannot reach the Docker engine at {place}. {way_out}") from error


@contextmanager
def engine_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except (docker.errors.DockerException, OSError) as error:
        reason = getattr(error, "explanation", None) or error
        raise MachineError(f"Docker could not {doing}: {reason}. Run `coffe-eval doctor`.") from error


def image_id(engine: Any) -> str:
    with engine_errors(f"look at the image {image_name()}"):
        try:
            return str(engine.inspect_image(image_name())["Id"])
        except docker.errors.NotFound as error:
            raise MachineError(f"there is no Docker image {image_name()}. {BUILD_IT}") from error


def current_tool(tools: list[str]) -> str:
    """Of the tools in an image, the one that was built from our sources."""
    tool = next((name for name in tools if name.endswith(icount_build.sources_digest())), None)
    if tool is None:
        raise MachineError(f"the image {image_name()} lacks this version's instruction counter. {BUILD_IT}")
    return tool


def build_image(base: str | None = None, network: str | None = None, log: Callable[[str], None] = print) -> str:
    """Build the image from our Dockerfile, and return its name."""
    engine, name = connect(), image_name()
    settings = {"buildargs": {"BASE": base} if base else {}, "network_mode": network, "rm": True, "forcerm": True}
    with engine_errors(f"build {name}"):
        try:
            events = engine.build(fileobj=_context(), custom_context=True, tag=name, decode=True, **settings)
        except docker.errors.DockerException as error:
            if "invalid tag" not in str(error):
                raise
            raise InputError(f"COFFE_IMAGE={name} is not a valid name for an image.") from error
        for event in events:
            if "error" in event:
                raise MachineError(
                    f"cannot build {name}: {event['error'].strip()}\n"
                    "--base must name a Debian or Ubuntu image. If apt could not connect, pass --network host."
                )
            for line in filter(str.strip, event.get("stream", "").splitlines()):
                log(line)
    return name


def perf_profile() -> str:
    return json.dumps(json.loads(Path(__file__).with_name("seccomp-perf.json").read_text()))


def _context() -> io.BytesIO:
    context = io.BytesIO()
    with tarfile.open(fileobj=context, mode="w") as archive:
        for path in (Path(__file__).with_name("Dockerfile"), Path(icount_build.__file__), *icount_build.SOURCES):
            content, member = path.read_bytes(), tarfile.TarInfo(path.name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    context.seek(0)
    return context
