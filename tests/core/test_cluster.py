"""A real scheduler and real worker processes, on loopback."""

import gc
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from importlib.util import find_spec

import pytest

from coffe_core.catalogue import load_dataset
from coffe_core.errors import InputError, MachineError
from coffe_core.model.values import Value
from coffe_core.runner import RunOptions, open_runner
from tests.core.running import LOOP, answer, call, cpp, descendants, wait_until
from tests.core.workload import Workload, finished_work, results
from tests.support import command, unavailable


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        file = folder / "scheduler.json"
        self._start("scheduler", "--port", 0, "--scheduler-file", file, "--dashboard-address", "127.0.0.1:0")
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self, name, hidden=None, **environment):
        """A worker with a cache of its own, to which the folder `hidden` looks empty."""
        prefix = ["bwrap", "--dev-bind", "/", "/", "--die-with-parent", "--tmpfs", hidden] if hidden else []
        flags = self.address, "--nthreads", 1, "--no-nanny", "--dashboard-address", "127.0.0.1:0"
        return self._start("worker", *flags, prefix=prefix, COFFE_CACHE=str(self.folder / name), **environment)

    def wait_for(self, workers):
        from distributed import Client

        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)

    def _start(self, role, *flags, prefix=(), **environment):
        arguments = [*prefix, sys.executable, "-m", "dask", role, "--host", "127.0.0.1", "--no-dashboard", *flags]
        environment = {**os.environ, "DASK_TEMPORARY_DIRECTORY": str(self.folder), **environment}
        process = subprocess.Popen(list(map(str, arguments)), env=environment, cwd=self.folder)
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process


@pytest.fixture(autouse=True)
def needs_dask():
    if find_spec("distributed") is None:
        unavailable("Dask is not installed")


@pytest.fixture
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


def test_results_equal_a_local_run_when_a_worker_dies(cluster, tmp_path):
    workload = Workload(tmp_path)
    doomed, _ = cluster.add_worker("doomed"), cluster.add_worker("survivor", hidden=tmp_path)
    expected = workload.score(tmp_path / "local", tmp_path / "local-cache", "-n", 1)
    cluster.wait_for(2)
    with workload.start(tmp_path / "out", tmp_path / "cache", "--cluster", cluster.address) as process:
        wait_until(lambda: len(finished_work(tmp_path / "cache")) > 10 and descendants(doomed.pid))
        assert process.poll() is None
        doomed.send_signal(signal.SIGKILL)
        errors = process.stderr.read()
    assert process.returncode == 0, errors
    assert results(tmp_path / "out") == expected


@pytest.mark.filterwarnings("ignore:Mismatched versions")
def test_a_worker_with_another_fingerprint_is_refused(cluster, tmp_path, capsys):
    import numpy

    # To this worker, NumPy is another version.
    (tmp_path / "numpy").symlink_to(os.path.dirname(numpy.__file__))
    (tmp_path / "numpy-0.0.dist-info").mkdir()
    cluster.add_worker("odd", PYTHONPATH=str(tmp_path))
    cluster.wait_for(1)
    with open_runner(RunOptions(cluster=cluster.address)) as runner:
        with pytest.raises(MachineError, match=r"every worker .* was refused, the first because its packages is"):
            answer(runner, call(LOOP, 3))
        assert "refused the worker tcp://127.0.0.1" in capsys.readouterr().err

        cluster.add_worker("alike")
        cluster.wait_for(2)
        job = call(LOOP, 3)
        loaded_on_demand = Value(lambda: job.inputs[0].encoded)
        assert [answer(runner, replace(job, inputs=(loaded_on_demand,))) for _ in range(4)] == [5] * 4


def test_tests_are_generated_and_released_on_a_cluster(cluster, tmp_path):
    cluster.add_worker("only")
    # With no bubblewrap on its path, a command could run nothing itself.
    (tmp_path / "valgrind").symlink_to(shutil.which("valgrind"))
    flags, place = ("--cluster", cluster.address), {"PATH": tmp_path, "COFFE_CACHE": tmp_path / "cache"}
    # The fingerprint takes in the counter's build, so that is made here too.
    command("coffe-eval", "doctor", COFFE_CACHE=place["COFFE_CACHE"])
    generated, release = tmp_path / "generated", tmp_path / "release"
    selection = "--dataset", "demo", "--tasks", "demo/count-primes", "--effort", "quick", "--num", 1
    command("stgen", "generate", *selection, "--out", generated, *flags, **place)
    command("curate", "release", generated, "--version", "1.0.0", "--out", release, *flags, **place)
    (task,) = load_dataset(release).tasks()
    assert task.stress_tests and all(task.reference.costs)


def test_cpp_is_built_and_counted_on_a_cluster(cluster, runner):
    cluster.add_worker("only")
    cluster.wait_for(1)
    job = cpp('#include <cstdio>\nint main() { puts("far away"); }', counted=True)
    with open_runner(RunOptions(cluster=cluster.address)) as remote:
        there = remote.uncached().run(job)
    assert (there.outputs[0].get(), there.cost) == ("far away\n", runner.run(job).cost)


def open_clients():
    from distributed import Client

    return [item for item in gc.get_objects() if type(item) is Client and item.status != "closed"]


def test_a_scheduler_that_does_not_answer_is_a_fault_of_the_machine(monkeypatch):
    monkeypatch.setattr("coffe_core.execution.cluster._CONNECT_SECONDS", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(MachineError, match="no Dask scheduler answers"):
            open_runner(RunOptions(cluster=f"tcp://127.0.0.1:{silent.getsockname()[1]}"))
    assert not open_clients()


@pytest.mark.parametrize("address", ["smoke://127.0.0.1:1", "tcp://127.0.0.1:port", ""])
def test_a_malformed_address_is_bad_input(address):
    with pytest.raises(InputError, match="is not an address"):
        open_runner(RunOptions(cluster=address))
    assert not open_clients()
