"""Checks that read a task: its metadata, its imports, and whether another task is the same."""

import ast
import builtins
import hashlib
import re
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

from coffe_core.formats.comparisons import is_interactive
from coffe_core.formats.findings import Drop, mark
from coffe_core.judging.harnesses import harness_job
from coffe_core.model.compare import matches
from coffe_core.model.dataset import task_date
from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import Case, Kind, Task, UnitTests, normal_prompt
from curation.audit.findings import Auditor, Finding
from curation.wording import some


def check_metadata(auditor: Auditor, task: Task) -> Iterator[Finding]:
    for evidence in _unit_test_faults(task, task.unit_tests) if task.unit_tests else _case_faults(task):
        yield Finding(task.id, "metadata", evidence, "metadata")
    if not task.prompt.strip():
        yield Finding(task.id, "metadata", "its prompt is empty", "metadata")
    elif task.kind is Kind.CLASS and re.search("^class ", task.prompt, re.MULTILINE) and not parse_quietly(task.prompt):
        yield Finding(task.id, "metadata", "its skeleton is not valid Python", "metadata")
    if "date" in task.metadata and task_date(task) is None:
        yield Finding(task.id, "metadata", f"its date {task.metadata['date']!r} is not in ISO 8601 form", "metadata")
    if task.comparison.interactive or (task.kind is Kind.STDIN and is_interactive(task.prompt)):
        evidence = "its statement calls it interactive, which fixed inputs and outputs cannot judge"
        yield Finding(task.id, "interactive", evidence, "metadata")


def _case_faults(task: Task) -> Iterator[str]:
    if not task.tests:
        yield "it has no correctness tests"
    first: dict[str, tuple[int, Case]] = {}
    for number, case in enumerate(task.tests if not task.comparison.has_checker else ()):
        place, other = first.setdefault(case.input.digest, (number, case))
        if place == number or case.output is None or other.output is None:
            continue
        if not matches(task.kind, task.comparison, other.output, case.output):
            yield f"tests {place} ({mark(other)}) and {number} ({mark(case)}) expect different outputs for one input"


def _unit_test_faults(task: Task, tests: UnitTests) -> Iterator[str]:
    tree = parse_quietly(tests.code)
    if tree is None:
        yield "its tests are not valid Python"
        return
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
    names = [name.strip() for name in tests.classes]
    if not names:
        yield "it lists no test classes"
    yield from (f"test_classes spells {name!r} with white space" for name in tests.classes if name != name.strip())
    yield from (f"test_classes lists {name} {count} times" for name, count in Counter(names).items() if count > 1)
    methods = [item for item in task.metadata.get("methods_info") or () if isinstance(item, dict)]
    named = {
        "test_classes": names,
        "methods_info": [str(item["test_class"]) for item in methods if "test_class" in item],
    }
    for field, entries in named.items():
        for name in dict.fromkeys(entries):
            if name not in classes:
                yield f"{field} names {name!r}, which the tests do not define"
            elif not _has_tests(classes[name], classes):
                yield f"{field} names {name}, which has no tests"
    yield from _idle_tests(tree)
    bases = {ast.unparse(base) for node in classes.values() for base in node.bases}
    for name, node in classes.items():
        if name not in names and name not in bases and node.bases and _has_tests(node, classes):
            yield f"test_classes lacks {name}, so its tests never run"


def _idle_tests(tree: ast.Module) -> Iterator[str]:
    """Tests that look as if they ran."""
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    scopes = {"": list[ast.ClassDef | ast.FunctionDef](classes)}
    for node in classes:
        methods = (member for member in node.body if isinstance(member, ast.FunctionDef))
        scopes[f"{node.name}."] = [method for method in methods if method.name.startswith("test")]
    for scope, members in scopes.items():
        for name, count in Counter(member.name for member in members).items():
            if count > 1:
                yield f"its tests define {scope}{name} {count} times, so only the last one runs"
        for member in members:
            if any(re.match(r"(?:unittest\.)?skip\b", ast.unparse(each)) for each in member.decorator_list):
                yield f"{scope}{member.name} is always skipped, so it passes every solution"


def _has_tests(node: ast.ClassDef, classes: dict[str, ast.ClassDef]) -> bool:
    others = {name: other for name, other in classes.items() if other is not node}
    inherited = (_has_tests(others[name], others) for name in map(ast.unparse, node.bases) if name in others)
    return any(getattr(member, "name", "").startswith("test") for member in node.body) or any(inherited)


def check_imports(auditor: Auditor, task: Task) -> Iterator[Finding]:
    codes = [solution.code for solution in task.solutions[: auditor.ground_truths]]
    tests = task.unit_tests.code if task.unit_tests else ""
    wanted = {name for source in [task.preamble, tests, *codes] for name in _required_modules(parse_quietly(source))}
    own = {file.name.partition("/")[0].removesuffix(".py") for each in task.solutions for file in each.files}
    if packages := sorted(wanted - own - sys.stdlib_module_names):
        outcome = auditor.runner.run(harness_job("curation.harnesses.inspection", "unavailable", packages))
        if outcome.ok and (missing := outcome.outputs[0].get()):
            evidence = f"it imports {some(missing)}, which the dataset's environment does not declare"
            yield Finding(task.id, "missing_dependency", evidence, "imports")
    if tests and codes and (borrowed := _borrowed_imports(task, tests, codes[0])):
        evidence = f"its tests use {some(borrowed)}, which only the ground truth imports, so other solutions may fail"
        yield Finding(task.id, "missing_dependency", evidence, "imports")


def _required_modules(node: ast.AST | None) -> Iterator[str]:
    """An import within `try` has a way round its failure."""
    pending = [node] if node else []
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
        elif not isinstance(node, ast.Try):
            pending += ast.iter_child_nodes(node)


def _borrowed_imports(task: Task, tests: str, code: str) -> list[str]:
    nodes = _nodes(tests)
    granted = "\n".join([task.preamble, *re.findall(r"^(?:import|from) .*", task.prompt, re.MULTILINE)])
    bound = _imported(nodes + _nodes(granted)) | set(dir(builtins))
    bound |= {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    return [] if "*" in bound else sorted((used - bound) & _imported(_nodes(code)))


def _nodes(source: str) -> list[ast.AST]:
    return list(ast.walk(tree)) if (tree := parse_quietly(source)) else []


def _imported(nodes: list[ast.AST]) -> set[str]:
    return {(node.asname or node.name).partition(".")[0] for node in nodes if isinstance(node, ast.alias)}


class Duplicates:
    """Remembers two hashes of each task that it is shown."""

    def __init__(self) -> None:
        self._first: dict[bytes, str] = {}

    def check(self, task: Task) -> Iterator[Finding]:
        aspects: dict[str, Any] = {"prompt": normal_prompt(task.prompt).split()}
        if task.solutions and (task.tests or task.unit_tests):
            tests = task.unit_tests.code.split() if task.unit_tests else sorted(map(mark, task.tests))
            aspects["ground truth and tests"] = task.solutions[0].code.split(), tests
        keys = {name: hashlib.sha256(ascii(content).encode()).digest() for name, content in aspects.items() if content}
        earlier = {name: self._first.setdefault(key, task.id) for name, key in keys.items()}
        for name, other in earlier.items():
            if other != task.id:
                drop = (Drop(what="task"),)
                yield Finding(task.id, "duplicate", f"it has the same {name} as {other}", "duplicates", drop, other)
                return
