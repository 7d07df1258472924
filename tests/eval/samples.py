"""A tiny benchmark whose right scores are known."""

import json

from coffe_core.formats.folder import write_manifest, write_tasks
from coffe_core.model.info import DatasetInfo
from coffe_core.model.tasks import Case, Kind, Solution, StressCase, Task
from coffe_core.model.values import Value
from coffe_eval import EvaluateOptions
from coffe_eval.scoring.samples import score_task

CAP = 50_000_000
FORMULA = "def total(n):\n    return n * (n - 1) // 2\n"
BUILTIN = "def total(n):\n    return sum(range(n))\n"
LOOP = """\
def total(n):
    s = 0
    for i in range(n):
        for _ in range(5):
            s += i
    return s // 5
"""
WRONG = "def total(n):\n    return n\n"
CHEAT = "def total(n):\n    return 6 if n == 4 else 0\n"
ECHO = "print(sum(int(word) for word in input().split()))\n"
MARKUP = "</pre></details><script>document.title='taken'</script><img src=x onerror=\"document.title='taken'\">"


def case(given, expected, group=""):
    return Case(input=Value.of(given), output=Value.of(expected), group=group)


def total_task(*solutions, sizes=(3000, 5000), **fields):
    return Task(
        id="sum/below",
        kind=Kind.FUNCTION,
        prompt="Write a Python function total(n) that adds the numbers below n.",
        entry_point="total",
        solutions=tuple(Solution(code=code) for code in solutions),
        tests=(case([4], 6, "base"), case([0], 0, "plus"), case([1], 0, "plus")),
        stress_tests=tuple(StressCase(input=Value.of([size])) for size in sizes),
    ).replace(**fields)


TASKS = [
    total_task(LOOP, BUILTIN, metadata={"difficulty": "easy", "date": "2024-01-31T21:00:00", "part": 1}),
    Task(
        id="sum/line",
        kind=Kind.STDIN,
        prompt=f"Add the numbers on a line. {MARKUP}",
        solutions=(Solution(code=ECHO),),
        tests=(case("1 2\n", "3\n", "base"), case("-1 2\n", "1\n", "plus")),
        stress_tests=(StressCase(input=Value.of("7 " * 2000)),),
        metadata={"difficulty": "hard", "date": "2024-02-01", "part": 2},
    ),
]
MODELS = {
    "keen": {
        "sum/below": [FORMULA, BUILTIN, CHEAT, WRONG],
        "sum/line": ["print(sum(map(int, input().split())))\n", ECHO, "print(3)\n", f"print({MARKUP!r})\n"],
    },
    "lazy": {"SUM/BELOW": [LOOP], "sum/absent": ["pass"]},
}


def score(runner, task, *replies, **options):
    predictions = {"m": [(reply, None) for reply in replies]}
    return score_task(runner, task, predictions, DatasetInfo(name="test"), EvaluateOptions(**{"cap": CAP, **options}))


def write_dataset(folder, tasks, **info):
    folder.mkdir()
    write_manifest(folder, DatasetInfo(name=folder.name, **info), *write_tasks(folder, tasks))
    return folder


def write_predictions(path, replies):
    rows = ({"task_id": task, "solution": reply} for task, each in replies.items() for reply in each)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
