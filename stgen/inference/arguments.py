"""Contracts and generators for a function task."""

import ast
import copy
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import Task
from stgen.harnesses import bundle
from stgen.harnesses.argument_checker import check_arguments, measure
from stgen.harnesses.rules import Invalid, evaluate, variables
from stgen.harnesses.shapes import NUMBER_SHAPES, SEQUENCE_SHAPES
from stgen.inference import bounds
from stgen.inference.result import Inference
from stgen.inference.statement import Statement
from stgen.inference.value_types import Node, describe, without_observations
from stgen.search.generators import Choices, Generator

Calls = Sequence[list[Any]]

_MAX_EXAMPLES = 100
_MAX_EXAMPLE_CHARACTERS = 20_000
_MAX_SIZE = 10**6
_SIZED = ("list", "tuple", "set", "dict", "str")
_EXAMPLE = re.compile(r"^\s*>>>.*\n.*$|=", re.MULTILINE)
_CHECKER = ("rules", "argument_checker")
_CONTRACT = "def contract(*arguments):\n    check_arguments(SPEC, arguments)\n"
_GENERATE = (
    "def generate(rng, size, **parameters):\n    return ArgumentWriter(SPEC, rng, size, parameters).arguments()\n"
)


def infer_arguments(task: Task) -> Inference:
    calls = [case.input.get() for case in task.tests[:_MAX_EXAMPLES] if case.input.size <= _MAX_EXAMPLE_CHARACTERS]
    if not any(calls):
        return Inference(obstacles=("the correctness tests show no arguments to learn from",))
    statement, names = Statement(task.prompt), _names(task, max(map(len, calls)))
    observed = _specification(calls, names, statement)
    stated = [{**_structure(node), "name": node["name"], "optional": node["optional"]} for node in observed]
    _add_stated_bounds(stated, statement, calls)
    # That one test passes numbers and another words does not mean that one list may hold both.
    ((usual, _),) = Counter(_signature(call) for call in calls if all(map(_is_filled, call))).most_common(1) or [
        (None, 0)
    ]
    usual_calls = [call for call in calls if _signature(call) == usual]
    has_mixed_types = any(node["type"] == "union" for node in _all_nodes(observed))
    spec = _specification(usual_calls, names, statement) if has_mixed_types and usual_calls else observed
    source = bundle((*_CHECKER, "shapes", "argument_writer"), spec, _GENERATE)
    grows = not any(node.get("formatted") or node["type"] == "any" for node in _all_nodes(spec))
    return Inference(
        stated=bundle(_CHECKER, stated, _CONTRACT),
        observed=bundle(_CHECKER, observed, _CONTRACT),
        generators=(Generator("inferred", "inferred", source, _parameters(spec), _max_size(spec), grows),),
    )


def _specification(calls: Calls, names: Sequence[str], statement: Statement) -> list[Node]:
    spec = []
    for at, name in enumerate(names[: max(map(len, calls))]):
        values = [call[at] for call in calls if at < len(call)]
        spec.append(
            {**describe(values, statement.story), "name": name, "turn": at, "optional": len(values) < len(calls)}
        )
    _add_stated_bounds(spec, statement, calls)
    _add_relations(spec, [call for call in calls if len(call) == len(spec)], calls)
    return spec


def _is_filled(value: Any) -> bool:
    return value not in ([], (), {}, "")


def _signature(value: Any, depth: int = 0) -> Any:
    if not isinstance(value, list | tuple):
        return type(value).__name__
    parts = [_signature(item, depth + 1) for item in value] if depth < 3 else []
    return frozenset(parts) if depth else tuple(parts)


def _structure(node: Node) -> Node:
    plain = without_observations(node)
    if node.get("item", {}).get("type") in (*_SIZED, "int", "float"):
        plain["item"] = {**without_observations(node["item"]), "length": {}}
        plain["item"]["type"] = plain["item"]["type"].replace("int", "float")
    return {**plain, "length": {}}


def _names(task: Task, count: int) -> list[str]:
    """The ground truth's own names for its parameters, which are the statement's as a rule."""
    solution = task.solutions[0]
    wanted, tree = (solution.entry_point or task.entry_point or "").rpartition(".")[2], parse_quietly(solution.code)
    definitions = (
        [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef) and node.name == wanted] if tree else []
    )
    names = [each.arg for node in definitions[:1] for each in node.args.args if each.arg != "self"][:count]
    names += [f"argument{at + 1}" for at in range(len(names), count)]
    taken = ("shape", "values", "split", "overlap", "text", "number", "rng", "size")
    return [f"{name}_" if name in taken else name for name in names]


def _all_nodes(nodes: Sequence[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        yield from _all_nodes([node[key] for key in ("item", "value") if key in node])
        yield from _all_nodes([*node.get("parts", ()), *node.get("options", ())])


def _attempt(spec: list[Node], calls: Calls, target: Node, **rules: Any) -> bool:
    """Add rules to a node, unless a correctness input breaks them."""
    before = copy.copy(target)
    target.update(
        {key: [*before.get(key, ()), *rule] if isinstance(rule, list) else rule for key, rule in rules.items()}
    )
    try:
        for call in calls:
            check_arguments(spec, tuple(call))
    except (Invalid, KeyError):
        target.clear()
        target.update(before)
        return False
    return True


def _add_stated_bounds(spec: list[Node], statement: Statement, calls: Calls) -> None:
    targets: dict[str, Node] = {}
    spellings: dict[str, Any] = {}
    for node in spec:
        name, depth = node["name"].removesuffix("_"), node
        spellings[f"|{name}" if node["type"] in _SIZED else name] = node["name"]
        while depth:
            targets[f"|{name}" if depth["type"] in _SIZED else name] = (
                depth["length"] if depth["type"] in _SIZED else depth
            )
            name, depth = f"{name}_i", depth.get("item", {}) if depth["type"] in _SIZED else {}
    order = [*spellings, *(name for name in targets if name not in spellings)]
    for relation in bounds.relations(_EXAMPLE.sub("", f"{statement.story}\n{statement.section('constraint')}")):
        known = [name for name in order if name in relation.names]
        solved = relation.solved_for(known[-1]) if known and set(known[:-1]) <= spellings.keys() else None
        if solved and solved[0] != "differs" and len(known) == len(relation.names) and relation.left != relation.right:
            _attempt(spec, calls, targets[known[-1]], **{solved[0]: [bounds.substitute(solved[1], spellings)]})


def _add_relations(spec: list[Node], calls: Calls, all_calls: Calls) -> None:
    """Lengths, indices and members that tie one argument to another. Whatever depends on another is made after it."""
    columns = {node["name"]: [call[at] for call in calls] for at, node in enumerate(spec)}
    sized = [node for node in spec if node["type"] in _SIZED and node["length"].get("high") != [1]]
    for at, node in enumerate(sized):
        for other in sized[:at]:
            if list(map(len, columns[node["name"]])) == list(map(len, columns[other["name"]])):
                _attempt(spec, all_calls, node["length"], low=[other["name"]], high=[other["name"]])
            if node["type"] == other["type"] != "dict" and _outline(node.get("item", node)) == _outline(
                other.get("item", other)
            ):
                node.setdefault("twin", other["name"])
        _add_index_range(spec, all_calls, node, columns[node["name"]])
    for node in spec:
        if not any(node is each for each in sized):
            depended_on = any(
                node["name"] in str([each.get(key) for key in ("low", "high", "length")]) for each in _all_nodes(sized)
            )
            if not depended_on and not any(variables(bound) for bound in node.get("high", ())):
                node["turn"] += len(spec)
                _relate_scalar(spec, all_calls, node, sized, columns)


def _outline(node: Node) -> tuple[str, bool]:
    """Enough to tell whether the items of one argument would do for another."""
    return node["type"], node.get("length", {}).get("high") == [1]


def _add_index_range(spec: list[Node], calls: Calls, node: Node, values: list[Any]) -> None:
    """Permutations, and other lists whose items are positions in themselves."""
    if node.get("item", {}).get("type") != "int" or sum(sorted(value) != list(value) for value in values) < 2:
        return
    for top in (["-", node["name"], 1], node["name"]):
        tight = sum(max(value) == evaluate(top, {node["name"]: len(value)}) for value in values if value)
        if 2 * tight > len(values) and _attempt(spec, calls, node["item"], low=[0], high=[top]):
            if all(len(set(value)) == len(value) for value in values) and "distinct" not in node.get("properties", ()):
                _attempt(spec, calls, node, properties=["distinct"])
            return


def _relate_scalar(
    spec: list[Node], calls: Calls, node: Node, sized: list[Node], columns: dict[str, list[Any]]
) -> None:
    own = columns[node["name"]]
    earlier = [each for each in spec[: spec.index(node)] if each["type"] == "int"]
    for other in sized if node["type"] == "int" else ():
        for length in (other["name"], ["-", other["name"], 1]):
            if _attempt(spec, calls, node, low=[length], high=[length]):
                node["fixed"] = True
                return
        _ = _attempt(spec, calls, node, high=[["-", other["name"], 1]]) or _attempt(
            spec, calls, node, high=[other["name"]]
        )
    for other in earlier if node["type"] == "int" and len(own) >= 3 else ():
        for side, strict in (("high", -1), ("low", 1)):
            _ = _attempt(spec, calls, node, **{side: [["+", other["name"], strict]]}) or _attempt(
                spec, calls, node, **{side: [other["name"]]}
            )
    for other in sized:
        holds_such = other.get("item", other)["type"] == node["type"] and not variables(
            ["+", 0, (node.get("high") or [0])[-1]]
        )
        hits = [value in list(items) for value, items in zip(own, columns[other["name"]], strict=True)]
        if holds_such and any(hits) and node["type"] in ("int", "float", "str"):
            node.update(found_in=other["name"], always_in=all(hits) and node["type"] != "str")
            if node["type"] == "str":
                node["alphabet"] = "".join(sorted({*node["alphabet"], *other.get("item", other)["alphabet"]}))
            else:
                node["low"] = other["item"].get("low", []) if measure(min(own)) >= 0 else []
            return


def _parameters(spec: list[Node]) -> Choices:
    nodes = list(_all_nodes(spec))
    sized = [node for node in spec if node["type"] in (*_SIZED, "record") and node.get("length", {}).get("high") != [1]]
    choices: Choices = {}
    if any(node["type"] in _SIZED for node in _all_nodes(sized)):
        choices.update(shape=SEQUENCE_SHAPES, values=("length", "wide", "few"))
    for node in spec:
        options = _growth_choices(
            node, alone=len(sized) == (node in sized) and (node in sized or len(spec) == 1), has_sized=bool(sized)
        )
        if len(options) > 1 or options != ("full",):
            choices[node["name"]] = options
    if any((node.get("value") or node.get("item") or {}).get("type") in _SIZED for node in nodes):
        choices["split"] = ("many", "square", "few")
    if any("twin" in node for node in spec):
        choices["overlap"] = ("independent", "none", "same", "late", "reversed")
    texts = [node for node in _all_nodes(sized) if node["type"] == "str"]
    if texts:
        choices["text"] = (
            "letters",
            "examples",
            "lowercase",
            *(["one_word"] if any(each.get("separator") for each in texts) else []),
        )
    if any(node["type"] == "int" and not node.get("fixed") for node in spec):
        choices["number"] = NUMBER_SHAPES
    return choices


def _growth_choices(node: Node, alone: bool, has_sized: bool) -> tuple[str, ...]:
    sought = ("last", "first") + (() if node.get("always_in") else ("absent",)) if "found_in" in node else ()
    if node.get("fixed") or node.get("always_in"):
        return sought or ("full",)
    if node["type"] == "int":
        if alone:
            return "full", "square", "cube"
        return (
            ("full", "example", "half", "low", "square", *sought)
            if has_sized
            else ("full", "square", "root", "example", "half", "cube")
        )
    if node["type"] == "float":
        return ("example", "tiny", "full", *sought)
    if node["type"] in (*_SIZED, "record") and node.get("length", {}).get("high") != [1]:
        return ("full",) if alone else ("full", "root", "example")
    return (*sought, "example")


def _max_size(spec: list[Node]) -> int:
    stated = [
        min((bound for bound in node.get("length", node).get("high", ()) if isinstance(bound, int)), default=_MAX_SIZE)
        for node in spec
        if node["type"] in (*_SIZED, "int") and not node.get("fixed")
    ]
    nested = any(node.get("item", {}).get("type") in _SIZED for node in spec)
    return _MAX_SIZE if nested else max(2, min(max(stated, default=_MAX_SIZE), _MAX_SIZE))
