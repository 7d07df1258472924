"""Builds a function's arguments from their specification (see `argument_checker`).

`size` is the number of items in an argument that grows. A node's `examples` come from the correctness tests.
"""

from __future__ import annotations

import math
from random import Random
from typing import Any

from stgen.harnesses.argument_checker import KINDS, measure
from stgen.harnesses.rules import in_order, interval, nearest_with
from stgen.harnesses.shapes import arranged, brackets, distinct_values, number, sequence

# Where no bound is stated, stay where a float is exact, so that a solution which divides is still right.
_LARGEST = 2**53
_WIDE = 10**9
_POWERS = {"root": 0.5, "full": 1.0, "square": 2.0, "cube": 3.0}
_CONTAINERS = ("list", "tuple", "set", "dict")


class ArgumentWriter:
    def __init__(self, spec: list[dict[str, Any]], rng: Random, size: int, parameters: dict[str, Any]) -> None:
        self.spec, self.rng, self.size, self.parameters = spec, rng, size, parameters
        self.shape = parameters.get("shape", "random")
        self.scope: dict[str, Any] = {}
        self.made: dict[str, Any] = {}
        self.band = 0
        """Arguments in different bands share no item."""

    def arguments(self) -> list[Any]:
        for node in sorted(self.spec, key=lambda node: node["turn"]):
            value = self.made[node["name"]] = self._argument(node)
            self.scope[node["name"]] = measure(value)
        return [self.made[node["name"]] for node in self.spec]

    def _argument(self, node: dict[str, Any]) -> Any:
        growth = self.parameters.get(node["name"], "full")
        if growth in ("first", "last", "absent"):
            return self._sought(node, list(self.made[node["found_in"]]), growth)
        if node["type"] == "int":
            return self._integer(node, growth)
        if node["type"] == "float":
            return self._float(node, growth)
        room = round(self.size ** _POWERS[growth]) if growth in _POWERS else 0
        overlap = self.parameters.get("overlap", "independent") if "twin" in node else "independent"
        self.band += overlap in ("none", "late")
        value = self._value(node, room)
        return value if overlap in ("independent", "none") else self._overlapping(node, value, overlap)

    def _overlapping(self, node: dict[str, Any], value: Any, overlap: str) -> Any:
        twin = list(self.made[node["twin"]])
        if overlap == "late":
            items = list(value)[:-1] + twin[-1:]
        else:
            items = (twin if overlap == "same" else twin[::-1])[: len(value)]
        return (
            "".join(items)
            if node["type"] == "str"
            else KINDS[node["type"]](in_order(items, node.get("properties", ())))
        )

    def _sought(self, node: dict[str, Any], items: list[Any], where: str) -> Any:
        if where != "absent":
            return items[0 if where == "first" else -1]
        present = set(items)
        spare = list(node["alphabet"]) if "alphabet" in node and node["length"]["high"] == [1] else node["examples"]
        beyond = [max(items) + 1] if node["type"] in ("int", "float") else []
        return next((item for item in [*beyond, *spare] if item not in present), items[-1])

    def _integer(self, node: dict[str, Any], growth: str) -> int:
        low, high = interval(node, self.scope)
        low, high = -_LARGEST if low is None else low, max(_LARGEST, *node["examples"]) if high is None else high
        if growth == "example":
            value = self.rng.choice(node["examples"])
        elif growth in ("low", "half"):
            value = max(low, 0) if growth == "low" else min(high, self.size) // 2
        else:
            top = min(high, max(low, round(self.size ** _POWERS[growth])))
            value = number(self.rng, min(top, max(low, 0)), top, self.parameters.get("number", "random"))
        return nearest_with(node.get("properties", ()), max(low, min(high, value)), low, high)

    def _float(self, node: dict[str, Any], growth: str) -> float:
        low, high = interval(node, self.scope)
        example = self.rng.choice([abs(value) for value in node["examples"] if value] or [1.0])
        value = example * {"example": 1, "tiny": 1 / self.size**2, "full": self.size}[growth]
        return float(min(max(value, value if low is None else low), math.inf if high is None else high))

    def _value(self, node: dict[str, Any], room: int) -> Any:
        """A value with about `room` items in all; with no room, one of the size seen in the tests."""
        kind = node["type"]
        if kind == "str":
            return self._text(node, self._length(node, room), self.shape)
        if kind == "record":
            return KINDS[node["as"]](self._value(part, room // len(node["parts"])) for part in node["parts"])
        if kind not in _CONTAINERS:
            return self._items(node, 1, room, "random", False)[0]
        length = self._length(node, self._outer_length(node, room))
        self.scope[node.get("name", "")] = length  # Its items may be positions in it.
        inner = length if node.get("rows") == "square" else room // max(1, length) if self._split(node) != "many" else 0
        properties = node.get("properties", ())
        distinct = "distinct" in properties or kind in ("set", "dict")
        if node.get("rows") and not inner:
            inner = max(1, len(self.rng.choice(node["item"]["examples"])))
        items = in_order(self._items(node["item"], length, inner, self.shape, distinct), properties)
        if kind == "dict":
            return dict(zip(items, self._items(node["value"], length, inner, self.shape, False)))
        return KINDS[kind](items)

    def _split(self, node: dict[str, Any]) -> str:
        nested = node.get("value", node["item"])["type"] in (*_CONTAINERS, "str")
        return "square" if node.get("rows") == "square" else self.parameters.get("split", "many") if nested else "many"

    def _outer_length(self, node: dict[str, Any], room: int) -> int:
        if not room:
            return 0
        item = node.get("value", node["item"])
        width = max(1, len(item["examples"][0]) // 2) if item["type"] in _CONTAINERS and item["examples"] else 1
        return max(1, {"many": room // width, "square": math.isqrt(room), "few": min(room, 3)}[self._split(node)])

    def _length(self, node: dict[str, Any], wanted: int) -> int:
        low, high = interval(node.get("length", {}), self.scope)
        length = max(wanted or len(self.rng.choice(node["examples"])), low or 0)
        return length if high is None else int(min(length, high))

    def _items(self, node: dict[str, Any], count: int, room: int, shape: str, distinct: bool) -> list[Any]:
        """Each item is a function of an integer key, so every shape applies to every type."""
        kind = node["type"]
        if kind == "record":
            columns = [self._items(part, count, room, shape, distinct) for part in node["parts"]]
            return list(map(KINDS[node["as"]], zip(*columns)))
        if kind == "union":
            options = [self._items(option, count, 0, shape, distinct) for option in node["options"]]
            return [self.rng.choice(options)[index] for index in range(count)]
        if kind in _CONTAINERS:
            return [self._value(node, room) for _ in range(count)]
        low, high = self._key_range(node, count, distinct)
        if distinct:
            keys = arranged(distinct_values(self.rng, count, low, high), shape)
        else:
            keys = sequence(self.rng, count, low, high, shape)
        if kind == "int":
            properties = node.get("properties", ())
            return [nearest_with(properties, key, low, high + 1) for key in keys] if properties else keys
        if kind == "float":
            return [key / 4 for key in keys]
        if kind == "str":
            words = self._words(node, sorted(set(keys)), room)
            return [words[key] for key in keys]
        choices = node.get("choices") or node["examples"] or [0]
        return [choices[key % len(choices)] for key in keys]

    def _key_range(self, node: dict[str, Any], count: int, distinct: bool) -> tuple[int, int]:
        spread = self.parameters.get("values", "length")
        width = max({"length": 2 * count + 9, "wide": _WIDE, "few": 4}[spread], count if distinct else 0)
        if node["type"] not in ("int", "float"):
            return 0, width
        scale = 4 if node["type"] == "float" else 1
        low, high = interval(node, self.scope)
        low = -width if low is None else math.ceil(low * scale)
        start = max(low, -(width // 2)) + self.band * (width + 1)
        if high is not None and start + width > high * scale:
            return max(low, math.floor(high * scale) - width), math.floor(high * scale)
        return start, start + width

    def _words(self, node: dict[str, Any], keys: list[int], room: int) -> dict[int, str]:
        """Words in the order of their keys."""
        if node.get("formatted"):
            return {key: node["examples"][key % len(node["examples"])] for key in keys}
        words = sorted(self._text(node, self._length(node, room), "random") for _ in keys)
        return dict(zip(keys, words))

    def _text(self, node: dict[str, Any], length: int, shape: str) -> str:
        style = "examples" if node.get("formatted") else self.parameters.get("text", "letters")
        separator, samples = node.get("separator", ""), [text for text in node["examples"] if text]
        if style == "examples" and samples and length > max(map(len, samples)) and not node["length"].get("high"):
            average = sum(len(text) + len(separator) for text in samples) // len(samples)
            keys = sequence(self.rng, max(1, length // average), 0, len(samples) - 1, shape)
            return str(separator.join([samples[key] for key in keys]))
        if "balanced" in node:
            return brackets(self.rng, length, node["balanced"], shape)
        if node.get("formatted"):
            return str(self.rng.choice(node["examples"]))
        alphabet = node["alphabet"].replace(separator, "") if separator else node["alphabet"]
        alphabet = {"lowercase": "".join(filter(str.islower, alphabet))}.get(style) or alphabet or separator
        if self.parameters.get("values") == "few":
            alphabet = alphabet[-3:]
        if self.band and len(alphabet) > 1:
            alphabet = alphabet[len(alphabet) // 2 :]
        letters = [alphabet[key] for key in sequence(self.rng, length, 0, len(alphabet) - 1, shape)]
        position = self.rng.randint(2, 8)
        while separator and style != "one_word" and position < length - 1:
            letters[position] = separator
            position += self.rng.randint(3, 9)
        return "".join(letters)
