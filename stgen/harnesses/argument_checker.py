"""Holds a function's arguments to their specification.

A node has a `type`: int, float, str, list, tuple, set, dict, record (a fixed row of `parts`), choice, union or any.
`low` and `high` bound a number; `length` holds those of a string or a container. In scope, the name of an
argument is its value if it is a number, and otherwise its length.
"""

from __future__ import annotations

from typing import Any

from stgen.harnesses.rules import Invalid, check_properties, check_range, is_balanced, require

KINDS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "dict": dict, "str": str}


def measure(value: Any) -> Any:
    return len(value) if isinstance(value, (str, list, tuple, set, dict)) else value


def check_arguments(spec: list[dict[str, Any]], arguments: tuple[Any, ...]) -> None:
    required = sum(not node.get("optional") for node in spec)
    require(required <= len(arguments) <= len(spec), f"expected {len(spec)} arguments")
    scope = {node["name"]: measure(value) for node, value in zip(spec, arguments)}
    named = {node["name"]: value for node, value in zip(spec, arguments)}
    try:
        for node, value in zip(spec, arguments):
            check_value(node, value, scope, node["name"])
            if node.get("always_in"):
                require(value in named[node["found_in"]], f"{node['name']} is not in {node['found_in']}")
    except TypeError as error:
        raise Invalid(f"an argument has the wrong type: {error}") from error


def check_value(node: dict[str, Any], value: Any, scope: dict[str, Any], name: str) -> None:
    kind = node["type"]
    if kind == "choice":
        require(any(type(value) is type(one) and value == one for one in node["choices"]), f"{name} is not allowed")
    elif kind == "union":
        require(any(_fits(option, value, scope) for option in node["options"]), f"{name} has none of the types seen")
    elif kind in ("int", "float"):
        require(type(value) is int or (kind == "float" and type(value) is float), f"{name} is not of type {kind}")
        check_range(name, value, value, node, scope)
        check_properties(name, value, node.get("properties", ()))
    elif kind == "record":
        require(isinstance(value, (list, tuple)) and len(value) == len(node["parts"]), f"{name} has the wrong parts")
        for part, item in zip(node["parts"], value):
            check_value(part, item, scope, f"a part of {name}")
    elif kind != "any":
        # JSON made lists of many tuples, so the tests cannot tell us which of the two is meant.
        allowed = (list, tuple) if kind in ("list", "tuple") else KINDS[kind]
        require(isinstance(value, allowed), f"{name} is not of type {kind}")
        check_range(f"the length of {name}", len(value), len(value), node.get("length", {}), scope)
        (_check_text if kind == "str" else _check_items)(node, value, scope, name)


def _check_text(node: dict[str, Any], text: str, scope: dict[str, Any], name: str) -> None:
    if "alphabet" in node:
        require(set(text) <= set(node["alphabet"]), f"{name} has a character outside its alphabet")
    if "balanced" in node:
        require(is_balanced(text, node["balanced"]), f"{name} is not balanced")


def _check_items(node: dict[str, Any], items: Any, scope: dict[str, Any], name: str) -> None:
    item, label = node["item"], f"an item of {name}"
    if item["type"] == "int" and not item.get("properties") and set(map(type, items)) == {int}:
        check_range(label, min(items), max(items), item, scope)
    else:
        for each in items:
            check_value(item, each, scope, label)
    for each in items.values() if node["type"] == "dict" else ():
        check_value(node["value"], each, scope, f"a value of {name}")
    check_properties(name, list(items), node.get("properties", ()))
    if node.get("rows") in ("rectangular", "square"):
        widths = set(map(len, items)) | ({len(items)} if node["rows"] == "square" else set())
        require(len(widths) <= 1, f"{name} is not {node['rows']}")


def _fits(node: dict[str, Any], value: Any, scope: dict[str, Any]) -> bool:
    try:
        check_value(node, value, scope, "")
    except Invalid:
        return False
    return True
