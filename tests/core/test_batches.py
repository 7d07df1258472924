import pytest

from coffe_core.execution.jobs import Cause
from coffe_core.judging.batches import run_many
from coffe_core.model.values import Value
from tests.stgen.examples import function_task, stdin_task


def results(runner, task, *inputs):
    runs = run_many(runner, task, task.solutions[0], [Value.of(given) for given in inputs], 1000)
    return [run.cause or run.output.get() for run in runs], runs


@pytest.mark.parametrize(
    "code",
    [
        "print(2 * int(input()))",
        "print(2 * int(open(0).read())); exit()",
        "import os\nos.write(1, b'%d\\n' % (2 * int(os.read(0, 9))))\nos._exit(0)",
        "import threading\nthreading.Thread(target=lambda: print(2 * int(input()))).start()",
        "import sys\nout = open(1, 'w')\nout.write(f'{2 * int(sys.stdin.buffer.read())}\\n')",
    ],
)
def test_a_program_gets_each_input_afresh_however_it_reads_and_writes(runner, code):
    assert results(runner, stdin_task("", codes=[code]), "400\n", "1\n")[0] == ["800\n", "2\n"]


def test_a_failure_costs_one_input_and_lines_are_counted(runner):
    code = "def f(n):\n    while n != 0:\n        n -= 1\n    return 6 // (1 + n)"
    outputs, runs = results(runner, function_task(code), [-1], ["x"], [5])
    assert outputs == [Cause.CAP, Cause.EXCEPTION, 6] and runs[2].lines[3] == 5
