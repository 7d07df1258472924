"""What the top-level statements of a program define and use, and the edits that leave its meaning alone."""

import ast
import builtins
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from coffe_core.model.syntax import global_names, parse_quietly

Function = ast.FunctionDef | ast.AsyncFunctionDef
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
_ALWAYS_DEFINED = frozenset(dir(builtins)) | {"__file__", "exit", "quit"}
_TALKING_NAMES = frozenset({"print", "pprint", "input", "exit", "quit", "unittest", "doctest", "pytest", "timeit"})
_TALKING_ATTRIBUTES = frozenset({"stdin", "stdout", "argv", "exit"})


@dataclass(frozen=True, eq=False)
class TopLevelStatement:
    node: ast.stmt | ast.Module
    """Statements that share a line count as one, and have a module for their node."""
    lines: range
    """Counted from 0, with decorators."""
    text: str
    binds: frozenset[str]
    uses: frozenset[str]

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, _DEFINITIONS)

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
        groups: list[list[ast.stmt]] = []
        for node in self.tree.body:
            if not groups or node.lineno != groups[-1][-1].end_lineno:
                groups.append([])
            groups[-1].append(node)
        lines, found = self.text.split("\n"), []
        for nodes in groups:
            start = min(each.lineno for each in [nodes[0], *getattr(nodes[0], "decorator_list", [])]) - 1
            span = range(start, nodes[-1].end_lineno or 0)
            node_or_line = ast.Module(nodes, []) if nodes[1:] else nodes[0]
            text = "\n".join(lines[span.start : span.stop])
            found.append(TopLevelStatement(node_or_line, span, text, *global_names(text)))
        return found

    @cached_property
    def functions(self) -> dict[str, Function]:
        """By `name`, or `Class.name`."""
        found: dict[str, Function] = {}
        for node in self.tree.body:
            if isinstance(node, Function):
                found[node.name] = node
            elif isinstance(node, ast.ClassDef):
                found.update({f"{node.name}.{each.name}": each for each in node.body if isinstance(each, Function)})
        return found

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

    @cached_property
    def missing(self) -> frozenset[str]:
        return frozenset(name for each in self.statements for name in each.uses) - self.binds - _ALWAYS_DEFINED

    @property
    def returns_at_top_level(self) -> bool:
        """The parser allows it, and it marks the body of a function."""
        return any(isinstance(node, ast.Return | ast.Yield) for node in _outside_functions(self.tree))

    def holds_state(self, name: str) -> bool:
        """Whether something other than a plain `def` or an `import` binds it."""
        return any(
            not isinstance(each.node, ast.Import | ast.ImportFrom)
            and not (isinstance(each.node, Function) and each.node.name == name)
            for each in self.binders.get(name, ())
        )


def without_examples(program: Program, entry: str) -> Program:
    """Drop the top-level statements that only show off or test `entry`: a wrong self-test must not fail it."""
    # A base model may go on with the signature again.
    examples = [
        each for each in program.binders.get(entry, [])[1:] if isinstance(each.node, Function) and is_stub(each.node)
    ]
    if others := [each for each in program.statements if not each.is_definition]:
        needed = _closure([entry], ((each.binds, each.uses) for each in program.statements))
        state = {name for name in needed - {entry} if program.holds_state(name)}
        callers = _closure([entry], ((each.uses, each.binds) for each in program.statements if each.is_definition))
        talkers = (each for each in program.statements if each.is_definition and each.talks)
        lost = callers.union(*(each.binds for each in talkers if not each.binds & state)) - needed
        for each in others:
            if _shadows(each, entry):
                state -= each.binds
            elif each.uses & state or (each.binds | each.alters) & needed:
                continue
            # A bare call stays, since it may fill a cache.
            tries_it = entry in each.uses and (isinstance(each.node, ast.Assign) or each.uses & program.missing)
            if tries_it or each.talks or each.uses & lost:
                lost |= each.binds
                examples.append(each)
    dropped = {number for each in examples for number in each.lines}
    kept = "\n".join(line for number, line in enumerate(program.text.split("\n")) if number not in dropped)
    return (dropped and Program.parse(kept.rstrip() + "\n")) or program


def _shadows(statement: TopLevelStatement, entry: str) -> bool:
    """An example such as `entry = entry(x)` or `sum = entry(x)` works once, and breaks every later call."""
    return any(
        statement.text.startswith(f"{name} = {entry}(")
        for name in statement.binds
        if name == entry or name in _ALWAYS_DEFINED
    )


def with_definitions(program: Program, sources: Sequence[Program]) -> Program:
    """With what `program` uses and does not define, each from the last of `sources` that has it, after its imports."""
    texts = dict.fromkeys(each.text for each in _suppliers(program, sources))
    imports = takewhile(lambda each: isinstance(each.node, ast.Import | ast.ImportFrom), program.statements)
    lines, start = program.text.split("\n"), max((each.lines.stop for each in imports), default=0)
    return (texts and Program.parse("\n".join([*lines[:start], *texts, "", *lines[start:]]))) or program


def with_run_on(program: Program, run_on: Program, entry: str) -> Program:
    """With only so much of what a base model wrote after the function as the function needs."""
    needed = set(_suppliers(program, [run_on]))
    needed.update(
        each for each in run_on.statements if isinstance(each.node, ast.Assign) and entry in each.binds | each.alters
    )
    texts = [each.text + "\n" for each in run_on.statements if each in needed]
    return (texts and Program.parse("".join([program.text, *texts]))) or program


def _suppliers(program: Program, sources: Sequence[Program]) -> Iterator[TopLevelStatement]:
    """In the order of the sources. None of them takes a name from `program`, or from the built-ins."""
    if not program.missing:
        return
    owners = {name: source for source in sources for name in source.binds}
    state = {name for name, source in owners.items() if source.holds_state(name)}

    def supplied(each: TopLevelStatement, source: Program) -> set[str]:
        if each.is_definition:
            names = each.binds
        else:  # A loop that fills a table belongs to the table.
            fills = each.alters if each.uses & program.binds else each.uses & state
            names = frozenset() if each.talks else each.binds | fills
        return {name for name in names - program.binds - _ALWAYS_DEFINED if owners.get(name) is source}

    offers = {each: supplied(each, source) for source in sources for each in source.statements}
    wanted = _closure(program.missing, ((names, each.uses) for each, names in offers.items()))
    yield from (
        each
        for each, names in offers.items()
        if names & wanted or (each.is_definition and each.text.endswith("import *"))
    )


def _closure(names: Iterable[str], links: Iterable[tuple[Set[str], Set[str]]]) -> set[str]:
    """These names and all that they lead to. Any name of a link's first set leads to all of its second."""
    leads: dict[str, list[list[str]]] = {}
    for starts, ends in links:
        shared = list(ends)
        for name in starts:
            leads.setdefault(name, []).append(shared)
    reached, pending = set(), list(names)
    while pending:
        reached.add(name := pending.pop())
        for shared in leads.pop(name, ()):
            pending += shared
            shared.clear()  # Each link is followed once, which keeps the time linear.
    return reached


def indented(program: Program, margin: str) -> str:
    """Except inside strings that span lines."""
    strings = (node for node in ast.walk(program.tree) if isinstance(node, ast.Constant | ast.JoinedStr))
    inside = {number for node in strings for number in range(node.lineno, node.end_lineno or 0)}
    lines = enumerate(program.text.split("\n"))
    return "\n".join(line if number in inside or not line else margin + line for number, line in lines)


def is_stub(function: Function) -> bool:
    """Whether its body is unwritten, or has a gap: `...`."""
    constants = [
        node.value.value
        for node in function.body
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    ]
    others = [node for node in function.body if isinstance(node, ast.Pass | ast.Raise)]
    return ... in constants or len(constants) + len(others) == len(function.body)


def _outside_functions(tree: ast.AST) -> Iterator[ast.AST]:
    pending = [tree]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, Function | ast.Lambda):
            pending.extend(ast.iter_child_nodes(node))
