"""A program gets the verdict that `python prog.py` would give it. CI runs these under the newest Python too."""

import subprocess
import sys
import venv
from dataclasses import replace
from textwrap import dedent

import pytest

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Cause, Job, Verdict
from coffe_core.judging.costs import measure
from coffe_core.judging.verdicts import run_on
from coffe_core.model.tasks import Case, Solution
from coffe_core.model.values import Value
from coffe_core.runner import RunOptions, open_runner
from tests.core.running import answer, call, cost, program
from tests.stgen.examples import stdin_task

PROGRAMS = {
    "a buffer of its own": """
        import io, os, sys
        class Fast(io.IOBase):
            def __init__(self, file): self.number, self.parts = file.fileno(), []
            def write(self, text): self.parts.append(text)
            def flush(self):
                os.write(self.number, JOINT.join(self.parts).encode())
                self.parts.clear()
        sys.stdout = Fast(sys.stdout)
        JOINT = ""
        print(input()[::-1])
    """,
    "a finaliser that needs a later name": """
        class Out:
            def __del__(self): print(*parts)
        out = Out()
        parts = [input()]
    """,
    "a writer in a cycle": """
        import sys
        class Out:
            def __init__(self):
                self.parts = []
                self.write = lambda text: self.parts.append(text)
            def __del__(self): later.write("".join(self.parts))
        out = Out()
        later = sys.stdout
        out.write(input())
    """,
    "a buffer that is not the standard output": """
        import io, os
        class Fast(io.IOBase):
            def __init__(self):
                self.buffer = io.BytesIO()
                self.write = lambda text: self.buffer.write(text.encode())
            def flush(self):
                os.write(1, self.buffer.getvalue())
                self.buffer.truncate(0)
        out = Fast()
        out.write(input())
    """,
    "a file in a class": "class IO:\n    file = open(1, 'w')\nIO.file.write(input())",
    "a file among the builtins": "import builtins\nbuiltins.print = open(1, 'w').write\nprint(input())",
    "a file beside a handler": "import signal\nsignal.signal(10, lambda *_: 0)\nf = open(1, 'w')\nf.write(input())",
    "a hook that exits": "import sys\nsys.excepthook = lambda *_: sys.exit(0)\nwhile True: print(input())",
    "a byte-order mark": "\ufeffprint(input())",
    "no standard output left": "import sys\ndel sys.stdout",
    "a file that is never closed": "def main(): write(input())\nwrite = open(1, 'w').write\nmain()",
    "output that cannot be flushed": """
        import sys
        class Out:
            def write(self, text): pass
        sys.stdout = Out()
    """,
    "output at exit": """
        import atexit, io, os, sys
        sys.stdout = io.StringIO()
        atexit.register(lambda: os.write(1, sys.stdout.getvalue().encode()))
        print(input())
    """,
    "a user": "import getpass\nprint(bool(getpass.getuser()), callable(help), bool(copyright))",
    "keywords for a thread": "from threading import *\ndef f(n): print(n)\nThread(target=f, kwargs={'n': 4}).start()",
    "slices": "word = input()\nprint(word[1:], word[::-1], word[:2])",
    "an exit with a message": "print(1)\nexit('no')",
    "an exit without clean-up": "import os\nprint(1, flush=True)\nprint(2)\nos._exit(0)",
}
MEMOISED = """
import functools, threading
@functools.cache
def depth(n): return n and depth(n - 1) + 1
def main(): print(depth(100_000))
"""


@pytest.mark.parametrize("code", PROGRAMS.values(), ids=PROGRAMS)
@pytest.mark.parametrize("counted", [False, True])
def test_it_ends_and_prints_as_under_plain_python(runner, tmp_path, code, counted):
    (tmp_path / "prog.py").write_text(dedent(code))
    plain = subprocess.run([sys.executable, "-I", tmp_path / "prog.py"], input="abc\n", capture_output=True, text=True)
    outcome = runner.run(program(code, "abc\n", counted=counted))
    assert [each.get() for each in outcome.outputs] == ([] if plain.returncode else [plain.stdout]), outcome
    assert (outcome.cost is not None) is (counted and outcome.ok)


@pytest.mark.parametrize("start", ["main()", "threading.Thread(target=main).start()"])
@pytest.mark.parametrize("counted", [False, True])
def test_a_memoised_recursion_goes_as_deep_as_we_promise(runner, start, counted):
    assert answer(runner, program(MEMOISED + start, counted=counted)) == "100000\n"


def test_windows_line_ends_do_not_reach_a_program(runner):
    code = "import sys\nprint(len(sys.stdin.buffer.readline()), len(sys.stdin.buffer.read()))"
    assert answer(runner, program(code, "abc\r\nde\r\n")) == "4 3\n"


def test_the_normal_form_changes_no_verdict(runner):
    code = "def g(count=0): return count\nimport operator\n"
    code += "import functools\np = functools.partial(g)\np.keywords[input()] = 7\n"
    code += "try: print(p())\nexcept TypeError: print(0)"
    case = Case(input=Value.of("count"), output=Value.of("7"))
    assert answer(runner, program(code, "count", counted=True)) == "0\n"
    assert measure(runner, stdin_task(""), Solution(code=code), case).verdict is Verdict.PASS


def test_the_two_forms_are_not_two_guesses(runner):
    guesser = Solution(code="def guess(): pass\nprint('guess' in repr(guess))")
    cases = (Case(input=Value.of(""), output=Value.of(answer)) for answer in ("False", "True"))
    cells = [measure(runner, stdin_task(""), guesser, case) for case in cases]
    assert [cell.cost is None for cell in cells] == [False, True]


def test_a_run_finds_no_time_that_the_last_one_set(runner):
    runner.run(program("import os\nfor folder in '/tmp', '/dev/shm': os.utime(folder, (7, 7))"), cache=False)
    code = "import os\nprint([7 in os.stat(folder)[7:9] for folder in ('/tmp', '/dev/shm')])"
    assert answer(runner, program(code)) == "[False, False]\n"


def test_a_broken_preamble_is_the_tasks_fault(runner):
    with pytest.raises(TaskError, match="its preamble is not valid Python"):
        runner.run(replace(program("print(1)"), preamble="import ("))


def test_an_attributes_name_does_not_decide_what_is_counted(runner):
    code = "class C:\n    NAME = False\ndef f(n): return C.NAME or list(range(n))"
    one, other = (
        cost(runner, call(code.replace("NAME", name), 9999, counted=True)) for name in ("watch", "monitoring")
    )
    assert one == pytest.approx(other, rel=0.01) and cost(runner, call(code, 9999, counted=True)) > 10**5


def test_compiling_has_a_deadline(runner):
    code = (
        "".join(f"{' ' * at}try: pass\n{' ' * at}finally:\n" for at in range(9)) + f"{' ' * 9}x = [{'f(x),' * 10**5}]"
    )
    outcome = runner.run(program(code))
    assert outcome.cause in (Cause.PROCESS_TIME, Cause.SYNTAX) and answer(runner, program("print(1)")) == "1\n"


def test_a_programs_inputs_share_a_request_and_nothing_else(runner):
    code = "import os\nassert not os.path.exists('seen')\nopen('seen', 'w')\nprint(6 // int(input()))"
    inputs = [Value.of(text) for text in "123056"]
    outcome = runner.run(Job(code, None, tuple(inputs)))
    assert [each.get() for each in outcome.outputs] == ["6\n", "3\n", "2\n"] and "ZeroDivision" in outcome.error
    outputs = [output and output.get() for output, _ in run_on(runner, stdin_task(""), Solution(code=code), inputs)]
    assert outputs == ["6\n", "3\n", "2\n", None, "1\n", "1\n"]


def test_a_stopped_run_leaves_its_zygote_warm(runner):
    parent = program("import os\nprint(os.getppid())", counted=True)
    sleeper = replace(parent, code="import time\ntime.sleep(60)", limits=replace(parent.limits, cpu_seconds=0.01))
    before = answer(runner, parent)
    assert runner.run(sleeper, cache=False).cause is Cause.WALL_TIME
    assert answer(runner, parent) == before


def test_another_interpreters_pth_files_are_read(tmp_path):
    venv.create(tmp_path)
    (packages,) = tmp_path.glob("lib/*/site-packages")
    (packages / "extra.pth").write_text("more\n")
    (packages / "more").mkdir()
    (packages / "more/helper.py").write_text("ANSWER = 42\n")
    with open_runner(RunOptions(python=str(tmp_path / "bin/python"), workers=1)) as other:
        assert answer(other, program("import helper\nprint(helper.ANSWER)")) == "42\n"
