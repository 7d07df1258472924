"""The conformance suite: what every sandbox promises. Each attack is bounded in itself, in case its limit fails."""

import os
import secrets
import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Conditions, Job, Limits, Verdict
from coffe_core.model.values import Opaque, Value
from tests.core.running import LOOP, answer, call, cost, open_or_skip, processes_named, program
from tests.support import ROOT

ISOLATING = ["bubblewrap", "docker"]
isolating = pytest.mark.parametrize("box", ISOLATING, indirect=True)
everywhere = pytest.mark.parametrize("box", [*ISOLATING, "host"], indirect=True)

LOOK_AROUND = """
    import os, resource, signal, sys, tempfile
    def f():
        with tempfile.TemporaryFile() as file:
            mode = os.fstat(file.fileno()).st_mode
        folders = [".", tempfile.gettempdir(), *(["/tmp", "/dev/shm"] if os.uname().nodename == "sandbox" else [])]
        return [
            [sorted(os.listdir(folder)) for folder in folders], mode, os.nice(0), len(os.sched_getaffinity(0)),
            resource.getrlimit(resource.RLIMIT_NOFILE), sorted(sys.modules), len([1]), sum(range(100_000)),
        ]
"""


@pytest.fixture(scope="module")
def boxes():
    opened = {}
    yield opened
    for runner in opened.values():
        runner.close()


@pytest.fixture
def box(request, boxes):
    """One worker, so that each run follows the one before it in the same sandbox."""
    if request.param not in boxes:
        boxes[request.param] = open_or_skip(sandbox=request.param, workers=1)
    return boxes[request.param].uncached()


def end_of(box, job):
    """Run an attack, and check that the next run sees what the one before it saw."""
    before = answer(box, call(LOOK_AROUND))
    outcome = box.run(job)
    assert answer(box, call(LOOK_AROUND)) == before
    return outcome


@everywhere
def test_values_keep_their_types(box):
    value = [(1, 2), {3: {4}}, 10**5000, -0.5, "é\0", b"\xff", None, frozenset({1})]
    assert answer(box, call("def f(x): return x", value)) == value


@everywhere
@pytest.mark.parametrize(
    "code",
    [
        "print(input()[::-1], __name__)",
        "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())",
        "print(open(0).read().split())",
        "import os; os.write(1, os.read(0, os.fstat(0).st_size))",
        "out = open(1, 'w'); out.write('never flushed')",
        "import atexit; atexit.register(print, 'last'); print('first'); exit()",
        "import os, sys; print('kept', flush=True); os._exit(0)",
        "import threading, time; threading.Thread(target=lambda: (time.sleep(0.05), print('late'))).start()",
        "import threading; threading.stack_size(1 << 27); threading.Thread(target=print, args=[1]).start()",
        "import resource as r; r.setrlimit(r.RLIMIT_STACK, (r.getrlimit(r.RLIMIT_STACK)[1],) * 2); print(1)",
        "import multiprocessing as m\nwith m.get_context('fork').Pool(2) as pool: print(pool.map(abs, [-1, -2]))",
        "import numpy; print(numpy.arange(5) @ numpy.arange(5))",
    ],
)
def test_a_program_behaves_as_under_python(box, code):
    text = "héllo 1\n2\n"
    # A pipe has no size, and the programs that ask for one expect a file.
    with open(os.memfd_create("input"), "w+") as file:
        file.write(text)
        file.seek(0)
        expected = subprocess.run([sys.executable, "-c", code], stdin=file, capture_output=True, text=True).stdout
    assert expected
    assert answer(box, program(code, text)) == expected


@everywhere
@pytest.mark.parametrize(
    ("job", "verdict", "words"),
    [
        (program("def ("), Verdict.SYNTAX_ERROR, "SyntaxError"),
        (program("\n1 / 0"), Verdict.RUNTIME_ERROR, "ZeroDivisionError: division by zero (line 2)"),
        (program("exit(3)"), Verdict.RUNTIME_ERROR, "exit status 3"),
        (program("import ctypes; ctypes.string_at(0)"), Verdict.RUNTIME_ERROR, "signal 11"),
        (call("import os\ndef f(): os._exit(0)"), Verdict.RUNTIME_ERROR, "before the function returned"),
        (call("def g(): pass"), Verdict.RUNTIME_ERROR, "does not define f"),
    ],
)
def test_a_failure_is_a_result_with_its_cause(box, job, verdict, words):
    outcome = box.run(job)
    assert outcome.verdict is verdict
    assert words in outcome.error


@everywhere
def test_seeds_are_fixed_unless_they_are_varied(box):
    job = call("import random\ndef f(): return hash('a'), random.random()")
    first, varied = answer(box, job), answer(box, replace(job, conditions=Conditions(hash_seed=1, random_seed=1)))
    assert answer(box, job) == first
    assert first[0] != varied[0] and first[1] != varied[1]


@everywhere
def test_an_input_may_stand_for_an_object(box):
    assert answer(box, call("def f(x): return repr(x)", object())) == "<builtins.object object>"


@everywhere
def test_a_program_takes_only_text(box):
    with pytest.raises(TaskError, match="must be text"):
        box.run(Job("pass", None, (Value.of([1]),)))


@isolating
def test_files_of_the_host_are_not_there(box, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("expected outputs")
    paths = [str(secret), str(ROOT / "pyproject.toml"), os.environ["COFFE_CACHE"]]
    paths += [f"/proc/{pid}/root{secret}" for pid in (1, "self")]
    assert answer(box, call("import os\ndef f(paths): return list(filter(os.path.exists, paths))", paths)) == []


@isolating
def test_our_own_dependencies_cannot_be_imported(box):
    assert "No module named 'pydantic'" in box.run(program("import pydantic")).error


@pytest.mark.parametrize("sandbox", ISOLATING)
def test_variables_of_the_host_are_not_there(sandbox, monkeypatch):
    monkeypatch.setenv("A_SECRET", secret := secrets.token_hex())
    code = """
        import glob, os
        def f():
            seen = repr(os.environ)
            for path in glob.glob("/proc/*/environ") + glob.glob("/proc/*/cmdline"):
                try:
                    seen += repr(open(path, "rb").read())
                except OSError:
                    pass
            return seen
    """
    with open_or_skip(sandbox=sandbox, workers=1) as runner:
        seen = answer(runner, call(code))
    assert "PYTHONHASHSEED" in seen and secret not in seen


@isolating
def test_a_run_has_no_privileges(box):
    code = """
        import ctypes, os
        def f():
            status = dict(line.split(":\\t") for line in open("/proc/self/status").read().splitlines())
            new_user_namespace = ctypes.CDLL(None).unshare(0x10000000)
            return 0 in os.getresuid(), int(status["CapPrm"], 16), status["NoNewPrivs"], new_user_namespace
    """
    assert answer(box, call(code)) == (False, 0, "1", -1)


@isolating
def test_only_its_scratch_folders_can_be_written(box, tmp_path):
    code = """
        import os, sys
        def f(name, others):
            mounts = [line.split()[1] for line in open("/proc/mounts")]
            folders = {*mounts, *map(os.path.dirname, mounts), *sys.path, "/var/tmp", *others}
            written = []
            for folder in folders:
                try:
                    open(f"{folder}/{name}", "x").close()
                    written.append(folder)
                except OSError:
                    pass
            return written
    """
    written = end_of(box, call(code, name := secrets.token_hex(), [str(tmp_path)])).outputs[0].get()
    assert set(written) - {"/dev/mqueue"} == {"/run/coffe", "/run/coffe/work", "/tmp", "/dev/shm"}
    assert not any(os.path.exists(f"{folder}/{name}") for folder in (*written, tmp_path))


@isolating
def test_servers_of_the_host_are_out_of_reach(box):
    code = """
        import socket
        def f(port, name):
            tcp, unix = socket.socket(), socket.socket(socket.AF_UNIX)
            tcp.settimeout(2)
            return tcp.connect_ex(("127.0.0.1", port)), unix.connect_ex(name)
    """
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(name := f"\0test-{secrets.token_hex()}")
        unix.listen()
        assert all(answer(box, call(code, tcp.getsockname()[1], name)))
        for server in (tcp, unix):
            server.setblocking(False)
            with pytest.raises(BlockingIOError):
                server.accept()


@everywhere
def test_no_process_is_left_behind(box):
    code = """
        import ctypes, os, time
        def f(name):
            ready, signal = os.pipe()
            if os.fork() == 0:
                os.setsid()
                if os.fork() == 0:
                    ctypes.CDLL(None).prctl(15, name.encode())
                    os.write(signal, open("/proc/self/comm", "rb").read())
                    time.sleep(30)
                os._exit(0)
            return os.read(ready, 99).decode().strip()
    """
    assert answer(box, call(code, name := secrets.token_hex(6))) == name
    assert processes_named(name) == []


@everywhere
@pytest.mark.parametrize(
    "code",
    [
        "open('left', 'w').write('x'); open('../left', 'w').write('x')",
        "import os; os.makedirs('a/b'); open('a/b/c', 'w'); os.chmod('a/b', 0); os.chmod('a', 0)",
        "import os\nfor _ in range(1500): os.mkdir('d'); os.chdir('d')",
        "import os; os.unlink('../stdout'); os.mkfifo('../stdout'); os.symlink('/', 'root')",
        "import builtins, sys; builtins.len = lambda x: 0; sys.modules['left'] = sys",
        "import os; os.setpriority(os.PRIO_PROCESS, os.getppid(), 19)",
        "import os, resource; resource.prlimit(os.getppid(), resource.RLIMIT_NOFILE, (20, 20))",
        "import os, signal; os.kill(os.getppid(), signal.SIGKILL)",
        "import os, signal; os.kill(os.getppid(), signal.SIGINT)",
        "import os, signal; os.kill(os.getppid(), signal.SIGSTOP)",
    ],
)
def test_a_run_cannot_change_the_next(box, code):
    end_of(box, program(code, cpu_seconds=0.3))


@isolating
@pytest.mark.parametrize(
    "code",
    [
        "open('/tmp/left', 'w'); open('/dev/shm/left', 'w')",
        "import os; os.chmod('/tmp', 0)",
        "import os; os.setpriority(os.PRIO_PROCESS, 1, 19)",
        "import os, signal; os.kill(1, signal.SIGKILL); os.kill(1, signal.SIGSTOP)",
        "open('/proc/1/fd/1', 'w').write('forged')",
    ],
)
def test_a_run_cannot_change_the_sandbox(box, code):
    end_of(box, program(code))


@isolating
def test_a_run_cannot_stop_the_counting_process(box):
    job = call(LOOP, 100, counted=True, cpu_seconds=0.3)
    before = cost(box, job)
    code = """
        import os, signal
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            if pid not in (1, os.getpid(), os.getppid()):
                os.kill(pid, signal.SIGSTOP)
                print(pid)
    """
    assert answer(box, program(code))
    assert cost(box, job) == before


@isolating
def test_forking_hundreds_of_times_is_stopped(box):
    code = """
        import os, time
        for _ in range(400):
            if os.fork() == 0:
                time.sleep(20)
                os._exit(0)
    """
    outcome = end_of(box, program(code))
    assert outcome.verdict is Verdict.RUNTIME_ERROR and "BlockingIOError" in outcome.error


@everywhere
@pytest.mark.parametrize(
    "code",
    [
        "hoard = [b'x' * 2**20 for _ in range(400)]",
        "import os, time\nos.fork(); os.fork(); hoard = b'x' * (40 << 20); time.sleep(10)",
    ],
)
def test_hogging_memory_is_stopped(box, code):
    assert end_of(box, program(code, memory_bytes=64 << 20)).verdict is Verdict.MEMORY_LIMIT


@everywhere
@pytest.mark.parametrize(
    "code",
    [
        "for _ in range(10**5): print('x' * 1000)",
        "import sys\nfor _ in range(10**5): print('x' * 1000, file=sys.stderr)",
        "for name in range(700): open(str(name), 'wb').write(bytes(10**6))",
    ],
)
def test_endless_output_is_stopped(box, code):
    assert end_of(box, program(code, output_bytes=1 << 20)).verdict is Verdict.OUTPUT_LIMIT


@everywhere
@pytest.mark.parametrize(
    "code",
    [
        "for _ in range(10**9): pass",
        "sum(range(10**9))",
        "import time; time.sleep(60)",
        "import signal as s\nfor n in s.SIGPROF, s.SIGXCPU: s.signal(n, s.SIG_IGN)\nsum(range(2 * 10**9))",
    ],
)
def test_running_for_ever_is_stopped(box, code):
    assert end_of(box, program(code, cpu_seconds=0.1)).verdict is Verdict.TIMEOUT


@pytest.mark.parametrize("box", ["bubblewrap"], indirect=True)
def test_a_batch_that_uses_up_its_time_is_a_timeout_with_the_outputs_so_far(box):
    code = "import time\ndef f():\n    end = time.thread_time() + 0.02\n    while time.thread_time() < end: pass"
    outcome = box.run(Job(code, "f", (Value.of([]),) * 300, limits=Limits(cpu_seconds=0.1)))
    assert outcome.verdict is Verdict.TIMEOUT and 0 < len(outcome.outputs) < 300


@everywhere
def test_each_call_of_a_batch_is_charged_its_own_cpu_time(box):
    code = "import time\ndef f(busy, asleep):\n    time.sleep(asleep)\n    end = time.thread_time() + busy\n"
    code += "    while time.thread_time() < end: pass"
    calls = [[0.2, 0], *[[0.0004, 0]] * 500, [0, 0.2], [0.2, 0], [0, 0]]
    outcome = box.run(Job(code, "f", tuple(map(Value.of, calls))))
    for (busy, _), seconds in zip(calls, outcome.seconds, strict=True):
        assert 0.9 * busy <= seconds < busy + 0.1


@pytest.mark.parametrize("box", ["bubblewrap"], indirect=True)
@pytest.mark.parametrize("odd", [(1.5, {2: None}), Opaque("re.Match"), "x" * (2 << 20)], ids=type)
def test_each_call_of_a_batch_gets_its_own_input(box, odd):
    inputs = tuple(Value.of([each]) for each in ([1], odd, [1], "],["))
    assert box.run(Job("f = lambda each: [each]", "f", inputs)).outputs == inputs


@pytest.mark.parametrize("box", ["bubblewrap"], indirect=True)
def test_a_malformed_input_fails_its_own_call(box):
    outcome = box.run(Job("f = lambda each: each", "f", (Value("[1]"), Value("[2],[3]"), Value("[4]"))))
    assert (outcome.verdict, outcome.outputs) == (Verdict.RUNTIME_ERROR, (Value.of(1),))


@everywhere
def test_counts_repeat_and_grow_with_the_work(box):
    small, again, large = (cost(box, call(LOOP, n, counted=True)) for n in (10_000, 10_000, 20_000))
    assert small == again
    assert large / small == pytest.approx(2, rel=0.05)


@everywhere
def test_a_counted_run_is_stopped_at_its_instructions(box):
    assert box.run(call(LOOP, 10**7, counted=True, instructions=10**6)).verdict is Verdict.TIMEOUT
