"""When something that the examples have in common counts as a rule, and not as chance."""

import math
import re
import string
from collections.abc import Iterable, Sequence
from typing import Any

from coffe_core.inputs.harnesses.checks import NUMBER_FLAGS, ORDER_FLAGS, is_balanced

_CHAIN = r"_\w ?{0} ?…|_2 ?{0} ?\w+_3|_i ?{0} ?\w+_next|_previous ?{0}"
KEYWORDS = {
    "ascending": "sorted|ascending|increasing|non-?decreasing|" + _CHAIN.format("[<≤]"),
    "descending": "sorted|descending|(?<!non-)decreasing|non-?increasing|" + _CHAIN.format("[>≥]"),
    "distinct": r"(?<!not be )(?<!necessarily )(?<!have to be )(?<!number of )(?:distinct|unique|different)\b"
    r"|permutation|strictly (?:in|de|a)|(?:at most|more than|exactly|only) once|twice|\bno two|duplicates|coincide\b"
    r"|\b(?P<base>\w+)_i(?:, ?\w+\))? ?≠ ?\(?(?P=base)_i|" + _CHAIN.format("[<>]"),
    "even": r"\beven\b",
    "odd": r"\bodd\b",
    "prime": r"\bprime\b",
    "composite": r"not (?:a )?prime|composite",
    "nonzero": r"non-?zero",
}
_RANGE = re.compile(
    r"(?:digits?|letters?|characters?)\W{1,3}(?:\w+ ){0,3}?(?:(?:from|between) )?\W?(\w)\W?(?: to "
    r"| through | and |-)\W?(\w)\b"
)
_CHANCE_BITS = 14
_CLASSES = ((string.ascii_lowercase, 6), (string.ascii_uppercase, 6), (string.digits, 5))


def mentions(text: str, name: str) -> bool:
    return re.search(KEYWORDS[name], text, re.IGNORECASE) is not None


def number_properties(values: Sequence[int], text: str) -> list[str]:
    """Those that the text mentions and all values have."""
    return [name for name, test in NUMBER_FLAGS.items() if mentions(text, name) and all(map(test, values))]


def sequence_properties(samples: Sequence[list[Any]], text: str, from_data: bool) -> list[str]:
    """Those that all samples have, and that the text mentions or, with `from_data`, chance would not explain."""
    found = []
    for name, test in ORDER_FLAGS.items():
        if all(map(test, samples)) and (
            mentions(text, name) or (from_data and _surprise(name, samples) > _CHANCE_BITS)
        ):
            found.append(name)
    return [name for name in found if name != "descending" or "ascending" not in found]


def alphabet_of(words: Iterable[str], text: str = "") -> str:
    """The characters seen, with all of a class once several of its members were, or the text names it."""
    seen = set("".join(words))
    names = (r"lower-?\s?case|small (?:english|latin)", r"upper-?\s?case|capital", r"(?<!binary )digits(?! ?['\"]?\d)")
    for (members, enough), name in zip(_CLASSES, names, strict=True):
        found = len(seen & set(members))
        is_hexadecimal = (
            members.isalpha() and seen & set(members) <= set(members[:6]) and len(seen & set(string.digits)) > 4
        )
        if is_hexadecimal:
            continue
        if found >= enough or (found and re.search(name, text, re.IGNORECASE)):
            seen |= set(members)
    return "".join(sorted(seen))


def within_stated_range(alphabet: str, words: Sequence[str], text: str) -> str:
    """Cut to a range such as "digits from 1 to 6", if these valid words lie within it."""
    for low, high in _RANGE.findall(text):
        if all(low <= character <= high for word in words for character in word):
            return "".join(character for character in alphabet if low <= character <= high)
    return alphabet


def bracket_pair(words: Sequence[str]) -> str | None:
    """The brackets that every word uses and balances."""
    pairs = ("()", "[]", "{}", "<>")
    used = [pair for pair in pairs if any(pair[0] in word for word in words)]
    only_brackets = used and set("".join(words)) <= set("".join(used) + " ")
    return used[0] if only_brackets and all(is_balanced(word, used[0]) for word in words) else None


def are_distinct_by_design(tables: Sequence[Sequence[list[Any]]]) -> bool:
    """Whether rows drawn at random from the values in these columns would have repeated."""
    domain = math.prod(len({value for column in columns for value in column}) for columns in zip(*tables, strict=True))
    bits = sum(-math.log2(max(1e-9, 1 - at / domain)) for columns in tables for at in range(len(columns[0])))
    return bits > _CHANCE_BITS / 2


def _surprise(name: str, samples: Sequence[list[Any]]) -> float:
    """How unlikely the property is in random values of the same range, in bits."""
    bits = 0.0
    for sample in {tuple(sample[:200]) for sample in samples}:
        is_numbers = all(isinstance(item, int) for item in sample)
        span = max(sample) - min(sample) + 1 if sample and is_numbers else math.inf
        if name == "distinct":
            bits += sum(-math.log2(1 - index / span) for index in range(len(sample))) if span < 10**9 else 0
        elif span > len(set(sample)) + 1:  # People type 1, 2, 3 without meaning that order matters.
            bits += math.log2(math.factorial(len(set(sample)))) / 2
    return bits
