"""Looking at Python source, and writing values as source. Nothing here runs any of it."""

import ast
import io
import math
import symtable
import threading
import tokenize
import warnings
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

# Warning filters are shared by all threads, and so is the parser's record of its depth before Python 3.11.5.
_PARSER = threading.Lock()


def parse_quietly(source: str) -> ast.Module | None:
    """None if it is not valid Python."""
    with _PARSER, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(source)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def compiles(source: str) -> bool:
    return syntax_fault(source) is None


def syntax_fault(source: str) -> str | None:
    """Stricter than parsing, which lets a `return` stand outside a function."""
    with _PARSER, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(source, "source", "exec", dont_inherit=True)
        except SyntaxError as error:
            return f"{error.msg} on line {error.lineno}" if error.lineno else error.msg
        except (ValueError, RecursionError, MemoryError, OverflowError) as error:
            return str(error) or "it is nested too deeply"
    return None


@lru_cache(maxsize=32)  # Statements that share a line share their source.
def global_names(source: str) -> tuple[frozenset[str], frozenset[str]]:
    """The module-level names that `source` binds, and those that it reads, at any depth. Empty if it is invalid."""
    with _PARSER, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            module = symtable.symtable(source, "source", "exec")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return frozenset(), frozenset()
    symbols, scopes = list(module.get_symbols()), list(module.get_children())
    while scopes:
        scope = scopes.pop()
        symbols += [symbol for symbol in scope.get_symbols() if symbol.is_global()]
        scopes += scope.get_children()
    bound = frozenset(symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported())
    return bound, frozenset(symbol.get_name() for symbol in symbols if symbol.is_referenced())


def literal(value: Any) -> str:
    """An expression for plain data that needs no import, and no lifting of the limit on digits."""
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if isinstance(value, int) and value.bit_length() > 2000:
        return hex(value)
    if isinstance(value, complex):
        return f"complex({literal(value.real)}, {literal(value.imag)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, set | frozenset):
        return f"{type(value).__name__}([{', '.join(sorted(map(literal, value)))}])"
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    return ascii(value)


def imported_modules(source: str) -> set[str]:
    """Top-level names, wherever in the program the import stands. Empty if it is not valid Python."""
    names: set[str] = set()
    tree = parse_quietly(source)
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names}


def constants_in(sources: Iterable[str]) -> list[int | str]:
    """The first few integers and short strings that these programs spell out."""
    nodes = (node for tree in filter(None, map(parse_quietly, sources)) for node in ast.walk(tree))
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    short = (
        each
        for each in values
        if (type(each) is int and abs(each) < 10**20) or (type(each) is str and 0 < len(each) <= 12)
    )
    return list(dict.fromkeys(short))[:60]


def without_prose(source: str) -> str:
    """Our own source without comments, docstrings and blank lines."""
    lines, tree = source.splitlines(), parse_quietly(source)
    assert tree is not None
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT:
            row, column = token.start
            lines[row - 1] = lines[row - 1][:column].rstrip()
    for node in ast.walk(tree):
        body = node.body if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) else []
        prose = [each for each in body if isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant)]
        for each in prose:
            for row in range(each.lineno - 1, each.end_lineno or 0):
                lines[row] = ""
        if body and prose == body:
            lines[body[0].lineno - 1] = " " * body[0].col_offset + "pass"
    return "".join(line + "\n" for line in lines if line)
