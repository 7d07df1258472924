"""Faults of the machine cost time, or end the command with status 3. They never change a result."""

import os
import random
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from coffe_core.errors import MachineError
from coffe_core.execution.jobs import Verdict
from coffe_core.runner import RunOptions, open_runner
from coffe_core.storage.cache import Cache
from tests.core.running import alive, answer, call, descendants, processes_named, program, wait_until
from tests.core.workload import TASKS, Workload, finished_work, results
from tests.support import ROOT, as_ordinary_user


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    return Workload(tmp_path_factory.mktemp("workload"))


@pytest.fixture(scope="module")
def undisturbed(workload, tmp_path_factory):
    """The results of a run that nothing happened to, and its cache."""
    folder = tmp_path_factory.mktemp("undisturbed")
    expected = workload.score(folder / "out", folder / "cache", "-n", 1)
    assert [row[2] for row in expected] == ["pass", "pass", "wrong_answer"] * TASKS
    assert all(row[3] for row in expected if row[2] == "pass")
    return expected, folder / "cache"


def on_a_small_disk(folder, size, arguments, **environment):
    folder.mkdir(exist_ok=True)
    prefix = ["bwrap", "--dev-bind", "/", "/", "--size", size, "--perms", "1777", "--tmpfs", folder]
    environment = {**os.environ, **{name: str(value) for name, value in environment.items()}}
    done = subprocess.run(list(map(str, [*prefix, *arguments])), capture_output=True, text=True, env=environment)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def test_a_killed_or_interrupted_command_resumes(workload, undisturbed, tmp_path):
    out, cache, kept = tmp_path / "out", tmp_path / "cache", set()
    for stop in (signal.SIGKILL, signal.SIGINT):
        with workload.start(out, cache, "-n", 1) as process:
            wait_until(lambda: len(finished_work(cache)) >= len(kept) + 14)  # noqa: B023
            sandboxes = descendants(process.pid)
            os.killpg(process.pid, stop)
            assert "Traceback" not in process.stderr.read()
        assert process.returncode == (130 if stop == signal.SIGINT else -stop)
        wait_until(lambda: not alive(sandboxes))  # noqa: B023
        assert kept < finished_work(cache)
        kept = finished_work(cache)
    assert workload.score(out, cache, "-n", 1) == undisturbed[0]
    assert kept < finished_work(cache)


def test_two_runs_share_one_cache(workload, undisturbed, tmp_path):
    with ThreadPoolExecutor() as threads:
        both = threads.map(lambda name: workload.score(tmp_path / name, tmp_path / "cache", "-n", 1), "ab")
        assert list(both) == [undisturbed[0]] * 2
    assert len(finished_work(tmp_path / "cache")) == len(finished_work(undisturbed[1]))


def test_a_full_cache_disk_is_a_fault_of_the_machine(workload, tmp_path):
    cache = tmp_path / "cache"
    done = on_a_small_disk(cache, 65536, workload.arguments(tmp_path / "out", "-n", 1), COFFE_CACHE=cache)
    assert done.returncode == 3 and "No space left" in done.stderr
    assert not (tmp_path / "out/samples.jsonl").exists()


def test_a_result_that_cannot_be_stored_is_still_given(tmp_path):
    script = """if True:
        from coffe_core.execution.jobs import Job
        from coffe_core.runner import RunOptions, open_runner
        from coffe_core.model.values import Value
        with open_runner(RunOptions(workers=1)) as runner:
            job = Job("import random; print(random.randbytes(10**5).hex())", None, (Value.of(""),))
            assert len(runner.run(job).outputs[0].get()) == len(runner.run(job).outputs[0].get()) == 200_001
    """
    done = on_a_small_disk(tmp_path, 65536, [sys.executable, "-c", script], COFFE_CACHE=tmp_path)
    assert done.returncode == 0 and "cannot use the cache" in done.stderr


def test_a_large_output_is_stored_once_and_made_again_if_lost(tmp_path, monkeypatch):
    monkeypatch.setenv("COFFE_CACHE", str(tmp_path))
    jobs = [call("def f(): return 'a\\n' * 9999" + comment) for comment in ("", " # the same")]
    with open_runner(RunOptions(workers=1)) as runner:
        first = [runner.run(job) for job in jobs]
        assert [runner.run(job) for job in jobs] == first and len(finished_work(tmp_path)) == 3
        with closing(sqlite3.connect(*tmp_path.glob("results-*.sqlite"), isolation_level=None)) as connection:
            connection.execute("UPDATE entries SET body = x'00' WHERE rowid = 1")
        assert runner.run(jobs[1]).outputs == first[1].outputs
        assert runner.run(jobs[0]) == first[0]


def test_a_full_output_disk_is_a_fault_of_the_machine(workload, undisturbed, tmp_path):
    done = on_a_small_disk(tmp_path, 4096, workload.arguments(tmp_path / "out"), COFFE_CACHE=undisturbed[1])
    assert done.returncode == 3 and "No space left" in done.stderr


def test_a_full_scratch_disk_is_no_verdict(workload, tmp_path):
    disk, arguments = tmp_path / "disk", workload.arguments(tmp_path / "out", "-x")
    done = on_a_small_disk(disk, 1 << 19, arguments, TMPDIR=disk, COFFE_CACHE=tmp_path / "cache")
    assert done.returncode == 3 and "is full" in done.stderr
    assert not finished_work(tmp_path / "cache")


def test_a_limit_of_the_shell_is_no_verdict(workload, tmp_path):
    arguments = ["sh", "-c", 'ulimit -t 15 && exec "$@"', "sh", *workload.arguments(tmp_path / "out")]
    environment = {**os.environ, "COFFE_CACHE": str(tmp_path / "cache")}
    done = subprocess.run(arguments, capture_output=True, text=True, env=environment)
    assert done.returncode == 3 and "RLIMIT_CPU" in done.stderr


@pytest.mark.parametrize("seed", range(30))
def test_a_damaged_cache_gives_the_right_entry_or_none(seed, tmp_path, monkeypatch):
    monkeypatch.setenv("COFFE_CACHE", str(tmp_path))
    cache, rng = Cache("test"), random.Random(seed)
    documents = {f"key {number}": [rng.random() for _ in range(20)] for number in range(40)}
    for key, document in documents.items():
        cache.put(key, document)
    cache.close()
    content = bytearray(cache.path.read_bytes())
    # The header, the schema at the end of the first page, or anywhere.
    start, end = rng.choice([(0, 100), (3900, 4096), (0, len(content))])
    for _ in range(rng.choice([1, 30])):
        content[rng.randrange(start, end)] = rng.randrange(256)
    cache.path.write_bytes(content[: rng.choice([None, None, 5000])])
    assert all(cache.get(key) in (document, None) for key, document in documents.items())
    for _ in range(2):  # The first may be the one that finds the damage.
        cache.put("new", 1)
    assert cache.get("new") == 1
    cache.close()


@pytest.mark.parametrize("victim", ["run", "whole sandbox"])
def test_a_job_that_is_killed_from_outside_runs_again(victim):
    name = f"victim{os.getpid()}"
    code = "import ctypes, time\ndef f(name):\n    ctypes.CDLL(None).prctl(15, name.encode()); time.sleep(1); return 7"
    others = set(descendants(os.getpid()))
    with open_runner(RunOptions(workers=1)) as runner, ThreadPoolExecutor() as threads:
        result = threads.submit(answer, runner, call(code, name))
        run = wait_until(lambda: processes_named(name))
        for pid in run if victim == "run" else sorted(set(descendants(os.getpid())) - others)[:2]:
            os.kill(pid, signal.SIGKILL)
        assert result.result() == 7


def test_closing_a_runner_ends_its_jobs_without_a_verdict():
    name = f"closed{os.getpid()}"
    job = program(f"import ctypes, time; ctypes.CDLL(None).prctl(15, b'{name}'); time.sleep(10)")
    with ThreadPoolExecutor() as threads:
        with open_runner(RunOptions(workers=1)) as runner:
            result = threads.submit(runner.run, job)
            wait_until(lambda: processes_named(name))
        with pytest.raises(MachineError, match="stopped"):
            result.result()
    assert not processes_named(name)


def test_verdicts_hold_with_eight_workers_on_one_core():
    """Each job takes most of its limit, and eight times that on the wall clock."""
    spin = "import time\nwhile time.thread_time() < {}: pass"
    jobs = [program(spin.format(seconds), cpu_seconds=0.5) for seconds in [0.4] * 7 + [0.7]]
    verdicts = []

    def on_one_core():
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])  # For this thread and all that it starts.
        with open_runner(RunOptions(workers=8)) as runner:
            verdicts.extend(outcome.verdict for outcome in runner.map_tasks(runner.uncached().run, jobs))

    (thread := threading.Thread(target=on_one_core)).start()
    thread.join()
    assert verdicts == [Verdict.PASS] * 7 + [Verdict.TIMEOUT]


def test_a_user_who_is_not_root_gets_the_same_results(workload, undisturbed, tmp_path):
    done = as_ordinary_user(Workload(tmp_path).arguments(tmp_path / "out", "-n", 1), tmp_path)
    assert done.returncode == 0, done.stderr
    assert results(tmp_path / "out") == undisturbed[0]


@pytest.mark.skipif(os.geteuid() != 0, reason="the suite is being run by such a user already")
def test_the_sandbox_conforms_for_a_user_who_is_not_root(tmp_path):
    suite = [Path(__file__).with_name("test_sandbox.py"), "-k", "bubblewrap and not for_ever", "--rootdir", ROOT]
    done = as_ordinary_user([sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *suite], tmp_path)
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout + done.stderr
