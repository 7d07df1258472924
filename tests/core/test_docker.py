"""What is particular to Docker. The rest is in the conformance suite."""

import secrets
import signal
import subprocess
import sys

import pytest

from coffe_core.errors import InputError, MachineError
from coffe_core.execution.sandbox import container, docker_image
from coffe_core.runner import RunOptions, open_runner
from tests.core.running import answer, call, open_or_skip, processes_named, wait_until

SLEEPER = """
import sys
from coffe_core.execution.jobs import Job
from coffe_core.runner import RunOptions, open_runner
from coffe_core.model.values import Value
code = f"import ctypes, time; ctypes.CDLL(None).prctl(15, b'{sys.argv[1]}'); time.sleep(15)"
with open_runner(RunOptions(sandbox="docker", workers=1)) as runner:
    list(runner.map_tasks(runner.run, [Job(code, None, (Value.of(""),))]))
"""


@pytest.fixture
def engine():
    open_or_skip(sandbox="docker").close()
    return docker_image.connect()


def exists(engine, identifier):
    return bool(engine.containers(all=True, filters={"id": identifier}))


def container_of(engine, pid):
    with open(f"/proc/{pid}/cgroup") as file:
        groups = file.read()
    (found,) = (each["Id"] for each in engine.containers(filters={"label": container.LABEL}) if each["Id"] in groups)
    return found


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_container_is_locked_down_and_goes_when_we_do(engine, stop):
    name = secrets.token_hex(6)
    with subprocess.Popen([sys.executable, "-c", SLEEPER, name], stderr=subprocess.DEVNULL) as process:
        identifier = container_of(engine, *wait_until(lambda: processes_named(name)))
        settings = engine.inspect_container(identifier)["HostConfig"]
        process.send_signal(stop)
    assert (settings["NetworkMode"], settings["ReadonlyRootfs"], settings["CapDrop"]) == ("none", True, ["ALL"])
    assert settings["Memory"] > 0 and settings["PidsLimit"] > 0
    wait_until(lambda: not exists(engine, identifier))


def test_a_container_that_was_never_started_is_swept_up(engine, monkeypatch):
    monkeypatch.setattr(container, "LABEL", label := f"test-{secrets.token_hex(6)}")
    identifier = engine.create_container(docker_image.image_name(), "true", labels=[label])["Id"]
    open_runner(RunOptions(sandbox="docker")).close()
    assert exists(engine, identifier), "its owner may be about to start it"
    monkeypatch.setattr(container, "_ABANDONED_AFTER_SECONDS", -1)
    open_runner(RunOptions(sandbox="docker")).close()
    assert not exists(engine, identifier)


def test_one_container_serves_many_runs(engine):
    job = call("def f(): return open('/proc/1/stat').read().split()[21]")  # When the first process started.
    with open_runner(RunOptions(sandbox="docker", workers=1)) as runner:
        assert answer(runner, job) == answer(runner, job)


@pytest.mark.parametrize("python", ["python0", "/bin/true"])
def test_an_interpreter_that_the_image_lacks_is_bad_input(engine, python):
    with pytest.raises(InputError, match="not a working CPython in the image"):
        open_runner(RunOptions(sandbox="docker", python=python))


def test_a_missing_image_names_the_command_that_builds_it(engine, monkeypatch):
    monkeypatch.setenv("COFFE_IMAGE", "coffe-toolkit-absent")
    with pytest.raises(MachineError, match="coffe-eval build-image"):
        open_runner(RunOptions(sandbox="docker"))


def test_there_is_no_fallback_without_an_engine(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    with pytest.raises(MachineError, match="cannot reach the Docker engine"):
        open_runner(RunOptions(sandbox="docker"))
