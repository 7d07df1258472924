"""JSON turned tuples into lists and keys into strings, but a source's assertions still have the real values."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from coffe_core.errors import TaskError
from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import Case
from coffe_core.model.values import Value


def asserted_cases(
    source: str, names: Collection[str | None], signature: ast.arguments | None = None
) -> Iterator[Case]:
    """The calls of these functions on literals. A case has an output where the assertion is `call == literal`.

    A test is a list of arguments, so one that is passed by name needs the `signature` to find its place.
    """
    tree = parse_quietly(source)
    for node in ast.walk(tree) if tree else ():
        is_equation = isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq)
        call = node.left if isinstance(node, ast.Compare) and is_equation else node
        if not (isinstance(call, ast.Call) and getattr(call.func, "id", "") in names):
            continue
        if call.keywords and not signature:
            continue
        arguments = _in_order(call, signature)
        try:
            given = Value.of([ast.literal_eval(argument) for argument in arguments])
            output = Value.of(ast.literal_eval(node.comparators[0])) if isinstance(node, ast.Compare) else None
        except (ValueError, TypeError, TaskError):
            continue  # Not a literal.
        yield Case(input=given, output=output)


def signature_of(code: str, name: str) -> ast.arguments | None:
    tree = parse_quietly(code)
    found = [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == name] if tree else []
    return found[-1].args if found else None


def _in_order(call: ast.Call, signature: ast.arguments | None) -> list[ast.expr]:
    """Raises TaskError if some keyword has no place among them, since the task would be judged without that test."""
    named = {keyword.arg: keyword.value for keyword in call.keywords}
    parameters = [each.arg for each in (*signature.posonlyargs, *signature.args)] if signature else []
    defaults = dict(zip(reversed(parameters), reversed(signature.defaults), strict=False)) if signature else {}
    arguments = list(call.args)
    for name in parameters[len(arguments) :]:
        if not named or (name not in named and name not in defaults):
            break
        arguments.append(named.pop(name) if name in named else defaults[name])
    if named:
        raise TaskError(f"a test passes {next(iter(named))} by name, and the function cannot take it by position")
    return arguments


class TypeRestorer:
    """Gives flattened arguments the types that the asserted calls have in the same argument, at the same depth."""

    def __init__(self, examples: Iterable[list[Any]]) -> None:
        self._seen: defaultdict[tuple[int, int], set[type]] = defaultdict(set)
        for arguments in examples:
            for position, argument in enumerate(arguments):
                self._learn(argument, position, 0)
        self._nested = {position for (position, _), kinds in self._seen.items() if kinds & {tuple, set}}

    def restore(self, arguments: list[Any]) -> list[Any]:
        if not self._seen:
            return arguments
        return [self._argument(argument, position) for position, argument in enumerate(arguments)]

    def _learn(self, value: Any, position: int, depth: int) -> None:
        self._seen[position, depth].add(type(value))
        if isinstance(value, list | tuple | set | dict):
            for item in value.values() if isinstance(value, dict) else value:
                self._learn(item, position, depth + 1)

    def _argument(self, value: Any, position: int) -> Any:
        kinds = self._seen[position, 0]
        if isinstance(value, str) and kinds and kinds <= {int, float, complex}:
            # JSON has no complex numbers, so the source wrote them, and their neighbours, as strings.
            with suppress(ValueError):
                return complex(value) if "j" in value else float(value)
        return self._container(value, position, 0, list) if position in self._nested else value

    def _container(self, value: Any, position: int, depth: int, inherited: type) -> Any:
        """Where the examples nest to uneven depths, the type is recursive, and holds below their deepest level too."""
        kinds = self._seen[position, depth]
        containers = kinds & {list, tuple, set}
        kind = next(iter(containers)) if len(containers) == 1 else list if containers else inherited
        below = kind if not containers or kinds - containers else list
        if isinstance(value, dict):
            return {key: self._container(item, position, depth + 1, list) for key, item in value.items()}
        if not isinstance(value, list):
            return value
        items = [self._container(item, position, depth + 1, below) for item in value]
        try:
            return kind(items)
        except TypeError:  # A set cannot hold these.
            return items
