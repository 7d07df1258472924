"""Which variable each name in a program stands for."""

from __future__ import annotations

import ast
from typing import Any, Iterable, NamedTuple

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
IMPORTS = (ast.Import, ast.ImportFrom)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_CAPTURES = {"ExceptHandler": "name", "MatchAs": "name", "MatchStar": "name", "MatchMapping": "rest"}


class Scope:
    def __init__(self, node: ast.AST, parent: Scope | None = None) -> None:
        self.node, self.parent = node, parent
        self.bound: set[str] = set()
        self.declared: dict[str, type] = {}

    def owner(self, name: str, nested: bool = False) -> Scope:
        if self.parent is None:
            return self
        if nested and isinstance(self.node, ast.ClassDef):
            return self.parent.owner(name, True)
        if self.declared.get(name) is ast.Global:
            return self.parent.module()
        return self if name in self.bound and name not in self.declared else self.parent.owner(name, True)

    def module(self) -> Scope:
        return self.parent.module() if self.parent else self


class Mention(NamedTuple):
    node: Any
    field: str
    """The attribute of the node that holds the name."""
    binds: bool


class Variable:
    def __init__(self, name: str, owner: ast.AST) -> None:
        self.name, self.owner, self.is_global = name, owner, isinstance(owner, ast.Module)
        self.mentions: list[Mention] = []
        self.bindings: list[Any] = []
        """The nodes of the mentions that bind it."""

    @property
    def is_used(self) -> bool:
        return len(self.mentions) > len(self.bindings)

    def add(self, mention: Mention) -> None:
        self.mentions.append(mention)
        if mention.binds:
            self.bindings.append(mention.node)

    def rename(self, name: str) -> None:
        for node, field, _ in self.mentions:
            old = getattr(node, field)
            setattr(node, field, name if isinstance(old, str) else [name if n == self.name else n for n in old])
        self.name = name


def variables(tree: ast.Module) -> list[Variable]:
    """In the order of their first mention. Built-in names are globals that nothing binds."""
    walk = _Walk()
    walk.visit(tree.body, Scope(tree))
    found: dict[tuple[Scope, str], Variable] = {}
    for scope, name, mention in walk.mentions:
        owner = scope.owner(name)
        # A class body reads the global until it has bound its own.
        if isinstance(owner.node, ast.ClassDef) and not mention.binds:
            found.setdefault((scope.module(), name), Variable(name, tree)).add(mention)
        found.setdefault((owner, name), Variable(name, owner.node)).add(mention)
    return list(found.values())


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def parameters(function: Any) -> list[ast.arg]:
    given = function.args
    return [*given.posonlyargs, *given.args, *given.kwonlyargs, *filter(None, (given.vararg, given.kwarg))]


def defaults(function: Any) -> list[ast.expr]:
    return [*function.args.defaults, *filter(None, function.args.kw_defaults)]


def annotations_of(function: Any) -> list[ast.expr]:
    return list(filter(None, [*(each.annotation for each in parameters(function)), getattr(function, "returns", None)]))


class _Walk:
    def __init__(self) -> None:
        self.mentions: list[tuple[Scope, str, Mention]] = []

    def visit(self, nodes: Iterable[Any], scope: Scope) -> None:
        for node in nodes:
            if isinstance(node, ast.Name):
                self._note(scope, node, "id", binds=not isinstance(node.ctx, ast.Load))
                if isinstance(node.ctx, ast.Del):
                    self._note(scope, node, "id", binds=False)
            elif isinstance(node, (*FUNCTIONS, ast.Lambda, ast.ClassDef)):
                self._definition(node, scope)
            elif isinstance(node, _COMPREHENSIONS):
                first = node.generators[0]
                self.visit([first.iter], scope)
                rest = [each for each in ast.iter_child_nodes(node) if each is not first]
                self.visit([first.target, *first.ifs, *rest], Scope(node, scope))
            else:
                self._other(node, scope)

    def _definition(self, node: Any, scope: Scope) -> None:
        inner, is_class = Scope(node, scope), isinstance(node, ast.ClassDef)
        heading = [*node.bases, *node.keywords] if is_class else [*defaults(node), *annotations_of(node)]
        self.visit([*getattr(node, "decorator_list", ()), *heading], scope)
        if not isinstance(node, ast.Lambda):
            self._note(scope, node, "name")
        for parameter in [] if is_class else parameters(node):
            self._note(inner, parameter, "arg")
        self.visit([node.body] if isinstance(node, ast.Lambda) else node.body, inner)

    def _other(self, node: Any, scope: Scope) -> None:
        children = list(ast.iter_child_nodes(node))
        capture = _CAPTURES.get(type(node).__name__)
        if isinstance(node, ast.Assign):
            children = [node.value, *node.targets]
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            self._note(scope, node.target, "id", binds=False)
        elif isinstance(node, ast.NamedExpr):
            outer, children = scope, [node.value]
            while outer.parent and isinstance(outer.node, _COMPREHENSIONS):
                outer = outer.parent
            self.visit([node.target], outer)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            for name in node.names:
                scope.declared[name] = type(node)
                self._note(scope, node, "names", binds=False, name=name)
        elif isinstance(node, ast.alias):
            self._note(scope, node, "asname", name=bound_name(node))
        elif capture and getattr(node, capture):
            self._note(scope, node, capture)
        self.visit(children, scope)

    def _note(self, scope: Scope, node: Any, field: str, binds: bool = True, name: str = "") -> None:
        name = name or getattr(node, field)
        if binds:
            scope.bound.add(name)
        self.mentions.append((scope, name, Mention(node, field, binds)))
