"""What makes one small test unlike another: the lines that it runs, its kind of answer, and its boundaries."""

import re
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, zip_longest

from coffe_core.judging.differential import Probe
from coffe_core.model.syntax import literal
from coffe_core.model.values import Value

_NUMBER = re.compile(r"-?\d{1,40}")
_LONG_RUN = 2000
"""In lines."""


@lru_cache(maxsize=4096)
def traits(probe: Probe) -> frozenset[Hashable]:
    lines = (("line", *line, min(count, 4 + (count > 15))) for line, count in _lines(probe))
    return frozenset({*lines, ("answer", _kind_of(probe.answer)), *_boundaries(probe.given)})


def varied_first(probes: Iterable[Probe]) -> list[Probe]:
    """One of each path through the ground truths, then a second of each, and so on. Long runs come last."""
    groups: dict[Hashable, list[Probe]] = {}
    for probe in probes:
        path = frozenset(line for line, _ in _lines(probe)), _kind_of(probe.answer)
        groups.setdefault(path, []).append(probe)
    in_turns = filter(None, chain.from_iterable(zip_longest(*groups.values())))
    return sorted(in_turns, key=lambda probe: probe.steps > _LONG_RUN)


def _lines(probe: Probe) -> Iterator[tuple[tuple[int, int], int]]:
    return (((truth, line), count) for truth, counts in enumerate(probe.lines) for line, count in counts.items())


def _kind_of(output: Value) -> Hashable:
    answer = " ".join(str(output.get()).split())
    if _NUMBER.fullmatch(answer):
        return _magnitude(int(answer))
    is_keyword = len(answer) < 3 or (answer.isalpha() and len(answer) < 11)
    return answer if is_keyword else len(answer).bit_length()


def _boundaries(given: Value) -> Iterator[Hashable]:
    """For the first parts of the input and its last: their length, their least and greatest number, and any ties."""
    content = given.get()
    parts = content.splitlines() if isinstance(content, str) else list(map(literal, content))
    yield "parts", min(len(parts), 4 + len(parts) // 8)
    for at, part in [*enumerate(parts[:3]), (-1, "".join(parts[-1:]))]:
        numbers = list(map(int, _NUMBER.findall(part)))
        yield "length", at, len(part).bit_length()
        if 0 < len(numbers) <= 5:
            yield from (("number", at, place, _magnitude(value)) for place, value in enumerate(numbers))
            yield "order", at, tuple(sorted(numbers).index(value) for value in numbers[:3])
        elif numbers:
            yield from (("least", at, _magnitude(min(numbers))), ("greatest", at, _magnitude(max(numbers))))
            yield "ties", at, 4 * len(set(numbers)) // len(numbers), numbers == sorted(numbers)


def _magnitude(value: int) -> Hashable:
    """Its sign, its size, and whether a float can hold it."""
    return value if abs(value) <= 2 else (value < 0, value.bit_length() // 8, float(value) == value)
