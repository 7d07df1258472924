import os
import re
import shutil
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest

from coffe_core.errors import InputError, MachineError
from coffe_core.execution.counters.base import is_cheaper, noise, trimmed_mean
from coffe_core.execution.counters.hardware import INSTRUCTIONS, Cirron, Perf
from coffe_core.execution.counters.tools import built_once
from coffe_core.execution.jobs import Verdict
from coffe_core.runner import RunOptions, open_runner
from coffe_core.worker.meters import open_perf_event
from tests.core.running import LOOP, answer, call, cost, log_of_our_tool, log_under, program, runner_with
from tests.support import unavailable

TASK_CLOCK, NEVER_HAPPENS = (1, 1), (1, 9)
IN_A_THREAD = f"""{LOOP}
import threading
loop = f
def f(n):
    thread = threading.Thread(target=loop, args=[n])
    thread.start()
    thread.join()
"""
IN_A_CHILD = f"""{LOOP}
import os
loop = f
def f(n):
    if os.fork() == 0:
        loop(n)
        os._exit(0)
    os.wait()
"""
SENSITIVE = [
    call("def f(n): return len({i: [i * 1000] for i in range(n)})", 20_000, counted=True),
    call("def f(words): return sorted({word * 2 for word in words})", list(map(str, range(3000))), counted=True),
    call("def f(n): return len({object() for _ in range(n)})", 3000, counted=True),
    program("import dataclasses, random\nprint(sorted(random.random() for _ in input()))", "x" * 999, counted=True),
]


def has_hardware():
    try:
        os.close(open_perf_event(*INSTRUCTIONS))
    except OSError:
        return False
    return True


def test_counts_are_the_same_whatever_the_workers_the_cache_and_the_history(runner, tmp_path, monkeypatch):
    expected = list(runner.map_tasks(lambda job: cost(runner, job), SENSITIVE * 2))
    monkeypatch.setenv("COFFE_CACHE", str(tmp_path / "an emptied cache, under a path of quite another length"))
    monkeypatch.setenv("SOMETHING_ELSE", "x" * 999)
    monkeypatch.chdir(tmp_path)
    with open_runner(RunOptions(workers=1)) as other:
        # This takes process ids and inode numbers past the integers that Python keeps ready.
        threads = "import threading\nfor n in range(300): threading.Thread().start(); open(str(n), 'w')"
        assert other.run(program(threads, processes=400)).ok
        assert [cost(other, job) for job in SENSITIVE] * 2 == expected
        assert other.fingerprint() == runner.fingerprint()


@pytest.mark.parametrize("code", [IN_A_THREAD, IN_A_CHILD])
def test_a_loop_costs_about_the_same_wherever_it_runs(runner, code):
    plain = cost(runner, call(LOOP, 200_000, counted=True))
    assert cost(runner, call(code, 200_000, counted=True)) == pytest.approx(plain, rel=0.03)


def test_the_input_is_not_part_of_the_cost(runner):
    assert cost(runner, call("def f(x): return 0", [[n] for n in range(50_000)], counted=True)) < 20_000


def test_a_copy_is_charged_by_the_vector_and_not_by_the_byte(runner):
    assert 1000 < cost(runner, call("def f(text): return text[1:]", "x" * 400_000, counted=True)) < 100_000


def test_the_limit_in_instructions_is_exact(runner):
    job = call(LOOP, 10_000, counted=True, instructions=10**7)
    exact = cost(runner, job)
    assert cost(runner, replace(job, limits=replace(job.limits, instructions=exact))) == exact
    assert runner.run(replace(job, limits=replace(job.limits, instructions=exact - 1))).verdict is Verdict.TIMEOUT


def test_a_counted_run_that_blocks_is_not_waited_for(runner):
    assert runner.run(program("import time; time.sleep(60)", counted=True, cpu_seconds=0.1)).verdict is Verdict.TIMEOUT


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import subprocess, sys; subprocess.run([sys.executable, '-S', '-c', 'pass'])", "another program"),
        ("import os, time\nif os.fork() == 0: time.sleep(20)", "unfinished"),
    ],
)
def test_work_out_of_sight_gets_no_cost(runner, code, words):
    outcome = runner.run(program(code, counted=True))
    assert outcome.ok and outcome.cost is None and words in outcome.error


def test_a_forged_reading_changes_nothing(runner):
    forge = "open('../ledger', 'w').write('start 1\\nstop 2\\n'); import os; os.write(2, b'stop 3\\n')\n"
    assert cost(runner, program(forge + LOOP + "f(10_000)", counted=True)) > 1_000_000


def test_counts_agree_with_cachegrind(runner, tmp_path):
    def count(log_of, pattern):
        whole, empty = (int(re.search(pattern, log_of(code))[1].replace(",", "")) for code in (work, ""))
        return whole - empty

    work = LOOP + "f(500_000)"
    cachegrind = (
        shutil.which("valgrind"),
        "--tool=cachegrind",
        "--cache-sim=no",
        f"--cachegrind-out-file={tmp_path}/out",
    )
    expected = count(lambda code: log_under(cachegrind, code), r"I\s+refs:\s+([\d,]+)")
    assert count(log_of_our_tool, r"\ninstructions (\d+)") == pytest.approx(expected, rel=0.01)
    # A worker's heap has another history, so the same program takes other paths through the allocator there.
    assert cost(runner, program(work, counted=True)) == pytest.approx(expected, rel=0.05)


def test_a_damaged_tool_is_built_again():
    def build(folder):
        (folder / "tool").write_text("whole")
        builds.append(folder)

    builds = []
    (built_once("a-test", build) / "tool").write_text("wh")
    assert (built_once("a-test", build) / "tool").read_text() == "whole"
    built_once("a-test", build)
    assert len(builds) == 2


def test_cpu_time_is_repeated_and_trimmed():
    with open_runner(RunOptions(counter="time", workers=1)) as timed:
        outcome = timed.run(call(LOOP, 20_000, counted=True))
        assert timed.run(call(LOOP, 20_000, counted=True)) == outcome
    assert len(outcome.repetitions) == 7
    assert outcome.cost == round(sum(sorted(outcome.repetitions)[1:-1]) / 5)


def test_a_difference_inside_the_noise_is_a_tie():
    one, other, far = [1000, 990, 1010, 5000, 980], [1005, 1015, 995, 1020, 900], [2000, 2001, 1999, 2002, 1998]
    assert trimmed_mean(one) < trimmed_mean(other)
    assert not is_cheaper(trimmed_mean(one), trimmed_mean(other), noise([one]), noise([other]))
    assert is_cheaper(trimmed_mean(one), trimmed_mean(far), noise([one]), noise([far]))
    assert is_cheaper(999, 1000, noise([()]), noise([()])) and not is_cheaper(1000, 1000)


@pytest.mark.parametrize("sandbox", ["bubblewrap", "docker"])
def test_perf_reads_a_real_event_with_threads_and_children(sandbox):
    with runner_with(Perf(TASK_CLOCK), sandbox) as perf:
        outcome = perf.run(call(LOOP, 300_000, counted=True))
        assert len(outcome.repetitions) == 5 and outcome.cost == trimmed_mean(outcome.repetitions)
        # The event is CPU time, so the margin is wide: uncounted, these would cost a hundredth.
        for code in (IN_A_THREAD, IN_A_CHILD):
            assert cost(perf, call(code, 900_000, counted=True)) > outcome.cost / 2


def test_a_counter_that_always_reads_zero_is_a_fault_of_the_machine():
    with runner_with(Perf(NEVER_HAPPENS)) as perf, pytest.raises(MachineError, match="failed or was zero"):
        perf.run(call(LOOP, 1000, counted=True))


@pytest.mark.parametrize("sandbox", ["bubblewrap", "docker"])
def test_cirron_is_driven_and_threads_are_flagged(sandbox, tmp_path):
    """The real library, with software events in place of its two hardware ones."""
    if find_spec("cirron") is None:
        unavailable("cirron is not installed")
    package = shutil.copytree(Path(find_spec("cirron").origin).parent, tmp_path / "cirron")
    source = package / "cirronlib.cpp"
    source.write_text(re.sub(r"PERF_TYPE_HARDWARE, \w+", "PERF_TYPE_SOFTWARE, 1", source.read_text()))
    with runner_with(Cirron(TASK_CLOCK, package), sandbox) as cirron:
        for job in call(LOOP, 50_000, counted=True), program(LOOP + "f(50_000)", counted=True):
            outcome = cirron.run(job)
            assert len(outcome.repetitions) == 12 and outcome.cost > 100_000
        for code in (IN_A_THREAD, IN_A_CHILD):
            outcome = cirron.run(call(code, 1000, counted=True))
            assert outcome.ok and outcome.cost is None and "cirron cannot count" in outcome.error


@pytest.mark.parametrize("name", ["perf", "cirron"])
def test_hardware_counts_instructions_or_says_why_not(name, runner):
    job = call(LOOP, 1_000_000, counted=True)
    with open_runner(RunOptions(counter=name, workers=1)) as hardware:
        if has_hardware():
            assert cost(hardware, job) == pytest.approx(cost(runner, job), rel=0.05)
        else:
            with pytest.raises(MachineError, match=r"(?s)cannot count here.*--counter valgrind"):
                hardware.run(job)


def test_another_interpreter_counts_exactly_under_its_own_fingerprint(runner):
    try:
        other = open_runner(RunOptions(python="python3.12", workers=1))
    except InputError as error:
        unavailable(str(error))
    with other:
        assert answer(other, program(IN_A_THREAD + "f(9); import sys; print(sys.version[:4])")) == "3.12\n"
        assert cost(other, SENSITIVE[0]) == cost(other, SENSITIVE[0])
        assert other.fingerprint()["interpreter"] != runner.fingerprint()["interpreter"]
        memoised = "import functools\n@functools.cache\ndef f(n): return n and f(n - 1) + 1"
        assert answer(other, call(memoised, 100_000, counted=True)) == 100_000
