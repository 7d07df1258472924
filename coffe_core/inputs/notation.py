"""The notation within one line of a specification: expressions, ranges, types and rules. Python's parser reads it."""

import ast
import builtins
import re
from collections.abc import Iterator
from typing import Any

from coffe_core.inputs.harnesses.checks import CONTAINERS, NUMBER_FLAGS, ORDER_FLAGS
from coffe_core.inputs.harnesses.expressions import FUNCTIONS, INDEX, OUTER, Expression, Invalid, folded
from coffe_core.inputs.harnesses.tree import (
    Container,
    Either,
    Field,
    Number,
    OneOf,
    Row,
    Rule,
    Samples,
    Span,
    Text,
    Total,
    Type,
)
from coffe_core.model.syntax import global_names, parse_quietly

Names = dict[str, Type]

STRING = r"""("(?:\\.?|[^"\\])*+"?|'(?:\\.?|[^'\\])*+'?)"""
"""One that is never closed takes the rest of its line. Seeking its end again and again takes quadratic time."""
# `..` becomes `|`, which binds less tightly than arithmetic, and an end that is left out becomes None.
_SPELLINGS = [
    (re.compile(f"{STRING}|{pattern}"), python)
    for pattern, python in [
        (r"(?:(?<=[(,])|^)\s*(?=\.\.)", " None"),
        (r"(?<=\.\.)\s*(?=[,)]|$)", "None"),
        (r"\.\.", " | "),
        (r"\^", "**"),
    ]
]
_MAX_OPERATIONS = 200
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "//", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"}
_ANY_FLAGS = ("optional", "guessed")
_FLAGS: dict[type, tuple[str, ...]] = {
    Number: tuple(NUMBER_FLAGS),
    Text: (*ORDER_FLAGS, "formatted", "spaces"),
    Container: (*ORDER_FLAGS, "rectangular", "square"),
}
_GRAPH_FLAGS = ("simple", "connected", "acyclic", "rooted")
_TYPES = "int, real, str, choice, list, tuple, set, dict, either, bool or any"


class NotationError(Exception):
    """What is wrong with a line. The parser adds the place."""


def promise_names(source: str) -> set[str]:
    """The fields that a line of Python reads."""
    tree = parse_quietly(source)
    if tree is None or len(tree.body) != 1 or not isinstance(tree.body[0], ast.Expr):
        raise NotationError("what follows `assert` is not one Python expression")
    bound, read = global_names(source)
    return set(read - bound) - {*dir(builtins), *FUNCTIONS, "collections", "itertools", "math", "re"}


def expanded(alphabet: str) -> str:
    """`a-c_` is `abc_`. A dash that is not between two letters or two digits is itself."""

    def members(match: re.Match[str]) -> str:
        return "".join(map(chr, range(ord(match[0][0]), ord(match[0][2]) + 1))) or match[0]

    return "".join(sorted(set(re.sub(r"[a-z]-[a-z]|[A-Z]-[A-Z]|[0-9]-[0-9]", members, alphabet))))


class Notation:
    def __init__(self, names: Names) -> None:
        self.names = names

    def fields(self, text: str) -> Iterator[Field]:
        """One at a time, so that the caller can add each to the names that the next may use."""
        for part in _statements(text):
            if isinstance(part, ast.AnnAssign) and isinstance(part.target, ast.Name) and part.value is None:
                yield Field(part.target.id, self._type(part.annotation))
            elif isinstance(part, ast.Expr) and isinstance(part.value, ast.Constant | ast.UnaryOp):
                yield Field("", OneOf(values=(_literal(part.value, int | str),)))
            else:
                raise NotationError("a field is `name: type` or a literal, and `;` separates the fields of a line")

    def count(self, text: str) -> Span:
        return self._span(_only_expression(text), is_whole=True)

    def statement(self, text: str) -> Rule | Total | Samples:
        match _only_expression(text):
            case ast.Compare(ast.Call(ast.Name("total"), [term], []), [ast.LtE()], [limit]):
                return Total(self._number(term), self._number(limit))
            case ast.Call(ast.Name("samples"), [_, *_] as texts, []):
                return Samples(tuple(_literal(text, str) for text in texts))
            case ast.Call(ast.Name(name), [_, *_] as columns, []) if name in ORDER_FLAGS:
                return Rule(name, tuple(map(_word, columns)))
            case ast.Call(ast.Name("tree" | "graph" as name), [nodes, one, other, *flags], []):
                return Rule(name, (_word(one), _word(other)), self._number(nodes), _flags(flags, _GRAPH_FLAGS))
        raise NotationError(
            "a rule is distinct(x), ascending(x), descending(x), tree(n, u, v), graph(n, u, v) or total(x) <= LIMIT"
        )

    def _type(self, node: ast.expr) -> Type:
        if isinstance(node, ast.Tuple | ast.List) and node.elts:
            return Row(kind=type(node).__name__.lower(), parts=tuple(map(self._type, node.elts)))
        call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
        given = list(call.args)
        known = {flag for flags in (_ANY_FLAGS, *_FLAGS.values()) for flag in flags} - self.names.keys()
        flags: list[ast.expr] = []
        while given and isinstance(given[-1], ast.Name) and given[-1].id in known:
            flags.insert(0, given.pop())
        made = self._bare_type(_word(call.func), given)
        made.flags = _flags(flags, (*_FLAGS.get(type(made), ()), *_ANY_FLAGS))
        for keyword in call.keywords:
            setattr(made, str(keyword.arg), self._option(made, str(keyword.arg), keyword.value))
        if "formatted" in made.flags and not made.like:
            raise NotationError("a formatted string needs examples: like=[...]")
        return made

    def _bare_type(self, name: str, given: list[ast.expr]) -> Type:
        match name, given:
            case "int" | "real" | "float", [] | [_]:
                span = self._span(given[0], is_whole=name == "int") if given else Span()
                return Number(span, is_real=name != "int")
            case "str", [] | [_] | [_, ast.Constant(str())]:
                alphabet = expanded(_literal(given[1], str)) if given[1:] else ""
                return Text(self._span(given[0], is_whole=True) if given else Span(), alphabet=alphabet)
            case "choice", [_, *_]:
                return OneOf(values=tuple(_literal(value, object) for value in given))
            case "bool", []:
                return OneOf(values=(False, True))
            case "any", []:
                return Type()
            case "either", [_, *_]:
                return Either(options=tuple(map(self._type, given)))
            case _, [length, *inner] if name in CONTAINERS and len(inner) == 1 + (name == "dict"):
                item, *value = map(Notation({**self.names, INDEX: Number(), OUTER: Number()})._type, inner)
                span = self._span(length, is_whole=True)
                return Container(span, kind=name, item=item, value=next(iter(value), None))
        usage = {"int": "int(LOW..HIGH)", "real": "real(LOW..HIGH)", "str": 'str(LENGTH, "ALPHABET")'}
        usage |= {kind: f"{kind}(LENGTH, TYPE)" for kind in CONTAINERS} | {"dict": "dict(LENGTH, KEY, VALUE)"}
        if name in usage:
            raise NotationError(f"write {usage[name]}, and after that only the flags and options of that type")
        raise NotationError(f"{name} is not a type here; a type is {_TYPES}")

    def _option(self, made: Type, name: str, value: ast.expr) -> Any:
        match name, made:
            case "like", _:
                kinds: dict[type, Any] = {Number: int | float, Text: str, Container: int}
                return tuple(_literal(part, kinds.get(type(made), object)) for part in _parts(value))
            case "among" | "sought", _:
                return self._expression(ast.Name(_word(value)))
            case "differs", Number():
                return tuple(map(self._number, _parts(value)))
            case "step" | "decimals", Number():
                amount = self._number(value)
                if not isinstance(amount, int) or amount < (name == "step"):
                    raise NotationError(f"{name} must be a whole number above 0")
                return amount
            case "total", Container(item=Number()):
                return self._number(value)
            case "separator", Text():
                return _literal(value, str)
            case "starts" | "once", Text():
                return expanded(_literal(value, str))
            case "balanced", Text() if len(_literal(value, str)) == 2:
                return _literal(value, str)
        raise NotationError(f"{name}={ast.unparse(value)} is not an option of this type")

    def _span(self, node: ast.expr, is_whole: bool) -> Span:
        ends = (
            (node.left, node.right) if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr) else (node,) * 2
        )
        low, high = (None if isinstance(end, ast.Constant) and end.value is None else self._number(end) for end in ends)
        if is_whole and any(isinstance(end, float) for end in (low, high)):
            raise NotationError("this range must have whole numbers at its ends")
        if isinstance(low, int | float) and isinstance(high, int | float) and low > high:
            raise NotationError(f"the range {low}..{high} is empty")
        return Span(low, high)

    def _number(self, node: ast.expr) -> Expression:
        found = self._expression(node)
        if isinstance(found, str) and isinstance(self.names[found], Text | Container | Row):
            raise NotationError(f"{found} is not a number here; write len({found}) or {found}[index]")
        return found

    def _expression(self, node: ast.expr) -> Expression:
        made: Expression
        match node:
            case ast.Constant(int() | float() as value) if abs(value) < 10**3000 and not isinstance(value, bool):
                return int(value) if isinstance(value, float) and value.is_integer() else value
            case ast.Name(name) if name in self.names:
                return name
            case ast.Name(name):
                raise NotationError(f"{name} is not a field before this place")
            case ast.UnaryOp(ast.USub(), operand):
                made = ("-", 0, self._number(operand))
            case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
                made = (_SIGNS[type(sign)], self._number(left), self._number(right))
            case ast.Subscript(held, position):
                made = ("[]", self._expression(held), self._number(position))
            case ast.Call(ast.Name(name), [_, *_] as given, []) if name in FUNCTIONS:
                made = (name, *map(self._expression, given))
            case _:
                raise NotationError(f"a bound cannot hold {ast.unparse(node)[:60]}; other promises go after `assert`")
        try:
            result: Expression = folded(made)
        except Invalid as error:
            raise NotationError(str(error)) from None
        if isinstance(result, complex) or (isinstance(result, int | float) and not abs(result) < 10**3000):
            raise NotationError("a number is out of range; write a very long one as a str of digits")
        return result


def _statements(text: str) -> list[ast.stmt]:
    for pattern, python in _SPELLINGS:
        text = pattern.sub(lambda match, python=python: match[1] or python, text)  # type: ignore[misc]
    tree = parse_quietly(text.strip())
    if tree is None:
        raise NotationError("it cannot be read; check its brackets and quotes, and that `;` separates its fields")
    if sum(isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call) for node in ast.walk(tree)) > _MAX_OPERATIONS:
        raise NotationError("it is too long a formula")
    return tree.body


def _only_expression(text: str) -> ast.expr:
    match _statements(text):
        case [ast.Expr(value)]:
            return value
    raise NotationError("one expression was expected")


def _word(node: ast.expr) -> str:
    if not isinstance(node, ast.Name):
        raise NotationError(f"a name was expected in place of {ast.unparse(node)[:60]}")
    return node.id


def _flags(nodes: list[ast.expr], allowed: tuple[str, ...]) -> tuple[str, ...]:
    flags = tuple(map(_word, nodes))
    if unknown := [flag for flag in flags if flag not in allowed]:
        raise NotationError(f"{unknown[0]} does not apply here; choose from {', '.join(allowed)}")
    return flags


def _parts(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.List | ast.Tuple) else [node]


def _literal(node: ast.expr, kind: Any) -> Any:
    try:
        value = ast.literal_eval(node)
    except (ValueError, TypeError):
        raise NotationError(f"{ast.unparse(node)[:60]} is not a plain value; put text in quotes") from None
    if not isinstance(value, kind) or "inf" in re.sub(STRING, "", repr(value)):
        raise NotationError(f"{ast.unparse(node)[:60]} is the wrong kind of value here")
    return value
