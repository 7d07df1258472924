"""JSON turned tuples into lists and keys into strings, but a source's assertions still have the real values."""

import ast
from collections.abc import Collection, Iterator

from coffe_core.errors import TaskError
from coffe_core.model import Case
from coffe_core.syntax import parse_quietly
from coffe_core.values import Value


def asserted_cases(source: str, names: Collection[str | None]) -> Iterator[Case]:
    """The calls of these functions on literals. A case has an output where the assertion is `call == literal`."""
    tree = parse_quietly(source)
    for node in ast.walk(tree) if tree else ():
        is_equation = isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq)
        call = node.left if isinstance(node, ast.Compare) and is_equation else node
        if not (isinstance(call, ast.Call) and getattr(call.func, "id", "") in names):
            continue
        try:
            given = Value.of([ast.literal_eval(argument) for argument in call.args])
            output = Value.of(ast.literal_eval(node.comparators[0])) if isinstance(node, ast.Compare) else None
        except (ValueError, TypeError, TaskError):
            continue  # Not a literal.
        yield Case(input=given, output=output)
