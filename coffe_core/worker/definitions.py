"""Which statements of a module only import and define. Those are free, and they run before the count begins.

A statement is free only if it can run none of the solution's code. Once any of that has run, even an import could call
back into it. So the count has no pauses: it goes on from the first other statement to the end of the call.
"""

from __future__ import annotations

import ast
import builtins
import importlib
from typing import Any

from coffe_core.worker.run import PRELOADED
from coffe_core.worker.variables import FUNCTIONS, IMPORTS, annotations_of, bound_name, defaults, variables

_OWN_MODULES = ("solution", "__main__")
_BUILTINS = {*vars(builtins), "exit", "quit"}
_KNOWN_MODULES = {*PRELOADED, "builtins", "json", "os", "sys", "time"}
"""Safe to import here, outside a run, to learn what a `*` stands for."""
_METHOD_KINDS = ("staticmethod", "classmethod", "property")
_FOLDED = (ast.Constant, ast.UnaryOp, ast.BinOp, ast.Tuple, ast.Load, ast.operator, ast.unaryop)


class Preamble:
    """What the solution's module holds before its first statement."""

    def __init__(self, source: str) -> None:
        tree = ast.parse(source)
        tree.body = single_imports(tree.body)
        names = [each for each in variables(tree) if each.is_global]
        self.bound = {each.name for each in names if each.bindings}
        self.used = {each.name for each in names if each.is_used}
        last = {id(each.bindings[-1]) for each in names if each.bindings}
        self.imports = {ast.dump(node) for node in tree.body if isinstance(node, IMPORTS) and id(node.names[0]) in last}


class Module:
    """The names of a module as it stands."""

    def __init__(self, tree: ast.Module, preamble: Preamble) -> None:
        self.preamble, self.variables = preamble, variables(tree)
        self.globals = {each.name: each for each in self.variables if each.is_global}
        self._rebound = {
            each.name for each in self.variables if each.bindings and not isinstance(each.owner, FUNCTIONS)
        }
        self._has_star = "*" in self.globals or "*" in preamble.bound
        self._plain_classes: set[str] = set()
        if all(each.name != "__init_subclass__" for each in self.variables):
            for node in tree.body:
                if isinstance(node, ast.ClassDef) and self.is_bound_once(node.name) and self.only_defines(node):
                    self._plain_classes.add(node.name)

    def is_given(self, name: str) -> bool:
        """Whether the name may mean something before the solution binds it."""
        return name in _BUILTINS or name in self.preamble.bound or self._has_star

    def is_bound_once(self, name: str) -> bool:
        return len(self.globals[name].bindings) == 1 and not self.is_given(name)

    def only_defines(self, node: ast.stmt) -> bool:
        """A function, a class or a constant. A module's own `__getattr__` would be called by an import."""
        return self._is_inert(node) and not any(name.startswith("__") for name in defined_names(node))

    def _is_inert(self, node: ast.stmt, decorators: tuple[str, ...] = ()) -> bool:
        if getattr(node, "type_params", None):
            return False
        if isinstance(node, FUNCTIONS):
            is_bare = all(self._builtin(each) in decorators for each in node.decorator_list)
            return is_bare and all(map(_is_constant, [*defaults(node), *annotations_of(node)]))
        if isinstance(node, ast.ClassDef):
            plain = all(self._builtin(each) or getattr(each, "id", "") in self._plain_classes for each in node.bases)
            is_bare = plain and not node.decorator_list and not node.keywords
            return is_bare and all(self._is_inert(each, _METHOD_KINDS) for each in node.body)
        if isinstance(node, ast.Assign):
            return all(isinstance(each, ast.Name) for each in node.targets) and _is_constant(node.value)
        return does_nothing(node)

    def _builtin(self, node: ast.expr) -> str:
        name = getattr(node, "id", "")
        return name if name in _BUILTINS and name not in self._rebound else ""


def split(tree: ast.Module, preamble: Preamble) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """The free statements, and the others. A definition moves ahead of those only if its name means nothing else."""
    module = Module(tree, preamble)
    free: list[ast.stmt] = []
    counted: list[ast.stmt] = []
    for node in tree.body:
        if isinstance(node, IMPORTS):
            is_free = not counted and not imports_itself(node)
        else:
            is_free = module.only_defines(node) and (not counted or all(map(module.is_bound_once, defined_names(node))))
        (free if is_free else counted).append(node)
    return free, counted


def imported_modules(tree: ast.Module) -> list[tuple[str, list[str]]]:
    """Modules, and the names taken from them, to load beforehand. The place of an import then hardly matters."""
    found: list[tuple[str, list[str]]] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found += [(alias.name, []) for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            found.append((node.module, [alias.name for alias in node.names]))
    return found


def single_imports(statements: list[ast.stmt]) -> list[ast.stmt]:
    """The same statements with an import for each name, those behind a `*` included where we know them."""
    result: list[ast.stmt] = []
    for node in statements:
        if isinstance(node, ast.Import):
            result += [ast.Import([alias]) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            result += [ast.ImportFrom(node.module, [alias], node.level) for alias in _aliases(node)]
        else:
            result.append(node)
    return result


def _aliases(node: ast.ImportFrom) -> list[ast.alias]:
    if node.names[0].name != "*" or node.level or node.module not in _KNOWN_MODULES:
        return node.names
    module = importlib.import_module(node.module)
    names = getattr(module, "__all__", None) or [name for name in vars(module) if not name.startswith("_")]
    return [ast.alias(name, None) for name in names]


def defined_names(node: Any) -> list[str]:
    if isinstance(node, IMPORTS):
        return [bound_name(alias) for alias in node.names]
    if isinstance(node, ast.Assign):
        return [target.id for target in node.targets if isinstance(target, ast.Name)]
    return [node.name] if hasattr(node, "name") else []


def imports_itself(node: Any) -> bool:
    names = [node.module or ""] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
    return any(name.partition(".")[0] in _OWN_MODULES for name in names)


def does_nothing(node: ast.AST) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _is_constant(node: ast.expr) -> bool:
    """The compiler works out `10**9 + 7`, and leaves an expensive one such as `7**10**6` to the run."""
    if isinstance(node, ast.Constant):
        return True
    if not all(isinstance(each, _FOLDED) for each in ast.walk(node)):
        return False
    return len(compile(ast.Expression(node), "", "eval").co_code) == len(compile("0", "", "eval").co_code)
