"""Writes a program's input by its grammar (see `stdin_reader`). `size` is roughly the number of items in it.

A field with a `role` sets the amount of input: `cases` for the number of test cases, `length` for a count within
one, `exponent` for n in a count of 2^n, and `rows` and `columns` for the two counts of a grid.
"""

from __future__ import annotations

import math
from random import Random
from typing import Any

from stgen.harnesses.rules import Invalid, evaluate, in_order, interval, nearest_with, require, variables
from stgen.harnesses.shapes import arranged, brackets, distinct_values, edges, number, sequence
from stgen.harnesses.stdin_reader import varies_by_element

_ATTEMPTS = 30


class Writer:
    def __init__(self, spec: dict[str, Any], rng: Random, size: int, parameters: dict[str, Any]) -> None:
        self.spec, self.rng, self.size, self.parameters = spec, rng, size, parameters
        self.shape = parameters.get("shape", "random")
        # How far numbers that are no counts have grown: their logarithm keeps pace with that of the size.
        self.progress = math.log(size + 1) / math.log(spec["max_size"] + 1)

    def text(self) -> str:
        return "\n".join(self._retried(self.spec["block"], {}, self.size, {})) + "\n"

    def _retried(
        self, block: list[dict[str, Any]], scope: dict[str, Any], room: int, given: dict[str, Any]
    ) -> list[str]:
        """An early choice can leave a later field no value. Then choose again, with less regard for the shape."""
        for attempt in range(_ATTEMPTS):
            lines: list[str] = []
            try:
                self._block(block, dict(scope), room, given, lines, attempt > 0)
                return lines
            except Invalid:
                if attempt == _ATTEMPTS - 1:
                    raise
        raise AssertionError("unreachable")

    def _block(
        self,
        block: list[dict[str, Any]],
        scope: dict[str, Any],
        room: int,
        given: dict[str, Any],
        lines: list[str],
        loose: bool,
    ) -> None:
        for item in block:
            if "block" in item:
                self._repeat(item, scope, room, lines)
                continue
            tokens = []
            for field in item["fields"]:
                if "count" in field:
                    values = self._many(field, evaluate(field["count"], scope), scope, room)
                elif field["name"] in given:
                    values = [given[field["name"]]]
                else:
                    values = [self._one(field, scope, room, loose)]
                measures = list(map(len, values)) if field["type"] == "word" else values
                scope[field["name"]] = measures if "count" in field else measures[0]
                tokens += values
            lines.append(" ".join(map(str, tokens)))

    def _repeat(self, item: dict[str, Any], scope: dict[str, Any], room: int, lines: list[str]) -> None:
        count = evaluate(item["count"], scope)
        share = max(1, room // max(1, count))
        columns = self._columns(item, count, scope, share)
        first, block = item.get("first", 1), item["block"]
        if len(block) == 1 and [field["name"] for field in block[0].get("fields", ())] == list(columns):
            lines += [" ".join(map(str, row)) for row in zip(*columns.values())]
            return
        for position in range(count):
            given = {name: column[position] for name, column in columns.items()}
            lines += [""] * item.get("blank_line_before", False)
            lines += self._retried(block, {**scope, "i": position + first}, share, given)

    def _columns(self, item: dict[str, Any], count: int, scope: dict[str, Any], room: int) -> dict[str, list[Any]]:
        """Fields that can be drawn for all rows at once, so that a shape runs down the column."""
        columns = self._graph(item["graph"], count, scope) if "graph" in item else {}
        for field in item["block"][0].get("fields", ()) if len(item["block"]) == 1 else ():
            expressions = [*field.get("low", ()), *field.get("high", ())]
            free = all(name in scope and name != "i" for expression in expressions for name in variables(expression))
            plain = not any(key in field for key in ("count", "role", "differs", "properties"))
            if field["name"] not in columns and free and plain and not item.get("cases"):
                properties = item.get("columns", {}).get(field["name"], ())
                columns[field["name"]] = self._many({**field, "properties": properties}, count, scope, room * count)
        return columns

    def _graph(self, graph: dict[str, Any], count: int, scope: dict[str, Any]) -> dict[str, list[Any]]:
        nodes = scope[graph["nodes"]]
        require(count <= nodes * (nodes - 1) // 2, "too many edges for a simple graph")
        pairs = edges(self.rng, nodes, count, self.parameters.get("tree", "random"))
        labels = list(range(graph["base"], graph["base"] + nodes))
        if self.shape in ("random", "distinct") and not graph["lower_first"]:
            self.rng.shuffle(labels)
            self.rng.shuffle(pairs)
        return {name: [labels[pair[side]] for pair in pairs] for side, name in enumerate(graph["ends"])}

    def _one(self, field: dict[str, Any], scope: dict[str, Any], room: int, loose: bool) -> Any:
        if "choices" in field:
            return self.rng.choice(field["choices"])
        low, high = self._range(field, scope)
        if field["type"] == "real":
            return self._real(field, low, high)
        if field["type"] == "word":
            return self._word(field, max(low, min(high, room)))
        if "role" in field:
            value = self._amount(field["role"], room)
            value = self.rng.randint(value // 2, value) if loose else value
        else:
            value = self.rng.randint(low, high) if loose else self._magnitude(field, low, high, "i" in scope)
        avoid = [evaluate(other, scope) for other in field.get("differs", ())]
        return nearest_with(field.get("properties", ()), max(low, min(high, value)), low, high, avoid)

    def _amount(self, role: str, room: int) -> int:
        if role == "cases":
            fewest = -(-room // self.spec["case_size"])
            wanted = {"few": 1, "some": math.isqrt(room), "many": room // 4}[self.parameters.get("cases", "few")]
            return int(max(1, fewest, wanted))
        if role == "exponent":
            return room.bit_length() - 1
        if role in ("rows", "columns"):
            exponent = {"square": 0.5, "tall": 0.85, "wide": 0.15}[self.parameters.get("grid", "square")]
            return round(math.pow(room, exponent if role == "rows" else 1 - exponent))
        return room

    def _magnitude(self, field: dict[str, Any], low: int, high: int, repeated: bool) -> int:
        kind = self.parameters.get(field["name"], "growing")
        if kind == "low":
            return low + (self.rng.randint(0, 2) if repeated else 0)
        if kind == "random":
            return self.rng.randint(low, high)
        if kind == "middle":
            return (low + high) // 2
        top = high if kind == "high" else min(high, low + math.ceil((high - low + 1) ** min(1.0, self.progress)))
        if repeated and self.shape != "all_equal":
            top -= self.rng.randint(0, (top - low) // 8)  # Equal cases would reward a cache and nothing else.
        return number(self.rng, low, top, self.parameters.get("number", "exact"))

    def _many(self, field: dict[str, Any], count: int, scope: dict[str, Any], room: int) -> list[Any]:
        properties = field.get("properties", ())
        if "choices" in field:
            keys = sequence(self.rng, count, 0, len(field["choices"]) - 1, self.shape)
            return in_order([field["choices"][key] for key in keys], properties)
        if varies_by_element(field, scope):
            first = field.get("first", 1)
            return [self._element(field, {**scope, "#": index, "i": index + first}) for index in range(count)]
        low, high = self._range(field, scope)
        if field["type"] == "real":
            return in_order([self._real(field, low, high) for _ in range(count)], properties)
        if field["type"] == "word":
            length = max(low, min(high, max(room // max(1, count), 8)))
            shape = "random" if "distinct" in properties else self.shape
            return in_order([self._word(field, length, shape) for _ in range(count)], properties)
        width = {"wide": high - low, "length": count, "few": 4}[self.parameters.get("values", "wide")]
        if "distinct" in properties:
            require(high - low + 1 >= count, "too few values to be distinct")
            width = max(width, count)
        if width < high - low:
            low = min(max(low, -(width // 2)), high - width)
            high = low + width
        if "distinct" in properties:
            return in_order(arranged(distinct_values(self.rng, count, low, high), self.shape), properties)
        return in_order(sequence(self.rng, count, low, high, self.shape), properties)

    def _element(self, field: dict[str, Any], scope: dict[str, Any]) -> Any:
        """With a bound such as `p_i < i`, always the highest value makes a path, and the lowest a star."""
        if field["type"] != "int":
            return self._one(field, scope, 8, False)
        low, high = self._range(field, scope)
        value = {"sorted": high, "all_equal": low, "periodic": (low + high) // 2}.get(self.shape)
        avoid = [evaluate(other, scope) for other in field.get("differs", ())]
        return nearest_with((), self.rng.randint(low, high) if value is None else value, low, high, avoid)

    def _word(self, field: dict[str, Any], length: int, shape: str | None = None) -> str:
        if "balanced" in field:
            require(length % 2 == 0, "a balanced string has an even length")
            return brackets(self.rng, length, field["balanced"], self.shape)
        alphabet = field["alphabet"]
        if self.parameters.get("values") == "few" and shape != "random":
            alphabet = alphabet[:2]
        word = "".join([alphabet[key] for key in sequence(self.rng, length, 0, len(alphabet) - 1, shape or self.shape)])
        starts = field.get("starts", alphabet)
        return word if word[0] in starts else self.rng.choice(starts) + word[1:]

    def _real(self, field: dict[str, Any], low: float, high: float) -> float:
        return float(min(high, max(low, round(self.rng.uniform(low, high), min(field["decimals"], 4)))))

    def _range(self, field: dict[str, Any], scope: dict[str, Any]) -> tuple[Any, Any]:
        low, high = interval(field, scope)
        for share in field.get("shares", ()):  # Its part of a limit on the sum over all cases.
            high = min(high, evaluate(share, scope))
        if low > high:
            raise Invalid(f"no value of {field['name']} fits between {low} and {high}")
        return low, high


def replay(spec: dict[str, Any], rng: Random, size: int, favour: str = "any") -> str:
    """Many cases drawn from the correctness tests: valid whatever else the statement guarantees about a case."""
    cases = sorted(spec["cases"], key=lambda case: len(case["text"]))
    cases = {"any": cases, "long": cases[len(cases) // 2 :], "longest": cases[-1:]}[favour]
    chosen, totals = [], [0] * len(spec["limits"])
    for case in rng.choices(cases, k=size):
        totals = [total + part for total, part in zip(totals, case["parts"])]
        if any(total > limit for total, limit in zip(totals, spec["limits"])):
            break
        chosen.append(case["text"])
    return f"{len(chosen)}\n" + "".join(chosen)
