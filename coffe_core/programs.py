"""What the top-level statements of a program define and use, and the edits that leave its meaning alone."""

import ast
import builtins
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from coffe_core.syntax import global_names, parse_quietly

Function = ast.FunctionDef | ast.AsyncFunctionDef
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
_ALWAYS_DEFINED = frozenset(dir(builtins)) | {"__file__", "exit", "quit"}
_TALKING_NAMES = frozenset({"print", "pprint", "input", "exit", "quit", "unittest", "doctest", "pytest", "timeit"})
_TALKING_ATTRIBUTES = frozenset({"stdin", "stdout", "argv", "exit"})


@dataclass(frozen=True, eq=False)
class Statement:
    node: ast.stmt
    lines: range
    """Counted from 0, with decorators."""
    text: str

    @cached_property
    def _names(self) -> tuple[frozenset[str], frozenset[str]]:
        return global_names(self.text)

    @property
    def binds(self) -> frozenset[str]:
        return self._names[0]

    @property
    def uses(self) -> frozenset[str]:
        return self._names[1]

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, _DEFINITIONS)

    @property
    def talks(self) -> bool:
        """Whether it prints, reads input or asserts, as an example or a self-test does."""
        return bool(self.uses & _TALKING_NAMES) or any(
            isinstance(node, ast.Assert) or (isinstance(node, ast.Attribute) and node.attr in _TALKING_ATTRIBUTES)
            for node in ast.walk(self.node)
        )


@dataclass(frozen=True)
class Program:
    text: str
    tree: ast.Module

    @classmethod
    def parse(cls, text: str) -> "Program | None":
        tree = parse_quietly(text)
        return cls(text, tree) if tree else None

    @cached_property
    def statements(self) -> list[Statement]:
        lines = self.text.split("\n")
        spans = [(node, _lines_of(node)) for node in self.tree.body]
        return [Statement(node, span, "\n".join(lines[span.start : span.stop])) for node, span in spans]

    @cached_property
    def binds(self) -> frozenset[str]:
        return frozenset(name for statement in self.statements for name in statement.binds)

    @property
    def undefined(self) -> frozenset[str]:
        return frozenset(name for statement in self.statements for name in statement.uses) - self.binds

    @property
    def returns_at_top_level(self) -> bool:
        """The parser allows it, and it marks the body of a function."""
        return any(isinstance(node, ast.Return | ast.Yield) for node in _outside_functions(self.tree))

    def reach(self, names: Iterable[str], barred: Iterable[str] = ()) -> set[str]:
        """These names and all that their definitions use, directly or not, without passing through `barred`."""
        reached, size = set(names), -1
        while size != len(reached):
            size, open_names = len(reached), reached.difference(barred)
            reached.update(name for each in self.statements if each.binds & open_names for name in each.uses)
        return reached


def without_examples(program: Program, entry: str) -> Program:
    """Drop the top-level statements that only show off or test `entry`: a wrong self-test must not fail it."""
    if all(statement.is_definition for statement in program.statements):
        return program
    needed = program.reach([entry])
    defined = {name for each in program.statements if each.is_definition for name in each.binds}
    state = (needed & program.binds) - {name for name in defined if not _is_variable(program, name)}
    lost: set[str] = set()
    dropped: set[int] = set()
    for statement in program.statements:
        touched = program.reach(statement.uses, barred=[entry])
        if statement.is_definition or statement.binds & needed or touched & state:
            continue
        helpers = [each for each in program.statements if each.is_definition and each.binds & (touched - needed)]
        keeps_a_result = entry in touched and isinstance(statement.node, ast.Assign) and bool(statement.binds)
        if keeps_a_result or statement.talks or touched & lost or any(each.talks for each in helpers):
            lost |= statement.binds
            dropped.update(statement.lines)
    kept = "\n".join(line for number, line in enumerate(program.text.split("\n")) if number not in dropped)
    return (dropped and Program.parse(kept.rstrip() + "\n")) or program


def with_definitions(program: Program, sources: Sequence[Program]) -> Program:
    """Put in front what `program` uses and does not define, each from the first of `sources` that has it."""
    missing = set(program.undefined - _ALWAYS_DEFINED) if sources else set()
    known, borrowed = set(program.binds), []
    for source in sources:
        wanted = source.reach(missing & source.binds, barred=known) - known
        taken = [each for each in source.statements if missing and _supplies(each, wanted, source, known)]
        borrowed.append("".join(f"{text}\n" for text in dict.fromkeys(each.text for each in taken)))
        known.update(name for each in taken for name in each.binds)
        missing = (missing | wanted) - known - _ALWAYS_DEFINED
    if not any(borrowed):
        return program
    futures = [each.lines.stop for each in program.statements if getattr(each.node, "module", "") == "__future__"]
    lines, start = program.text.split("\n"), max(futures, default=0)
    return Program.parse("\n".join([*lines[:start], *filter(None, reversed(borrowed)), *lines[start:]])) or program


def indented(program: Program) -> str:
    """One level deeper, except inside strings that span lines."""
    strings = (node for node in ast.walk(program.tree) if isinstance(node, ast.Constant | ast.JoinedStr))
    inside = {number for node in strings for number in range(node.lineno, node.end_lineno or 0)}
    lines = enumerate(program.text.split("\n"))
    return "\n".join(line if number in inside or not line else f"    {line}" for number, line in lines)


def is_stub(function: Function) -> bool:
    return all(
        isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        for node in function.body
    )


def _supplies(statement: Statement, wanted: set[str], source: Program, known: set[str]) -> bool:
    if isinstance(statement.node, ast.ImportFrom) and statement.node.names[0].name == "*":
        return True
    if statement.is_definition or statement.binds & wanted:
        return bool(statement.binds & wanted) and (statement.is_definition or not statement.talks)
    # A loop that fills a table belongs to the table.
    variables = {name for name in wanted if _is_variable(source, name)}
    return bool(statement.uses & variables) and not statement.talks and not statement.uses & known


def _is_variable(program: Program, name: str) -> bool:
    """Whether something other than a plain `def`, `class` or `import` binds it."""
    return any(
        name in each.binds
        and not isinstance(each.node, ast.Import | ast.ImportFrom)
        and getattr(each.node, "name", None) != name
        for each in program.statements
    )


def _lines_of(node: ast.stmt) -> range:
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
    return range(first - 1, node.end_lineno or first)


def _outside_functions(tree: ast.AST) -> Iterator[ast.AST]:
    pending = [tree]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, Function | ast.Lambda):
            pending.extend(ast.iter_child_nodes(node))
