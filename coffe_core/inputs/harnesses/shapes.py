"""The catalogue of hard shapes. All are made of integers; callers map those to letters, words or rows."""

from __future__ import annotations

import math
from random import Random

from coffe_core.inputs.harnesses.checks import is_prime
from coffe_core.inputs.harnesses.expressions import require

SEQUENCE_SHAPES = (
    "random",
    "distinct",
    "sorted",
    "all_equal",
    "late_match",
    "reversed",
    "early_match",
    "periodic",
    "mirrored",
    "odd_one_last",
    "odd_ones_last",
    "zigzag",
    "primes",
    "all_max",
    "all_min",
    "mostly_max",
    "mostly_min",
    "extremes",
)
NUMBER_SHAPES = ("random", "prime", "square_of_prime", "power_of_two", "smooth", "exact")
TREE_SHAPES = ("random", "path", "star", "binary", "caterpillar", "broom")
_SHARE_OF_HIGH = {"all_max": 1.0, "all_min": 0.0, "mostly_max": 0.9, "mostly_min": 0.1, "extremes": 0.5}


def sequence(rng: Random, length: int, low: int, high: int, shape: str) -> list[int]:
    """`length` integers from `low` to `high`. `distinct` has no match, `late_match` has one at the very end."""
    if shape in _SHARE_OF_HIGH:
        return rng.choices((high, low), (_SHARE_OF_HIGH[shape], 1 - _SHARE_OF_HIGH[shape]), k=length)
    if shape in ("all_equal", "odd_one_last"):
        common, other = distinct_values(rng, 2, low, high)
        return ([common] * (length - 1) + [other if shape == "odd_one_last" else common])[:length]
    if shape == "odd_ones_last":
        # One exception often leaves the answer as it is. A few, apart, change it only where a scan is nearly done.
        common, other = distinct_values(rng, 2, low, high)
        return ([common] * length + [other, common, common, other])[-length:][:length]
    if shape == "periodic":
        return (distinct_values(rng, rng.choice((2, 3, 7)), low, high) * (length // 2 + 1))[:length]
    if shape == "mirrored":
        half = distinct_values(rng, (length + 1) // 2, low, high)
        return half + half[: length // 2][::-1]
    if shape == "primes":
        tops = [rng.randint((low + high + 1) // 2, high) for _ in range(min(length, 20))]
        choices = [number(rng, low, top, "prime") for top in tops]
        return rng.choices(choices, k=length)
    if shape == "random":
        return _uniform(rng, length, low, high)
    values = distinct_values(rng, length, low, high)
    if shape in ("late_match", "early_match") and length > 1:
        values[-1] = values[-2]
        return values if shape == "late_match" else values[::-1]
    return arranged(values, shape)


def arranged(values: list[int], shape: str) -> list[int]:
    """The same values, in the shape's order if it has one."""
    if shape in ("sorted", "reversed"):
        return sorted(values, reverse=shape == "reversed")
    if shape == "zigzag":
        ordered = sorted(values)
        return [ordered[-1 - index // 2] if index % 2 else ordered[index // 2] for index in range(len(values))]
    return values


def distinct_values(rng: Random, length: int, low: int, high: int) -> list[int]:
    """In random order. When the range is too small, each value repeats as little as it can."""
    span = high - low + 1
    if span > 2**60:
        return list(dict.fromkeys(_uniform(rng, length + 9, low, high)))[:length]
    values = rng.sample(range(low, high + 1), min(length, span))
    return values if length <= span else (values * (length // span + 1))[:length]


def number(rng: Random, low: int, high: int, shape: str) -> int:
    """An integer of that shape near `high`, or `high` itself if the range has none."""
    found = high
    if high.bit_length() > 200 and "prime" in shape:
        return high  # Finding one would take seconds.
    if shape == "random":
        found = high - rng.randint(0, (high - low) // 8)
    elif shape == "prime":
        found = _prime_up_to(high)
    elif shape == "square_of_prime" and high > 0:
        found = _prime_up_to(math.isqrt(high)) ** 2
    elif shape == "power_of_two" and high > 0:
        found = 1 << (high.bit_length() - 1)
    elif shape == "smooth":
        found = 1
        for factor in (2, 3, 2, 5, 7, 2, 3, 11, 13, 2, 17, 19, 5, 23, 3, 29, 31, 37, 41, 2, 2, 2, 2, 2):
            found *= factor if found * factor <= high else 1
    return found if low <= found <= high else high


def edges(rng: Random, nodes: int, count: int, shape: str) -> list[tuple[int, int]]:
    """A simple graph on 0..nodes-1, connected if there are edges enough. Each edge has its lower end first."""
    require(count <= nodes * (nodes - 1) // 2, f"a simple graph on {nodes} nodes cannot have {count} edges")
    chosen = dict.fromkeys((_parent(rng, node, nodes, shape), node) for node in range(1, min(nodes, count + 1)))
    if count > nodes * (nodes - 1) // 4:
        spare = [(one, other) for other in range(nodes) for one in range(other) if (one, other) not in chosen]
        return [*chosen, *rng.sample(spare, count - len(chosen))]
    while len(chosen) < count:
        ends = iter(_uniform(rng, 2 * (count - len(chosen)), 0, nodes - 1))
        chosen.update(
            ((one, other) if one < other else (other, one), None) for one, other in zip(ends, ends) if one != other
        )
    return list(chosen)


def brackets(rng: Random, length: int, pair: str, shape: str) -> str:
    """A balanced string: one deep nest, many flat pairs, or something between."""
    half = max(1, length // 2)
    if shape in ("sorted", "mirrored", "all_equal"):
        return pair[0] * half + pair[1] * half
    if shape in ("periodic", "zigzag"):
        return pair * half
    text, opened, depth = [], 0, 0
    while opened < half:
        opens = depth == 0 or rng.random() < 0.5
        text.append(pair[not opens])
        opened, depth = opened + opens, depth + (1 if opens else -1)
    return "".join(text) + pair[1] * depth


def _parent(rng: Random, node: int, nodes: int, shape: str) -> int:
    if shape == "random":
        return int(rng.random() * node)
    if shape == "caterpillar":
        return node - 1 if node % 2 else max(0, node - 2)
    return {"path": node - 1, "star": 0, "binary": (node - 1) // 2, "broom": min(node - 1, nodes // 2)}[shape]


def _uniform(rng: Random, length: int, low: int, high: int) -> list[int]:
    if high - low < 2**40:
        return rng.choices(range(low, high + 1), k=length)
    return [rng.randint(low, high) for _ in range(length)]


def _prime_up_to(limit: int) -> int:
    return next((candidate for candidate in range(limit, 1, -1) if is_prime(candidate)), limit)
