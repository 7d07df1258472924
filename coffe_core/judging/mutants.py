"""Copies of a solution with one plausible mistake each. Nothing here runs any code."""

import ast
import copy
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, chain, islice, zip_longest
from typing import Any

from coffe_core.model.syntax import parse_quietly

MOST_MUTANTS = 300
"""No caller can afford to run more."""

_COMPARISONS: dict[type, tuple[type, ...]] = {
    ast.Lt: (ast.LtE, ast.NotEq),
    ast.LtE: (ast.Lt, ast.Eq),
    ast.Gt: (ast.GtE, ast.NotEq),
    ast.GtE: (ast.Gt, ast.Eq),
    ast.Eq: (ast.LtE, ast.GtE),
    ast.NotEq: (ast.Lt, ast.Gt),
}
_OPERATORS: dict[type, tuple[type, ...]] = {
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Add,),
    ast.Div: (ast.FloorDiv,),
    ast.FloorDiv: (ast.Mod,),
    ast.Mod: (ast.FloorDiv,),
    ast.Pow: (ast.Mult,),
    ast.LShift: (ast.RShift,),
    ast.RShift: (ast.LShift,),
    ast.BitAnd: (ast.BitOr,),
    ast.BitOr: (ast.BitXor,),
    ast.BitXor: (ast.BitOr,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
}
_PAIRS = (
    ("min", "max"),
    ("any", "all"),
    ("floor", "ceil"),
    ("bisect_left", "bisect_right"),
    ("find", "rfind"),
    ("lower", "upper"),
    ("startswith", "endswith"),
    ("popleft", "pop"),
)
_SIBLINGS = {**dict(_PAIRS), **{b: a for a, b in _PAIRS}, "bisect": "bisect_left", "round": "int", "set": "list"}
_FORGETTABLE = ("abs", "sorted", "reversed", "min", "max", "deepcopy")
_READERS = {"input", "raw_input", "stdin", "open"}
_NOT_LOGIC = {"__name__", "setrecursionlimit", "stack_size"}
_NOT_RUN = ("annotation", "returns", "decorator_list")
_LARGE = 1000

Change = tuple[Any, ast.AST]
"""A node, and what takes its place."""


@dataclass(frozen=True)
class Mutant:
    code: str
    line: int
    old: str
    new: str


def described_mutants(code: str, most: int = MOST_MUTANTS) -> list[Mutant]:
    """Distinct, valid programs, the same each time. Any prefix mixes kinds of mistake and places in the code.

    Some behave just like the original, and some never end. Code that is not valid Python has none.
    """
    tree = parse_quietly(code)
    return list(islice(_distinct(code, _interleaved(tree)), most)) if tree else []


def _interleaved(tree: ast.Module) -> Iterator[Change]:
    nodes = list(_logic(_live(tree)))
    random.Random(0).shuffle(nodes)
    kinds: list[Callable[[ast.AST], Iterator[Change]]] = [
        _comparisons,
        _dropped_conditions,
        _ranges,
        _constants,
        _dropped_terms,
        _dropped_statements,
        _calls,
        _operators,
        _swapped_names,
    ]
    return _in_turns([_in_turns([kind(node) for node in nodes]) for kind in kinds])


def _in_turns(groups: list[Iterator[Change]]) -> Iterator[Change]:
    return filter(None, chain.from_iterable(zip_longest(*groups)))


def _distinct(code: str, changes: Iterator[Change]) -> Iterator[Mutant]:
    source, seen = code.encode(), {code}  # The parser counts columns in bytes.
    starts = [0, *accumulate(map(len, source.splitlines(keepends=True)))]
    for node, replacement in changes:
        start, end = starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset
        try:
            old, new = ast.unparse(node), ast.unparse(replacement)
        except RecursionError:
            continue
        text = f"({new})" if isinstance(replacement, ast.expr) else new
        changed = source[:start].decode() + text + source[end:].decode()
        if old != new and changed not in seen and parse_quietly(changed):
            seen.add(changed)
            yield Mutant(changed, node.lineno, old, new)


def _live(tree: ast.Module) -> ast.Module:
    """Without the parts of a template that a contest program never calls."""
    used = _names(tree)
    acts = any(isinstance(node, ast.Expr | ast.If | ast.For | ast.While) for node in tree.body)
    if not (acts and used & _READERS):
        return tree
    unused = {node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name not in used}
    return ast.Module([node for node in tree.body if node not in unused], [])


def _logic(root: ast.AST) -> Iterator[ast.AST]:
    """The nodes that bear on the answer. Those in an f-string have no sure position before Python 3.12."""
    pending = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.If) and _names(node.test) & _NOT_LOGIC:
            pending += node.body
        elif isinstance(node, ast.Expr) and (_names(node) & _NOT_LOGIC or isinstance(node.value, ast.Constant)):
            continue
        elif not isinstance(node, ast.JoinedStr | ast.Assert | ast.Raise | ast.pattern):
            yield node
            for field, content in ast.iter_fields(node):
                children = content if isinstance(content, list) else [content]
                pending += (child for child in children if isinstance(child, ast.AST) and field not in _NOT_RUN)


def _names(node: ast.AST) -> set[str]:
    return {name for each in ast.walk(node) if (name := _name(each))}


def _name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _with(node: ast.AST, **fields: Any) -> Change:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return node, changed


def _off_by_one(node: ast.expr, *operators: ast.operator) -> Iterator[Change]:
    """A constant has mutants of its own."""
    if not isinstance(node, ast.Constant | ast.Starred):
        yield from ((node, ast.BinOp(node, operator, ast.Constant(1))) for operator in operators)


def _comparisons(node: ast.AST) -> Iterator[Change]:
    if isinstance(node, ast.Compare):
        for at, operator in enumerate(node.ops):
            for other in _COMPARISONS.get(type(operator), ()):
                yield _with(node, ops=[*node.ops[:at], other(), *node.ops[at + 1 :]])


def _dropped_conditions(node: ast.AST) -> Iterator[Change]:
    if isinstance(node, ast.If | ast.IfExp):
        yield node.test, ast.Constant(False)  # A special case is forgotten.
        yield node.test, ast.Constant(True)
    elif isinstance(node, ast.comprehension):
        yield from ((test, ast.Constant(True)) for test in node.ifs)
    elif isinstance(node, ast.BoolOp):
        yield from (_with(node, values=[v for v in node.values if v is not value]) for value in node.values)
    elif isinstance(node, ast.Compare) and len(node.ops) > 1:
        yield _with(node, ops=node.ops[:-1], comparators=node.comparators[:-1])
        yield _with(node, left=node.comparators[0], ops=node.ops[1:], comparators=node.comparators[1:])


def _ranges(node: ast.AST) -> Iterator[Change]:
    if isinstance(node, ast.Call) and _name(node.func) == "range" and node.args and not _names(node) & _READERS:
        yield from _off_by_one(node.args[:2][-1], ast.Sub(), ast.Add())
        if len(node.args) == 1:
            yield _with(node, args=[ast.Constant(1), *node.args])
        else:
            yield from _off_by_one(node.args[0], ast.Add(), ast.Sub())
    elif isinstance(node, ast.Slice):
        for bound in filter(None, (node.upper, node.lower)):
            yield from _off_by_one(bound, ast.Sub(), ast.Add())
    elif isinstance(node, ast.For | ast.comprehension) and isinstance(node.iter, ast.Name):
        for part in (ast.Slice(upper=ast.Constant(-1)), ast.Slice(lower=ast.Constant(1))):
            yield node.iter, ast.Subscript(node.iter, part)


def _constants(node: ast.AST) -> Iterator[Change]:
    if isinstance(node, ast.Constant) and isinstance(node.value, bool):
        yield node, ast.Constant(not node.value)
    elif isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        yield from ((node, ast.Constant(node.value + step)) for step in (1, -1))
    if _is_large(node):
        yield node, ast.Constant(_LARGE // 10)  # An infinity or a table that is too small.
        yield node, ast.Constant(0)


def _is_large(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp):
        is_power = isinstance(node.op, ast.Pow | ast.LShift)
        return is_power and isinstance(node.left, ast.Constant) and isinstance(node.right, ast.Constant)
    if isinstance(node, ast.Call):
        return _name(node.func) == "float" and any(getattr(each, "value", "") in ("inf", "-inf") for each in node.args)
    return isinstance(node, ast.Constant) and isinstance(node.value, int | float) and node.value >= _LARGE


def _dropped_terms(node: ast.AST) -> Iterator[Change]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub | ast.Mod | ast.Mult):
        yield node, node.left
        if isinstance(node.op, ast.Add | ast.Mult):
            yield node, node.right
    elif isinstance(node, ast.UnaryOp) and not isinstance(node.operand, ast.Constant):
        yield node, node.operand


def _dropped_statements(node: ast.AST) -> Iterator[Change]:
    if isinstance(node, ast.Break | ast.Continue):
        yield node, ast.Pass()
        yield node, ast.Continue() if isinstance(node, ast.Break) else ast.Break()
    elif isinstance(node, ast.Expr | ast.AugAssign) and not _names(node) & {*_READERS, "print"}:
        yield node, ast.Pass()
    elif isinstance(node, ast.If | ast.For | ast.While):
        # Elsewhere an assignment is most often a name's first, and without it every test fails.
        updates = (each for each in (*node.body, *node.orelse) if isinstance(each, ast.Assign))
        yield from ((each, ast.Pass()) for each in updates if not _names(each) & _READERS)
    if isinstance(node, ast.AugAssign):
        yield node, ast.Assign([node.target], node.value, lineno=node.lineno)


def _calls(node: ast.AST) -> Iterator[Change]:
    if not isinstance(node, ast.Call):
        return
    name = _name(node.func)
    if name in _SIBLINGS:
        yield _with(node.func, **{"id" if isinstance(node.func, ast.Name) else "attr": _SIBLINGS[name]})
    if name in _FORGETTABLE and (len(node.args) > 1 or name not in ("min", "max")):
        yield from ((node, argument) for argument in node.args)
    if isinstance(node.func, ast.Attribute) and name in ("copy", "lower", "upper"):
        yield node, node.func.value
    if name in ("sort", "sorted", "min", "max"):
        yield from (_with(node, keywords=[k for k in node.keywords if k is not keyword]) for keyword in node.keywords)


def _operators(node: ast.AST) -> Iterator[Change]:
    if isinstance(node, ast.BinOp | ast.AugAssign | ast.BoolOp):
        yield from (_with(node, op=other()) for other in _OPERATORS.get(type(node.op), ()))
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.FloorDiv):
        yield node, ast.Call(ast.Name("int"), [ast.BinOp(node.left, ast.Div(), node.right)], [])


def _swapped_names(node: ast.AST) -> Iterator[Change]:
    """Names that are bound side by side, as in `n, m = ...` or nested loops, are the ones that get confused."""
    if not isinstance(node, ast.Module | ast.FunctionDef | ast.For):
        return
    inner = list(_logic(node))
    groups = [each.elts for each in inner if isinstance(each, ast.Tuple) and isinstance(each.ctx, ast.Store)]
    if isinstance(node, ast.For):
        groups.append([each.target for each in inner if isinstance(each, ast.For)])
    elif isinstance(node, ast.FunctionDef):
        groups.append([ast.Name(each.arg) for each in node.args.args if each.arg != "self"])
    neighbours: dict[str, str] = {}
    for group in groups:
        names = [each.id for each in group if isinstance(each, ast.Name) and each.id != "_"]
        neighbours |= zip(names, names[1:] + names[:1], strict=True)
    for each in inner:
        if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load) and each.id in neighbours:
            yield each, ast.Name(neighbours[each.id])
