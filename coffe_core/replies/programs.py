"""What the top-level statements of a program define and use, and the edits that leave its meaning alone."""

import ast
import builtins
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from coffe_core.model.syntax import global_names, parse_quietly

Function = ast.FunctionDef | ast.AsyncFunctionDef
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
_ALWAYS_DEFINED = frozenset(dir(builtins)) | {"__file__", "exit", "quit"}
_TALKING_NAMES = frozenset({"print", "pprint", "input", "exit", "quit", "unittest", "doctest", "pytest", "timeit"})
_TALKING_ATTRIBUTES = frozenset({"stdin", "stdout", "argv", "exit"})


@dataclass(frozen=True, eq=False)
class TopLevelStatement:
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

    @cached_property
    def words(self) -> frozenset[str]:
        """The names and attributes that it looks up or imports. Those in comments and strings are not among them."""
        if isinstance(self.node, ast.ImportFrom):
            return frozenset(each.name for each in self.node.names)
        nodes = (node for node in ast.walk(self.node) if isinstance(node, ast.Name | ast.Attribute))
        loaded = (node for node in nodes if isinstance(node.ctx, ast.Load))
        return frozenset(node.id if isinstance(node, ast.Name) else node.attr for node in loaded)

    @property
    def callee(self) -> str | None:
        """The function whose result it assigns, as in `x = callee(1)`."""
        value = self.node.value if isinstance(self.node, ast.Assign | ast.AnnAssign) else None
        return value.func.id if isinstance(value, ast.Call) and isinstance(value.func, ast.Name) else None

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, _DEFINITIONS)

    @property
    def imports_everything(self) -> bool:
        return isinstance(self.node, ast.ImportFrom) and self.node.names[0].name == "*"

    @cached_property
    def alters(self) -> frozenset[str]:
        """The module-level names whose attributes or items it assigns."""
        parts = (node for node in ast.walk(self.node) if isinstance(node, ast.Attribute | ast.Subscript))
        owners = (each for node in parts if not isinstance(node.ctx, ast.Load) for each in ast.walk(node.value))
        return self.uses & {each.id for each in owners if isinstance(each, ast.Name)}

    @cached_property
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
    def statements(self) -> list[TopLevelStatement]:
        lines = self.text.split("\n")
        spans = [(node, _lines_of(node)) for node in self.tree.body]
        return [TopLevelStatement(node, span, "\n".join(lines[span.start : span.stop])) for node, span in spans]

    @cached_property
    def binders(self) -> dict[str, list[TopLevelStatement]]:
        """For each name that the program binds, the statements that do."""
        found: dict[str, list[TopLevelStatement]] = {}
        for statement in self.statements:
            for name in statement.binds:
                found.setdefault(name, []).append(statement)
        return found

    @cached_property
    def binds(self) -> frozenset[str]:
        return frozenset(self.binders)

    @property
    def undefined(self) -> frozenset[str]:
        return frozenset(name for statement in self.statements for name in statement.uses) - self.binds

    @property
    def missing(self) -> frozenset[str]:
        return self.undefined - _ALWAYS_DEFINED

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(word for statement in self.statements for word in statement.words)

    @property
    def imports_everything(self) -> bool:
        return any(statement.imports_everything for statement in self.statements)

    @property
    def returns_at_top_level(self) -> bool:
        """The parser allows it, and it marks the body of a function."""
        return any(isinstance(node, ast.Return | ast.Yield) for node in _outside_functions(self.tree))

    def reach(self, names: Iterable[str], barred: Container[str] = ()) -> set[str]:
        """These names and all that their definitions use, directly or not, without passing through `barred`."""
        reached = set(names)
        pending = list(reached)
        while pending:
            name = pending.pop()
            for statement in () if name in barred else self.binders.get(name, ()):
                pending += statement.uses - reached
                reached |= statement.uses
        return reached


def without_examples(program: Program, entry: str) -> Program:
    """Drop the top-level statements that only show off or test `entry`: a wrong self-test must not fail it."""
    if all(statement.is_definition for statement in program.statements):
        return program
    program = _without_shadowing(program, entry)
    needed = program.reach([entry])
    state = {name for name in needed - {entry} if _may_hold_state(program, name)}
    # A variable that examples bind over and over leads nowhere new, and following it would take quadratic time.
    barred = {entry} | {
        name for name in program.binds - needed if not any(s.is_definition for s in program.binders[name])
    }
    lost: set[str] = set()
    dropped: set[int] = set()
    for statement in program.statements:
        if statement.is_definition:
            continue
        touched = program.reach(statement.uses, barred)
        called = [
            each for name in touched - needed - barred for each in program.binders.get(name, ()) if each.is_definition
        ]
        if touched & state or any((each.binds | each.alters) & needed for each in [statement, *called]):
            continue
        keeps_a_result = entry in touched and isinstance(statement.node, ast.Assign) and bool(statement.binds)
        if keeps_a_result or touched & lost or any(each.talks for each in [statement, *called]):
            lost |= statement.binds
            dropped.update(statement.lines)
    return _without_lines(program, dropped)


def _without_shadowing(program: Program, entry: str) -> Program:
    """An example such as `sum = entry(x)` works once, and takes the built-in from every later call."""
    lost: set[str] = set()
    dropped: set[int] = set()
    for statement in program.statements:
        shadows = statement.callee == entry and statement.binds and statement.binds <= _ALWAYS_DEFINED | {entry}
        if shadows or (statement.uses & lost and not statement.is_definition):
            lost |= statement.binds
            dropped.update(statement.lines)
    return _without_lines(program, dropped)


def _without_lines(program: Program, dropped: set[int]) -> Program:
    kept = "\n".join(line for number, line in enumerate(program.text.split("\n")) if number not in dropped)
    return (dropped and Program.parse(kept.rstrip() + "\n")) or program


def with_definitions(program: Program, sources: Sequence[Program]) -> Program:
    """Put in front what `program` uses and does not define, each from the first of `sources` that has it."""
    remaining = list(sources)
    while remaining and (missing := program.missing):
        source = next((each for each in remaining if each.binds & missing or each.imports_everything), None)
        if source is None:
            break
        remaining.remove(source)
        wanted = source.reach(missing, barred=program.binds) - program.binds
        texts = dict.fromkeys(each.text for each in source.statements if _supplies(each, wanted, source, program.binds))
        futures = [each.lines.stop for each in program.statements if getattr(each.node, "module", "") == "__future__"]
        lines, start = program.text.split("\n"), max(futures, default=0)
        program = Program.parse("\n".join([*lines[:start], *texts, "", *lines[start:]])) or program
    return program


def indented(program: Program) -> str:
    """One level deeper, except inside strings that span lines."""
    strings = (node for node in ast.walk(program.tree) if isinstance(node, ast.Constant | ast.JoinedStr))
    inside = {number for node in strings for number in range(node.lineno, node.end_lineno or 0)}
    lines = enumerate(program.text.split("\n"))
    return "\n".join(line if number in inside or not line else f"    {line}" for number, line in lines)


def is_stub(function: Function) -> bool:
    return all(
        isinstance(node, ast.Pass)
        or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        or (isinstance(node, ast.Raise) and _raises(node) == "NotImplementedError")
        for node in function.body
    )


def _raises(node: ast.Raise) -> str:
    return getattr(getattr(node.exc, "func", node.exc), "id", "")


def _supplies(statement: TopLevelStatement, wanted: set[str], source: Program, known: frozenset[str]) -> bool:
    if statement.is_definition:
        return bool(statement.binds & wanted) or statement.imports_everything
    # A loop that fills a table belongs to the table.
    fills = any(_may_hold_state(source, name) for name in statement.uses & wanted) and not statement.uses & known
    return (bool(statement.binds & wanted) or fills) and not statement.talks


def _may_hold_state(program: Program, name: str) -> bool:
    """Whether something other than a plain `def` or an `import` binds it."""
    return any(
        not isinstance(each.node, ast.Import | ast.ImportFrom)
        and not (isinstance(each.node, Function) and each.node.name == name)
        for each in program.binders.get(name, ())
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
