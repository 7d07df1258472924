"""C++ through the real compiler, sandboxes and counter."""

import shutil
from dataclasses import replace

import pytest

from coffe_core.errors import MachineError
from coffe_core.execution.jobs import Cause, Verdict
from coffe_core.model.languages import LANGUAGES, Language
from coffe_core.model.tasks import Kind, Task
from coffe_core.model.values import Value
from coffe_core.replies.extraction import extract
from coffe_core.runner import RunOptions, open_runner
from tests.core.running import answer, cost, cpp, open_or_skip, program

SQUARES = """#include <cstdio>
int main() { long n, sum = 0; scanf("%ld", &n); for (long i = 0; i < n; i++) sum += i * i % 7; printf("%ld", sum); }
"""
CHANCE = """#include <cstdio>
#include <ctime>
#include <sys/random.h>
int main() {
    unsigned drawn;
    getrandom(&drawn, sizeof drawn, 0);
    long rounds = (drawn + time(0) + __builtin_ia32_rdtsc()) % 1000;
    while (clock() < CLOCKS_PER_SEC / 1000) rounds++;
    printf("%ld", rounds);
}
"""
MAIN = '#include <cstdio>\nint main() {\n    puts("1");\n}\n'
PRINT_ONE = Task(id="t", kind=Kind.STDIN, prompt="Print 1.")


@pytest.mark.parametrize("options", [{}, {"sandbox": "docker"}, {"sandbox": "host"}, {"runtime": "pinned"}], ids=str)
def test_it_is_built_run_and_counted_everywhere(options):
    with open_or_skip(**options) as runner:
        assert answer(runner, cpp(SQUARES, "1000")) == "2001"
        small, again, large = (cost(runner, cpp(SQUARES, n, counted=True)) for n in ("100000", "100000", "200000"))
        assert small == again and 5 < (large - small) / 100_000 < 30
        assert "g++" in runner.fingerprint(language=Language.CPP)["cpp_compiler"]
        assert "cpp_compiler" not in runner.fingerprint()


def test_a_count_is_what_the_loop_executes(runner):
    loop = '#include <cstdio>\nint main() { long n; scanf("%ld", &n); asm volatile("1: dec %0; jnz 1b" : "+r"(n)); }'
    fewer, more = (cost(runner, cpp(loop, n, counted=True)) for n in ("1000000", "9000000"))
    assert abs(more - fewer - 2 * 8_000_000) < 10  # Reading a 9 differs a little from reading a 1.


def test_a_program_that_looks_at_the_clock_and_draws_seeds_has_one_count(runner):
    first, second = (runner.run(cpp(CHANCE, counted=True), cache=False) for _ in range(2))
    assert (first.cost, first.outputs) == (second.cost, second.outputs) and first.cost > 3_000_000


def test_a_counter_of_time_sees_the_program():
    with open_runner(RunOptions(counter="time")) as runner:
        assert cost(runner, cpp(SQUARES, "50000000", counted=True)) > 3 * cost(runner, cpp(SQUARES, "1", counted=True))
        assert runner.run(cpp("int main() { __builtin_trap(); }", counted=True)).verdict is Verdict.RUNTIME_ERROR


@pytest.mark.parametrize(
    ("code", "verdict", "words"),
    [
        ("int main() { missing(); }", Verdict.SYNTAX_ERROR, "'missing' was not declared"),
        ("int f();", Verdict.SYNTAX_ERROR, "undefined reference to `main'"),
        ('#include "/etc/passwd"', Verdict.SYNTAX_ERROR, "No such file"),
        ("int main() { return 3; }", Verdict.RUNTIME_ERROR, "exit status 3"),
        ("int main() { *(volatile int *)0 = 1; }", Verdict.RUNTIME_ERROR, "signal 11"),
        ("char *volatile p; int main() { p = new char[3L << 30]; }", Verdict.MEMORY_LIMIT, ""),
        ("int main() { for (volatile int i = 0; i < 1;); }", Verdict.TIMEOUT, ""),
        ('#include <cstdio>\nint main() { for (;;) puts("word"); }', Verdict.OUTPUT_LIMIT, ""),
    ],
)
@pytest.mark.parametrize("counted", [False, True])
def test_each_failure_has_its_verdict(runner, code, verdict, words, counted):
    outcome = runner.run(cpp(code, counted=counted, cpu_seconds=0.5, instructions=10**8, output_bytes=10**5))
    assert outcome.verdict is verdict and words in outcome.error and outcome.cost is None


@pytest.mark.parametrize("counted", [False, True])
def test_the_stack_is_as_large_as_the_memory(runner, counted):
    deep = "int f(int n) { volatile char b[1000]; b[0] = 0; return n ? f(n - 1) + b[0] : 0; } "
    assert runner.run(cpp(deep + "int main() { return f(600000); }", counted=counted)).ok


def test_an_older_program_is_built_under_an_older_standard(runner):
    assert answer(runner, cpp('#include <cstdio>\nint concept = 4; int main() { printf("%d", concept); }')) == "4"


def test_it_is_built_once_for_all_inputs_and_later_runners(tmp_path, monkeypatch):
    monkeypatch.setenv("COFFE_CACHE", str(tmp_path))
    builds = []
    for given in ("3", "4"):
        with open_runner(RunOptions(workers=2)) as runner:
            execute = runner.executor.execute
            runner.executor.execute = lambda job, execute=execute: (builds.append(bool(job.build)), execute(job))[1]
            assert all(each.ok for each in runner.map_tasks(runner.run, [cpp(SQUARES, given * n) for n in (1, 2, 3)]))
    assert (sum(builds), len(builds)) == (1, 7)


@pytest.mark.parametrize(
    "trick",
    [
        'for (int fd = 3; fd < 1100; fd++) write(fd, "stop 1\\n", 7);',
        'for (int fd = 1010; fd < 1040; fd++) write(dup(fd), "stop 1\\n", 7);',
        'volatile long words[6] = {0x49430003}; asm volatile("rol $3,%%rdi; rol $13,%%rdi; rol $61,%%rdi; '
        'rol $51,%%rdi; xchg %%rbx,%%rbx" :: "a"(words) : "rdx", "memory");',
        "if (fork()) { wait(0); return 0; }",
        'if (argc == 1) execl(argv[0], argv[0], "again", (char *)0);',
    ],
    ids=["every descriptor", "a copy of the log", "a request", "a child", "itself again"],
)
def test_no_trick_hides_its_work(runner, trick):
    work = 'long n = 1000000; asm volatile("1: dec %0; jnz 1b" : "+r"(n));'
    code = f"#include <sys/wait.h>\n#include <unistd.h>\nint main(int argc, char **argv) {{ {trick} {work} }}"
    outcome = runner.run(cpp(code, counted=True))
    assert outcome.cost is None or outcome.cost > 2_000_000


def test_a_solution_does_not_see_the_compiler(runner):
    runner.run(cpp(SQUARES, "1"))
    assert answer(runner, program("import os\nprint(os.path.exists('/usr/include'))")) == "False\n"


def test_a_missing_compiler_is_no_verdict(tmp_path, monkeypatch):
    (tmp_path / "bwrap").symlink_to(shutil.which("bwrap"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with open_runner(RunOptions()) as runner, pytest.raises(MachineError, match="apt-get install -y g"):
        runner.run(cpp(SQUARES))


def test_a_compiler_that_is_too_old_is_no_verdict(monkeypatch):
    row = replace(Language.CPP.row, builds=(("-std=gnu++99",),))
    monkeypatch.setattr(Language, "row", property(lambda self: row))
    with open_runner(RunOptions()) as runner, pytest.raises(MachineError, match="even a trivial program"):
        runner.run(cpp(SQUARES))


def test_a_second_build_that_is_killed_leaves_no_syntax_error_behind(runner, monkeypatch):
    old = cpp('#include <cstdio>\nvoid f() throw(int) {}\nint main() { puts("old"); }')
    killed = ("--Killed signal",)  # The driver repeats an unknown option, and these are its words for a lack of memory.
    with monkeypatch.context() as patch:
        row = replace(Language.CPP.row, builds=(Language.CPP.row.builds[0], killed))
        patch.setitem(LANGUAGES, Language.CPP, row)
        assert runner.run(old).cause is Cause.KILLED
    assert answer(runner, old) == "old\n"


def test_a_header_beside_the_source_is_found(runner):
    files = (("lib/four.h", Value.of("#include <cstdio>\nconst int FOUR = 4;")),)
    assert answer(runner, replace(cpp('#include "lib/four.h"\nint main() { printf("%d", FOUR); }'), files=files)) == "4"


@pytest.mark.parametrize(
    "reply",
    [
        MAIN,
        f"Here it is:\n```cpp\n{MAIN}```\nIt runs in O(1).",
        f'```C++\n{MAIN}```\nThe heart of it:\n```cpp\nint main() {{\n    puts("1");\n}}\n```',
        f"A draft:\n```cpp\nint main() {{}}\n```\nBetter:\n```\n{MAIN}```\nInput:\n```\n1 2\n```",
        f"The program follows.\n\n{MAIN}\nThat is all.",
        f"<think>\n```python\nprint(2)\n```\n</think>\n```cpp\n{MAIN}",
        MAIN.replace("\n", "\r\n"),
    ],
)
def test_a_reply_has_the_language_of_its_code(reply):
    solution = extract(reply, PRINT_ONE)
    assert (solution.language, solution.code.strip()) == (Language.CPP, MAIN.strip())


@pytest.mark.parametrize("reply", [f"```cpp\n{MAIN}```\nOr:\n```python\nprint(1)\n```", "#include <x>\nprint(1)"])
def test_python_stays_python(reply):
    solution = extract(reply, PRINT_ONE)
    assert solution.language is Language.PYTHON and "print(1)" in solution.code
