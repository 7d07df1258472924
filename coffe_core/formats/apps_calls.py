"""The tests of APPS's call-based problems, which JSON and their sources' habits have left in doubt."""

import ast
import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import Calling, Case, Guess, Shape
from coffe_core.model.values import Value

_INTEGER_KEY = re.compile(r"0|-?[1-9][0-9]{0,300}")
_DOCUMENTED_TYPE = re.compile(r":(?:type (\w+)|rtype): *(.+)")
_SEQUENCE = re.compile(r"\b(?:[Ll]ist|[Tt]uple|[Ss]et|Sequence|Iterable|TreeNode|ListNode)\b")
_SCALAR = re.compile(r"\b(?:int|float|bool|str)\b")
_NOTHING = re.compile(r"\W*(?:None|void)\b(?! *\|)")
_SOLUTIONS_READ = 3


@dataclass(frozen=True)
class CallProblem:
    name: str
    is_method: bool
    """As LeetCode's problems are."""
    starter: str
    solutions: list[str]
    is_codewars: bool


class _Signature(NamedTuple):
    """Types as they are written. One that is not stated is empty."""

    parameters: list[str]
    result: str


def read_calls(problem: CallProblem, inputs: list[Any], outputs: list[Any]) -> tuple[Calling | None, list[Case]]:
    if not all(isinstance(arguments, list) for arguments in inputs):
        raise TypeError("the input of a call must be a list of arguments")
    signature, inputs = _signature(problem), _with_integer_keys(inputs)
    in_place = _changed_argument(signature, inputs)
    output_type = signature.result if in_place is None else [*signature.parameters, *[""] * (in_place + 1)][in_place]
    wrapped, is_sure = _are_wrapped(problem, output_type, outputs)
    results = [row[0] for row in _with_integer_keys([[_unwrapped(each) if wrapped else each] for each in outputs])]
    shapes = tuple(
        _shape(kind, [row[at] for row in inputs if at < len(row)]) for at, kind in enumerate(signature.parameters)
    )
    calling = Calling(
        arguments=shapes if set(shapes) - {Shape.PLAIN} else (),
        result=_shape(signature.result, results),
        in_place=in_place,
    )
    cases = []
    for arguments, result, output in zip(inputs, results, outputs, strict=True):
        if in_place is not None and result is None:  # All that APPS kept is that the call returned nothing.
            cases.append(Case(input=Value.of(_unquoted(arguments) if problem.is_method else arguments)))
        else:
            others = [] if is_sure else [output if wrapped else _unwrapped(output)]
            cases.append(_case(problem, arguments, [_tidied(result, _shape(output_type, results)), *others]))
    return None if calling == Calling() else calling, cases


def _case(problem: CallProblem, arguments: list[Any], readings: list[Any]) -> Case:
    """LeetCode's strings have stray quotes. APPS took some outputs from statements, and others from such inputs."""
    meant = _unquoted(arguments) if problem.is_method else arguments
    has_quotes = problem.is_method and _unquoted(readings[0]) != readings[0]
    if has_quotes:
        readings = [*map(_unquoted, readings), *readings]
    outputs = tuple(dict.fromkeys(map(Value.of, readings)))
    if not problem.solutions:
        return Case(input=Value.of(meant if has_quotes else arguments), output=outputs[0])
    if meant != arguments:
        return Case(input=Value.of(meant), guess=Guess(outputs=outputs, input=Value.of(arguments)))
    return Case(input=Value.of(arguments), output=outputs[0], guess=Guess(outputs=outputs) if outputs[1:] else None)


def _signature(problem: CallProblem) -> _Signature:
    """From the starter code, and what that leaves open from the first ground truths."""
    stubs = [problem.starter + ending for ending in ("", "pass", " pass")]
    stub = next(filter(None, (_function(each, problem.name) for each in stubs)), None)
    if stub and stub.returns:
        return _stated_types(stub, problem.is_method)
    solved = list(filter(None, (_function(code, problem.name) for code in problem.solutions[:_SOLUTIONS_READ])))
    stated = [_stated_types(each, problem.is_method) for each in filter(None, [stub, *solved])]
    parameters = next((each.parameters for each in stated if any(each.parameters)), [])
    is_silent = bool(solved) and not any(map(_returns_a_value, solved))
    return _Signature(parameters, next((each.result for each in stated if each.result), "None" if is_silent else ""))


def _function(code: str, name: str) -> ast.FunctionDef | None:
    tree = parse_quietly(code)
    nodes = ast.walk(tree) if tree else ()
    return next((node for node in nodes if isinstance(node, ast.FunctionDef) and node.name == name), None)


def _stated_types(function: ast.FunctionDef, is_method: bool) -> _Signature:
    """In annotations, or as older problems have them, in the docstring."""
    documented = dict(_DOCUMENTED_TYPE.findall(ast.get_docstring(function) or ""))
    parameters = [each for each in function.args.args if not (is_method and each.arg == "self")]
    return _Signature(
        [ast.unparse(each.annotation) if each.annotation else documented.get(each.arg, "") for each in parameters],
        ast.unparse(function.returns) if function.returns else documented.get("", ""),
    )


def _returns_a_value(node: ast.AST) -> bool:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Return) and child.value and getattr(child.value, "value", ...) is not None:
            return True
        if isinstance(child, ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(child, ast.FunctionDef | ast.Lambda) and _returns_a_value(child):
            return True
    return False


def _changed_argument(signature: _Signature, inputs: list[list[Any]]) -> int | None:
    """Of a function that returns nothing, the first that can be changed."""
    if not (inputs and _NOTHING.match(signature.result)):
        return None
    columns = enumerate(zip(*inputs, strict=False))
    return next((at for at, column in columns if any(isinstance(each, list | dict) for each in column)), None)


def _are_wrapped(problem: CallProblem, output_type: str, outputs: list[Any]) -> tuple[bool, bool]:
    """Whether each output stands in a list of its own, and whether that is sure. APPS's grader accepts either."""
    singles = [each for each in outputs if isinstance(each, list) and len(each) == 1]
    levels = len(_SEQUENCE.findall(output_type))
    if not levels and _SCALAR.search(output_type):
        return True, True
    if len(singles) < len(outputs) or problem.is_codewars:
        return len(singles) == len(outputs), problem.is_codewars or bool(levels)
    if levels:
        return max(map(_depth, outputs), default=0) > levels or [None] in outputs, False
    return not problem.is_method or len(outputs) > 1, False


def _unwrapped(output: Any) -> Any:
    return output[0] if isinstance(output, list) and len(output) == 1 else output


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def _shape(kind: str, values: list[Any]) -> Shape:
    is_many = len(_SEQUENCE.findall(kind)) > 1
    if "ListNode" in kind:
        return Shape.LINKED_LISTS if is_many else Shape.LINKED_LIST
    if "TreeNode" not in kind:
        return Shape.PLAIN
    if any(isinstance(each, int | str) for each in values):
        return Shape.NODE
    return Shape.TREES if is_many else Shape.TREE


def _tidied(result: Any, shape: Shape) -> Any:
    """The one spelling that `model.nodes` gives a tree or a linked list."""
    if shape in (Shape.TREE, Shape.LINKED_LIST) and isinstance(result, list | None):
        result = list(result or [])
        while result and result[-1] is None:
            result.pop()
    return result


def _with_integer_keys(rows: list[list[Any]]) -> list[list[Any]]:
    """JSON made every key a string. Those of a column were integers if all its keys, in all rows, spell one."""
    textual = {
        column
        for row in rows
        for column, value in enumerate(row)
        if isinstance(value, dict) and not all(map(_INTEGER_KEY.fullmatch, value))
    }
    return [
        [
            {int(key): item for key, item in value.items()}
            if isinstance(value, dict) and column not in textual
            else value
            for column, value in enumerate(row)
        ]
        for row in rows
    ]


def _unquoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquoted(item) for item in value]
    if isinstance(value, str) and len(value) >= 2 and value[0] == value[-1] == '"':
        try:
            return json.loads(value)
        except ValueError:
            return value[1:-1]
    return value
