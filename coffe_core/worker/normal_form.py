"""The form in which a solution is counted. Programs that differ only in looks have the same one.

Every name, annotation, docstring and line number is an object on the heap, and so decides which paths the allocator
takes in the call. Names also collide in dictionaries. Without them, such programs run the very same instructions.
"""

from __future__ import annotations

import ast
import itertools
from typing import Any, Iterator

from coffe_core.worker.definitions import Module, Preamble, defined_names, does_nothing, imports_itself, single_imports
from coffe_core.worker.variables import FUNCTIONS, IMPORTS, Variable, parameters

# A program that can look at its own names, or at its annotations and docstrings too, keeps them.
_BUILTINS_THAT_SEE_NAMES = {"eval", "exec", "locals", "globals", "vars", "dir", "__import__", "__builtins__"}
_WORDS_THAT_SEE_NAMES = {
    *("eval", "exec", "modules", "_getframe", "f_locals", "f_globals", "f_code", "__globals__", "__code__"),
    *("__name__", "__qualname__", "__subclasses__", "__init_subclass__", "import_module", "cProfile", "timeit"),
}
_WORDS_THAT_SEE_NOTES = {
    *("__doc__", "__annotations__", "__class_getitem__", "get_type_hints", "inspect", "doctest"),
    *("singledispatch", "singledispatchmethod"),
}
_IN_A_HINT = (ast.Name, ast.Attribute, ast.Subscript, ast.Tuple, ast.List, ast.Constant, ast.BinOp, ast.BitOr, ast.Load)
_MAIN_GUARD = ast.dump(ast.parse("__name__ == '__main__'", mode="eval").body)
_ROUNDS = 4
"""What an unused function used becomes unused in the next round."""


def normalise(tree: ast.Module, preamble: Preamble, entry_point: str | None) -> str | None:
    """Change the tree in place, and return what the entry point is called now."""
    module = Module(tree, preamble)
    words = set(_words_in(tree)) | {each.name for each in module.variables if each.name.startswith("__")} - {"__name__"}
    given = {name for name, variable in module.globals.items() if not variable.bindings}
    if not words & _WORDS_THAT_SEE_NOTES:
        _drop_notes(tree, module)
        if not words & _WORDS_THAT_SEE_NAMES and not given & _BUILTINS_THAT_SEE_NAMES:
            entry_point = _normalise_names(tree, preamble, entry_point)
    for node in ast.walk(tree):
        vars(node).update(lineno=1, end_lineno=1, col_offset=0, end_col_offset=0)
    return entry_point


def _words_in(tree: ast.Module) -> Iterator[str]:
    """Attributes, and what is imported."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            yield node.attr
        elif isinstance(node, IMPORTS):
            yield from (getattr(node, "module", None) or "", *(alias.name for alias in node.names))
            if imports_itself(node):
                yield "__globals__"


def _drop_notes(tree: ast.Module, module: Module) -> None:
    """Docstrings, `pass`, and annotations that compute nothing."""
    computed = _computed_names(module)

    def kept(annotation: Any) -> Any:
        return None if annotation is None or _is_hint(annotation, computed) else annotation

    def strip(node: Any, scope: Any) -> None:
        if isinstance(node, FUNCTIONS):
            node.returns = kept(node.returns)
            for parameter in parameters(node):
                parameter.annotation = kept(parameter.annotation)
        scope = node if isinstance(node, (*FUNCTIONS, ast.ClassDef)) else scope
        # Dataclasses and named tuples take their fields from annotations.
        has_fields = isinstance(scope, ast.ClassDef) and (scope.decorator_list or scope.bases or scope.keywords)
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            block = getattr(node, field, [])
            for index, each in enumerate(block):
                strip(each, scope)
                if isinstance(each, ast.AnnAssign) and not has_fields and not kept(each.annotation):
                    block[index] = _without_hint(each, is_local=isinstance(scope, FUNCTIONS))
            if block:
                block[:] = [each for each in block if not does_nothing(each)] or [ast.Pass()]

    strip(tree, tree)


def _computed_names(module: Module) -> set[Any]:
    """The mentions of whatever is not built in, imported or a class."""
    return {
        mention.node
        for variable in module.variables
        if not all(isinstance(node, (ast.alias, ast.ClassDef)) for node in variable.bindings)
        for mention in variable.mentions
    }


def _is_hint(annotation: ast.expr, computed: set[Any]) -> bool:
    """An operation on one of the solution's own objects could call its code."""
    for node in ast.walk(annotation):
        if type(node).__name__ == "Index":  # Python 3.8 puts that around a subscript.
            continue
        operands = [getattr(node, field, None) for field in ("value", "left", "right")]
        if not isinstance(node, _IN_A_HINT) or computed.intersection(operands):
            return False
    return True


def _without_hint(node: ast.AnnAssign, is_local: bool) -> ast.stmt:
    if node.value:
        return ast.Assign([node.target], node.value)
    if node.simple and not is_local:
        return ast.Pass()
    node.annotation = ast.Constant(None)  # It still makes a name local.
    return node


def _normalise_names(tree: ast.Module, preamble: Preamble, entry_point: str | None) -> str | None:
    name, dot, method = (entry_point or "").partition(".")
    tree.body = [each for node in tree.body for each in _unguarded(node, is_main=not entry_point)]
    holders = [node for node in ast.walk(tree) if isinstance(node, (ast.Module, *FUNCTIONS))]
    for holder in holders:
        holder.body = single_imports(holder.body)
    for _ in range(_ROUNDS):
        module = Module(tree, preamble)
        if not _drop_unused(holders, module, needed={name, "*", *preamble.used}):
            break
    _order_imports(tree, module)
    module = Module(tree, preamble)
    _rename(tree, module)
    return module.globals[name].name + dot + method if name in module.globals else entry_point


def _unguarded(node: ast.stmt, is_main: bool) -> list[ast.stmt]:
    if isinstance(node, ast.If) and ast.dump(node.test) == _MAIN_GUARD:
        return node.body if is_main else node.orelse
    return [node]


def _drop_unused(holders: list[Any], module: Module, needed: set[str]) -> bool:
    """Imports, and the module's definitions. Returns whether there were any."""
    unused = [each for each in module.variables if not each.is_used and each.name not in needed]
    aliases = {node for each in unused for node in each.bindings}
    names, computed = {each.name for each in unused if each.is_global}, _computed_names(module)

    def is_unused(node: ast.stmt, holder: ast.AST) -> bool:
        if isinstance(node, IMPORTS):
            return node.names[0] in aliases
        if not isinstance(holder, ast.Module) or not names.issuperset(defined_names(node)):
            return False
        return module.only_defines(node) or _is_type_alias(node, computed)

    dropped = False
    for holder in holders:
        body = [node for node in holder.body if not is_unused(node, holder)]
        dropped |= len(body) < len(holder.body)
        holder.body = body if body or isinstance(holder, ast.Module) else [ast.Pass()]
    return dropped


def _is_type_alias(node: ast.stmt, computed: set[Any]) -> bool:
    if not isinstance(node, ast.Assign) or not all(isinstance(each, ast.Name) for each in node.targets):
        return False
    return isinstance(node.value, ast.Subscript) and _is_hint(node.value, computed)


def _order_imports(tree: ast.Module, module: Module) -> None:
    """Those that come before any work go first, sorted, once each, and not at all if the preamble has them."""
    if "*" in module.globals:
        return
    leading = itertools.takewhile(lambda node: isinstance(node, IMPORTS) or module.only_defines(node), tree.body)
    imports = [node for node in leading if isinstance(node, IMPORTS)]
    texts = {node.names[0]: ast.dump(node) for node in imports}
    plain = {name for name, each in module.globals.items() if len({texts.get(node) for node in each.bindings}) == 1}
    movable = {node for node in imports if defined_names(node)[0] in plain}
    distinct = {texts[node.names[0]]: node for node in movable}
    first = [distinct[text] for text in sorted(distinct.keys() - module.preamble.imports)]
    tree.body = [*first, *(node for node in tree.body if node not in movable)]


def _rename(tree: ast.Module, module: Module) -> None:
    """By the order of first mention."""
    fixed = set(_fixed(tree, module))
    taken = {each.name for each in fixed} | module.preamble.bound | module.preamble.used
    for prefix, is_global in ("g", True), ("v", False):
        names = (name for number in itertools.count() if (name := f"{prefix}_{number}") not in taken)
        for variable in module.variables:
            if variable.is_global == is_global and variable not in fixed:
                variable.rename(next(names))


def _fixed(tree: ast.Module, module: Module) -> Iterator[Variable]:
    """The variables whose names matter."""
    keywords = {keyword.arg for node in ast.walk(tree) for keyword in getattr(node, "keywords", ())}
    # A dictionary may be passed on as keywords, as by `Thread(kwargs=...)`.
    keys = (key for node in ast.walk(tree) if isinstance(node, ast.Dict) for key in node.keys)
    keywords |= {key.value for key in keys if isinstance(key, ast.Constant) and isinstance(key.value, str)}
    in_classes = {each.name for each in module.variables if isinstance(each.owner, ast.ClassDef) and each.is_used}
    always_run = {each for node in tree.body for each in (node.targets if isinstance(node, ast.Assign) else [node])}
    for variable in module.variables:
        name, kinds = variable.name, {type(node) for node in variable.bindings}
        is_attribute = isinstance(variable.owner, ast.ClassDef) or name.startswith("__")
        is_keyword = ast.arg in kinds and (name in keywords or None in keywords)  # None stands for `**`.
        is_shared = variable.is_global and (name in in_classes or name in module.preamble.used)
        if not kinds or kinds & {ast.alias, ast.ClassDef} or is_attribute or is_keyword or is_shared:
            yield variable
        elif variable.is_global and module.is_given(name):
            is_deleted = any(isinstance(getattr(node, "ctx", None), ast.Del) for node in variable.bindings)
            if variable.mentions[0].node not in always_run or is_deleted or "*" in module.globals:
                yield variable
