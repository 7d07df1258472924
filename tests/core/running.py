"""Helpers for the tests of sandboxes, counters and the runner."""

import os
import subprocess
import sys
import time
from textwrap import dedent

from coffe_core.errors import MachineError
from coffe_core.execution.backends import Backend
from coffe_core.execution.counters.valgrind import Valgrind
from coffe_core.execution.executor import LocalExecutor
from coffe_core.execution.jobs import Job, Limits
from coffe_core.execution.sandbox.base import ENVIRONMENT
from coffe_core.model.languages import Language
from coffe_core.model.values import Value
from coffe_core.runner import Runner, RunOptions, open_runner
from coffe_core.storage.paths import cache_folder
from tests.support import unavailable

LOOP = "def f(n):\n    total = 0\n    for i in range(n):\n        total += i * i\n    return total\n"


def program(code, text="", counted=False, **limits):
    return Job(dedent(code), None, (Value.of(text),), limits=Limits(**limits), counted=counted)


def cpp(code, text="", counted=False, **limits):
    return Job(code, None, (Value.of(text),), limits=Limits(**limits), counted=counted, language=Language.CPP)


def call(code, *arguments, counted=False, **limits):
    return Job(dedent(code), "f", (Value.of(list(arguments)),), limits=Limits(**limits), counted=counted)


def answer(runner, job):
    outcome = runner.run(job, cache=False)
    assert outcome.ok, outcome
    return outcome.outputs[0].get()


def cost(runner, job):
    outcome = runner.run(job, cache=False)
    assert outcome.cost is not None, outcome
    return outcome.cost


def log_under(prefix, code, **variables):
    """What a Valgrind tool says about a whole interpreter that runs our own `code`."""
    command = [*prefix, sys.executable, "-S", "-c", code]
    return subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT | variables).stderr


def log_of_our_tool(code, *options):
    launch = Valgrind().launch(str(cache_folder("tools")))
    return log_under([*launch.prefix, "-v", *options], code, **launch.environment)


def open_or_skip(**options):
    try:
        return open_runner(RunOptions(**options))
    except MachineError as error:
        unavailable(str(error))


def runner_with(counter, sandbox="bubblewrap"):
    try:
        counter.launch("")
        box = Backend(sandbox, "time").open_sandbox()
        return Runner(LocalExecutor(box, box.adapt(counter), 1), 1)
    except MachineError as error:
        unavailable(str(error))


def processes_named(name):
    """Ids of this machine's live processes that gave themselves this name."""
    return [pid for pid, own_name, _ in _processes() if own_name == name]


def descendants(root):
    parents = {pid: parent for pid, _, parent in _processes()}
    found = [root]
    for pid in found:
        found += [child for child, parent in parents.items() if parent == pid]
    return found[1:]


def alive(pids):
    return set(pids) & {pid for pid, _, _ in _processes()}


def _processes():
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/stat") as file:
                name, _, fields = file.read().partition("(")[2].rpartition(")")
        except OSError:
            continue
        state, parent = fields.split()[:2]
        if state != "Z":
            yield int(pid), name, int(parent)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result
