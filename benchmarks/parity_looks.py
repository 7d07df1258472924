"""Whether copies of COFFE's references that differ only in looks tie with them. See `docs/measuring.md`."""

import argparse
import ast
import builtins
import random
from collections import Counter
from collections.abc import Callable

from coffe_core.catalogue import load_dataset
from coffe_core.execution.jobs import Limits
from coffe_core.judging.costs import count_row
from coffe_core.judging.stress import build_suite
from coffe_core.model.tasks import Task
from coffe_core.runner import Runner, RunOptions, open_runner
from coffe_core.terminal.printing import say, show_table

MARGIN = 0.05
RESULTS = "tie", "cheaper", "5% cheaper", "costlier", "failed"


def with_hints(code: str) -> str:
    tree = ast.parse(code)
    for function in _functions(tree):
        function.returns = ast.Name("Any")
        for parameter in function.args.args:
            parameter.annotation = ast.parse("Optional[List[int]]", mode="eval").body
    return "from typing import Any, List, Optional\n" + ast.unparse(tree)


def with_docstrings(code: str) -> str:
    tree = ast.parse(code)
    for node in (tree, *_functions(tree)):
        node.body.insert(0, ast.Expr(ast.Constant("Solves the problem as efficiently as can be. " * 4)))
    return ast.unparse(tree)


def with_imports(code: str) -> str:
    return f"import math\nimport json, os\nfrom collections import ChainMap\n{code}"


def renamed(code: str) -> str:
    """Every variable and parameter, but for names that also mean something else."""
    nodes = list(ast.walk(tree := ast.parse(code)))
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    names |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    others = {getattr(node, field, None) for node in nodes for field in ("name", "asname", "attr")}
    names -= {*vars(builtins), *others, *(node.arg for node in nodes if isinstance(node, ast.keyword))}

    def new(name: str) -> str:
        return f"the_{name}_value" if name in names else name

    for node in nodes:
        if isinstance(node, ast.Name):
            node.id = new(node.id)
        elif isinstance(node, ast.arg):
            node.arg = new(node.arg)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            node.names = list(map(new, node.names))
    return ast.unparse(tree)


def _functions(tree: ast.Module) -> list[ast.FunctionDef]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]


LOOKS: dict[str, Callable[[str], str]] = {
    "type hints": with_hints,
    "docstrings": with_docstrings,
    "unused imports": with_imports,
    "renamed variables": renamed,
}


def compare(runner: Runner, task: Task, limits: Limits) -> dict[str, str]:
    """On the first stress test. Empty if the reference does not finish it below the cap."""
    task = task.replace(stress_tests=task.stress_tests[:1], solutions=task.solutions[:1])
    cases, reference = build_suite(runner, task).cases, task.solutions[0]
    own = count_row(runner, task, reference, cases, limits)
    if not own.is_sound or own.capped:
        return {}
    results = {}
    for look, dress in LOOKS.items():
        row = count_row(runner, task, reference.replace(code=dress(reference.code)), cases, limits)
        results[look] = _result(row.total / own.total) if row.is_sound else "failed"
        if results[look] != "tie":
            say(f"{task.id}, {look}: {row.total:,} for {own.total:,}")
    return results


def _result(ratio: float) -> str:
    if ratio < 1:
        return "5% cheaper" if ratio <= 1 - MARGIN else "cheaper"
    return "tie" if ratio == 1 else "costlier"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default="function")
    parser.add_argument("--tasks", type=int, default=100, help="how many to draw, with seed 0")
    parser.add_argument("--cap", type=float, default=5e7, help="a task whose reference costs more is left out")
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    tasks = [task for task in load_dataset(given.dataset).tasks() if task.solutions and task.stress_tests]
    tasks = random.Random(0).sample(tasks, min(given.tasks, len(tasks)))
    with open_runner(RunOptions(workers=given.workers)) as opened:
        found = list(opened.map_tasks(lambda task: compare(opened, task, Limits(instructions=int(given.cap))), tasks))
    counts = Counter(pair for results in found for pair in results.items())
    rows = [[look, *(counts[look, result] for result in RESULTS)] for look in LOOKS]
    show_table([given.dataset, *RESULTS], rows, f"{sum(map(bool, found))} of {len(tasks)} tasks were below the cap.")
