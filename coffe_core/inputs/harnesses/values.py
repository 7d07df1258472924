"""Draws values of a type, a column at a time. Each is a function of an integer key, so every shape suits every type."""

from __future__ import annotations

import math
import string
from dataclasses import dataclass, replace
from itertools import islice
from random import Random
from typing import Any, Sequence

from coffe_core.inputs.harnesses.checks import CONTAINERS, NUMBER_FLAGS, ORDER_FLAGS, hashables, item_scope
from coffe_core.inputs.harnesses.expressions import (
    Column,
    Invalid,
    Scope,
    apply,
    each,
    evaluate,
    operands,
    require,
    row_of,
    variables,
)
from coffe_core.inputs.harnesses.shapes import arranged, brackets, distinct_values, number, sequence
from coffe_core.inputs.harnesses.tree import Container, Either, Number, OneOf, Row, Span, Text, Type

WIDE = 10**9
_MANY_ROWS = 200
_SHORT_WORD = 12
_GRAIN = 2**39


@dataclass(frozen=True)
class Wish:
    """What is asked of one field."""

    lengths: tuple[int, ...] = ()
    """For each level of nesting. With none, or 0, a length from the examples."""
    place: str = "shaped"
    """Where in their range numbers lie: `high`, `middle`, `root`, `low`, `random`, or `shaped` for all over it."""
    order: tuple[str, ...] = ()
    """`distinct`, `ascending` or `descending`, down the column."""
    is_nested: bool = False

    def inner(self, order: Sequence[str] = ()) -> Wish:
        return Wish(self.lengths[1:], self.place, tuple(flag for flag in order if flag in ORDER_FLAGS), True)


def scaled(value: int, exponent: float) -> int:
    """`value ** exponent`, for integers of any length."""
    if exponent >= 1 or value <= 1:
        return value
    bits = math.log2(value) * exponent
    shift = max(0, int(bits) - 50)
    return min(value, round(2 ** (bits - shift)) << shift)


class Drawer:
    def __init__(self, rng: Random, parameters: dict[str, Any], progress: float = 1.0) -> None:
        self.rng, self.parameters = rng, parameters
        self.progress = progress
        """Bounds shrink to this power, so that magnitudes grow in step with counts."""
        self.shape: str = parameters.get("shape", "random")
        self.band = 0
        """Values in different bands differ."""

    def draw(self, node: Type, count: int, scope: Scope, wish: Wish) -> list[Any]:
        values = self._draw(node, count, scope, wish) if count else []
        if "distinct" in wish.order and not isinstance(node, Number):
            values = self._without_repeats(node, values, scope, wish)
        if "ascending" in wish.order or "descending" in wish.order:
            values.sort(reverse="descending" in wish.order)
        return values

    def lengths(self, node: Type, count: int, scope: Scope, wish: Wish) -> list[int]:
        usual = [len(like) if isinstance(like, str) else like for like in node.like] or [3]
        wanted = [wish.lengths[0]] * count if wish.lengths and wish.lengths[0] else self.rng.choices(usual, k=count)
        return clamped(wanted, node.span, scope)

    def keys(self, count: int, low: int, high: int, wish: Wish) -> list[int]:
        if "distinct" in wish.order:
            return arranged(distinct_values(self.rng, count, low, high), self.shape)
        if wish.place == "shaped":
            return sequence(self.rng, count, low, high, self.shape)
        if wish.place == "random":
            return sequence(self.rng, count, low, high, "random")
        width, kind = high - low, self.parameters.get("number", "exact")
        top = low + {"high": width, "middle": width // 2, "root": math.isqrt(width), "low": min(width, 1)}[wish.place]
        if count == 1:
            return [number(self.rng, low, top, kind) if wish.place != "low" else low]
        # Equal rows would reward a cache and nothing else.
        tops = sequence(self.rng, count, max(low, top - max((top - low) // 8, wish.place == "low")), top, self.shape)
        if kind in ("exact", "random"):
            return [top, *tops[1:]]
        return self.rng.choices([number(self.rng, low, top, kind) for top in tops[:40]], k=count)

    def window(self, low: int | None, high: int | None, count: int, wish: Wish) -> tuple[int, int]:
        """The part of a range that the values are drawn from."""
        needed = count - 1 if "distinct" in wish.order else 0
        spread = self.parameters.get("values", "wide") if wish.place == "shaped" else "wide"
        is_closed = low is not None and high is not None
        width = {"length": 2 * count + 9, "few": 4, "wide": high - low if is_closed else WIDE}[spread]  # type: ignore[operator]
        if wish.place == "shaped":
            width = scaled(width, self.parameters.get("magnitude", 1.0))
        width = max(width, needed)
        start = max(-width if low is None else low, -(width // 2)) + self.band * (width + 1)
        if high is not None and start + width > high:
            start, width = max(high - width if low is None else low, high - width), min(width, high - (low or -width))
        top = start + width if high is None else min(high, start + width)
        if wish.place == "shaped":
            start = max(start, top - max(needed, scaled(top - start + 1, self.parameters.get("variety", 1.0)) - 1))
        return start, top

    def _draw(self, node: Type, count: int, scope: Scope, wish: Wish) -> list[Any]:
        if isinstance(node, Number):
            return self._numbers(node, count, scope, wish)
        if isinstance(node, Text):
            return self._texts(node, count, scope, wish)
        if isinstance(node, Container):
            return self._containers(node, count, scope, wish)
        if isinstance(node, Row):
            share = replace(wish, lengths=tuple(length // len(node.parts) for length in wish.lengths), order=())
            columns = [self.draw(part, count, scope, share) for part in node.parts]
            return list(map(CONTAINERS[node.kind], zip(*columns)))
        if isinstance(node, Either):
            options = [self.draw(option, count, scope, Wish(is_nested=True)) for option in node.options]
            return [self.rng.choice(options)[at] for at in range(count)]
        choices = (node.values if isinstance(node, OneOf) else node.like) or (0,)
        return [choices[key] for key in self.keys(count, 0, len(choices) - 1, Wish(order=wish.order))]

    def _without_repeats(self, node: Type, values: list[Any], scope: Scope, wish: Wish) -> list[Any]:
        count, spare = len(values), Drawer(self.rng, {})
        found = dict(zip(hashables(values), values))
        for attempt in range(12):
            if len(found) >= count:
                break
            longer = replace(wish, lengths=tuple(max(length, attempt) for length in wish.lengths or (0,)))
            more = spare._draw(node, count, scope, longer)
            found.update(zip(hashables(more), more))
        require(len(found) >= count, "there are too few distinct values")
        return list(found.values())[:count]

    def _numbers(self, node: Number, count: int, scope: Scope, wish: Wish) -> list[Any]:
        step = node.step * (2 if {"even", "odd"} & set(node.flags) and node.step % 2 else 1)
        offset = node.step if "odd" in node.flags else 0
        grain = (4 if node.decimals is None else 10 ** min(node.decimals, 6)) if node.is_real else 1
        least, most = self._scaled_ends(node.span, scope, count if "distinct" in wish.order else 1, step)
        low = None if least is None else apply(lambda end: -((offset - math.ceil(end * grain)) // step), least)
        high = None if most is None else apply(lambda end: (math.floor(end * grain) - offset) // step, most)
        values = self._integers(low, high, count, wish)
        if step > 1:
            values = [value * step + offset for value in values]
        if node.is_real:
            return [value / grain for value in values]
        tests = [NUMBER_FLAGS[flag] for flag in node.flags if flag in NUMBER_FLAGS and flag not in ("even", "odd")]
        return _moved(node, values, scope, tests, step) if tests or node.differs else values

    def _scaled_ends(self, span: Span, scope: Scope, count: int, step: int) -> tuple[Any, Any]:
        """Only constants shrink. A bound that names a field has shrunk with that field."""
        low, high = span.ends(scope)
        if self.progress >= 1 or low is None or high is None:
            return low, high
        floor = max([end for end in operands("max", span.low) if not variables(end)], default=0)
        for end in operands("min", span.high):
            if isinstance(end, int) and end > max(0, floor):
                top = int(max(0, floor)) + max(count * step, scaled(end - int(max(0, floor)), self.progress))
                high = apply(lambda least, most, top=top: min(most, max(least, top)), low, high)
        if isinstance(floor, int) and floor < 0:
            bottom = -max(count * step, scaled(-floor, self.progress))
            low = apply(lambda least, most: max(least, min(most, bottom)), low, high)
        return low, high

    def _integers(self, low: Any, high: Any, count: int, wish: Wish) -> list[int]:
        low, high = _same_for_all(low), _same_for_all(high)
        if not isinstance(low, Column) and not isinstance(high, Column):
            require(low is None or high is None or low <= high, "no value fits between two bounds")
            return self.keys(count, *self.window(low, high, count, wish), wish)
        low = apply(lambda end: end - WIDE, high) if low is None else low
        high = apply(lambda end: end + WIDE, low) if high is None else high
        shares = self.keys(count, 0, _GRAIN, replace(wish, order=()))
        return [
            least + share * (most - least + 1) // (_GRAIN + 1) if share < _GRAIN else most
            for share, least, most in zip(shares, each(low), each(high))
        ]

    def _containers(self, node: Container, count: int, scope: Scope, wish: Wish) -> list[Any]:
        lengths, kind = self.lengths(node, count, scope, wish), CONTAINERS[node.kind]
        order = [flag for flag in node.flags if flag in ORDER_FLAGS]
        is_keyed = node.kind in ("set", "dict")
        if count > _MANY_ROWS and not (node.flags or node.total or is_keyed):
            items = iter(self.draw(node.item, sum(lengths), item_scope(node.item, lengths, scope), wish.inner()))
            return [kind(islice(items, length)) for length in lengths]
        made = []
        for at, length in enumerate(lengths):
            row, inner, item = row_of(scope, at), wish.inner(order), node.item
            if "square" in node.flags:
                inner = replace(inner, lengths=(length, *inner.lengths[1:]))
            elif "rectangular" in node.flags:
                width = self.lengths(item, 1, item_scope(item, [1], row), inner)[0]
                item = replace(item, span=Span(width, width))
            if node.total is not None:
                item = replace(item, span=item.span.within(high=evaluate(node.total, row) // max(1, length)))
            if "square" in node.flags:
                item = replace(item, span=Span(length, length))
            if is_keyed and isinstance(item, Number):
                inner = replace(inner, order=("distinct",))
            held = self.draw(item, length, item_scope(item, [length], row), inner)
            if node.value is not None:
                held = list(
                    zip(held, self.draw(node.value, length, item_scope(node.value, [length], row), wish.inner()))
                )
            made.append(kind(held))
        return made

    def _texts(self, node: Text, count: int, scope: Scope, wish: Wish) -> list[str]:
        if "formatted" in node.flags and count > 1:
            return [node.like[key] for key in self.keys(count, 0, len(node.like) - 1, Wish())]
        lengths = self.lengths(node, count, scope, wish)
        is_plain = not (node.balanced or node.separator or " " in node.alphabet or set(node.flags) & ORDER_FLAGS.keys())
        are_words = count > 1 and max(lengths) <= _SHORT_WORD
        shape = "random" if are_words and max(lengths) > 1 else self.shape
        if is_plain and (are_words or count > _MANY_ROWS) and self.parameters.get("text") != "examples":
            letters = iter(self.letters(node, sum(lengths), shape))
            words = ["".join(islice(letters, length)) for length in lengths]
        else:
            words = [self._text(node, length, shape) for length in lengths]
        if node.starts:
            words = [word if word[:1] in node.starts else self.rng.choice(node.starts) + word[1:] for word in words]
        if shape != self.shape and not node.span.names:
            words.sort()
            words = [words[key] for key in self.keys(count, 0, count - 1, Wish(order=wish.order))]
        return _with_marks(self.rng, words, node.once, self.shape != "random") if node.once else words

    def letters(self, node: Text, length: int, shape: str) -> list[str]:
        alphabet = node.alphabet or string.ascii_lowercase
        alphabet = "".join(letter for letter in alphabet if letter not in f" {node.separator}{node.once}") or alphabet
        if self.parameters.get("text") == "lowercase":
            alphabet = "".join(filter(str.islower, alphabet)) or alphabet
        if "distinct" in node.flags:
            return [alphabet[key] for key in distinct_values(self.rng, length, 0, len(alphabet) - 1)]
        if self.parameters.get("values") == "few":
            alphabet = alphabet[:2] if alphabet.islower() else alphabet[-3:]
        alphabet = alphabet[: max(2, scaled(len(alphabet), self.parameters.get("variety", 1.0)))]
        if self.band:
            alphabet = alphabet[len(alphabet) // 2 :]
        if shape == "random":
            return self.rng.choices(alphabet, k=length)
        return [alphabet[key] for key in sequence(self.rng, length, 0, len(alphabet) - 1, shape)]

    def _text(self, node: Text, length: int, shape: str) -> str:
        style = "examples" if "formatted" in node.flags else self.parameters.get("text", "letters")
        samples = [text for text in node.like if text]
        if style == "examples" and samples and length > max(map(len, samples)) and node.span.high is None:
            average = sum(len(text) + len(node.separator) for text in samples) // len(samples)
            keys = sequence(self.rng, max(1, length // average), 0, len(samples) - 1, shape)
            return node.separator.join([samples[key] for key in keys])
        if node.balanced:
            return brackets(self.rng, length, node.balanced, shape)
        if "formatted" in node.flags:
            return str(self.rng.choice(node.like))
        letters = self.letters(node, length, shape)
        if "ascending" in node.flags or "descending" in node.flags:
            letters.sort(reverse="descending" in node.flags)
        separator = node.separator or (" " if " " in node.alphabet else "")
        position = self.rng.randint(2, 8)
        while separator and style != "one_word" and position < length - len(separator):
            letters[position : position + len(separator)] = separator
            position += self.rng.randint(3, 9) + len(separator) - 1
        return "".join(letters)


def clamped(values: list[int], span: Span, scope: Scope) -> list[int]:
    low, high = span.ends(scope)
    if high is not None:
        values = list(map(min, values, each(high)))
    return list(map(int, map(max, values, each(low or 0))))


def _same_for_all(bound: Any) -> Any:
    return bound[0] if isinstance(bound, Column) and bound.count(bound[0]) == len(bound) else bound


def _moved(node: Number, values: list[int], scope: Scope, tests: list[Any], step: int) -> list[int]:
    """Each value moved to the nearest one that passes the tests and differs from what it must."""
    low, high = node.span.ends(scope)
    avoided = zip(each(None), *(each(evaluate(other, scope)) for other in node.differs))
    found: dict[Any, int] = {}

    def nearest(value: int, least: Any, most: Any, avoid: tuple[Any, ...]) -> int:
        for distance in range(0, 2000 * step, step):
            near = [value - distance, value + distance]
            near = [one for one in near if (least is None or one >= least) and (most is None or one <= most)]
            if not near:
                return value  # The row is drawn again.
            for one in near:
                if one not in avoid and all(test(one) for test in tests):
                    return one
        raise Invalid("no value near the one drawn has the properties")

    if "prime" in node.flags and not isinstance(low, Column) and not isinstance(high, Column):
        values = values if len(values) <= 2000 else (values[:2000] * (len(values) // 2000 + 1))[: len(values)]
    moved = []
    for case in zip(values, each(low), each(high), avoided):
        if (tests or case[0] in case[3]) and case not in found:
            found[case] = nearest(*case)
        moved.append(found.get(case, case[0]))
    return moved


def _with_marks(rng: Random, words: list[str], marks: str, far_apart: bool) -> list[str]:
    cells = list("".join(words))
    require(len(cells) >= len(marks), "there are too few characters")
    places = rng.sample(range(len(cells)), len(marks))
    if far_apart:
        places = list(dict.fromkeys([0, len(cells) - 1, *places]))
    for mark, place in zip(marks, places):
        cells[place] = mark
    letters = iter(cells)
    return ["".join(islice(letters, len(word))) for word in words]


class SmallDrawer(Drawer):
    """For tiny inputs, where mistakes show: values tie, touch their bounds, or are near a value drawn before."""

    def __init__(self, rng: Random, parameters: dict[str, Any]) -> None:
        super().__init__(rng, parameters)
        self.width = rng.choice((1, 2, 3, 5, 10, 10, 30, 100))
        self.boldness = rng.choice((0, 0, 0, 0.15, 0.5, 1))
        """The share of fields whose values may lie anywhere in their range."""
        self.earlier: list[int] = []

    def lengths(self, node: Type, count: int, scope: Scope, wish: Wish) -> list[int]:
        most = (wish.lengths[0] if wish.lengths else 0) or 4
        least = max([end for end in operands("max", node.span.low) if isinstance(end, int)], default=0)
        return clamped([least + self.rng.randint(0, most) for _ in range(count)], node.span, scope)

    def window(self, low: int | None, high: int | None, count: int, wish: Wish) -> tuple[int, int]:
        low = min(-WIDE, (high or 0) - WIDE) if low is None else low
        return low, max(WIDE, low + WIDE) if high is None else high

    def keys(self, count: int, low: int, high: int, wish: Wish) -> list[int]:
        rng = self.rng
        if high - low == _GRAIN:
            return [rng.choice((low, high, rng.randint(low, high), rng.randint(low, high))) for _ in range(count)]
        if rng.random() < self.boldness and count <= _MANY_ROWS:
            values = [self._anywhere(low, high) for _ in range(count)]
            if rng.random() < 0.3:
                values = [max(low, min(high, values[0] + rng.randint(-self.width, self.width))) for _ in values]
        else:
            width = self.width * (rng.choice((1, 1, 1, 3, 10)) if count == 1 else 1)
            width = high - low if high - low <= 30 and rng.random() < 0.6 else width
            width = max(width, count if "distinct" in wish.order else 0)
            start = max(low, min(high - width, -(width // 2)))
            values = sequence(rng, count, start, min(high, start + width), self.shape)
            low, high = start, min(high, start + width)
        if "distinct" in wish.order:
            values = list(dict.fromkeys([*values, *distinct_values(rng, 2 * count, low, high)]))[:count]
            require(len(values) == count, "there are too few distinct values")
        self.earlier += values[:20]
        return values

    def letters(self, node: Text, length: int, shape: str) -> list[str]:
        alphabet = "".join(letter for letter in node.alphabet or string.ascii_lowercase if letter not in node.once)
        if len(alphabet) > 4 and self.width < 10 and "distinct" not in node.flags:
            # The same few for all strings of one input, so that they have much in common.
            few = Random(self.parameters.get("letters", 0)).sample(alphabet, min(len(alphabet), self.width + 1))
            alphabet = "".join(few)
        return super().letters(replace(node, alphabet=alphabet), length, shape)

    def _anywhere(self, low: int, high: int) -> int:
        rng = self.rng
        sign = -1 if low < 0 and rng.random() < 0.5 else 1
        base = rng.choice((2, 10, 10))
        bits = max(abs(low), abs(high), 1).bit_length()
        near = rng.choice(
            (
                low,
                high,
                high,
                rng.randint(low, high),
                sign * rng.getrandbits(rng.randint(1, bits)),
                sign * rng.getrandbits(rng.randint(1, bits)),
                sign * base ** rng.randint(0, int(bits / math.log2(base))),
                rng.choice(self.earlier or [0]) * rng.choice((1, 1, 2, 3)),
            )
        )
        return int(max(low, min(high, near + rng.choice((0, 0, 0, -1, 1)))))
