"""Which words and characters a text field may have."""

import re

from coffe_core.inputs.harnesses.tree import Container, Field, OneOf, Text, leaf
from coffe_core.inputs.inference import facts
from coffe_core.inputs.inference.draft import Draft
from coffe_core.inputs.inference.statement import sentences

_QUOTED = re.compile(r"['\"]([^\s'\"]{1,20})['\"]")
_LISTED = re.compile(r"(?<![\w'\"-])(?:[^\s,], ){0,9}[^\s,],? (?:and/or|and|or) \S(?![\w'\"])")


def add_alphabets(draft: Draft) -> list[str]:
    """Returns the fields whose form we cannot imitate."""
    unknown = []
    for name, (entry, around) in draft.fields.items():
        node, words = leaf(entry.type), draft.values(name, draft.trusted[:1]) or draft.values(name)
        if not isinstance(node, Text) or not words:
            continue
        about = " ".join(part for part in sentences(draft.words.text) if name in draft.named_in(part))
        # Some sources made tests by mutation, so what only later tests have counts only if the statement has it too.
        later = set(draft.values(name, draft.examples))
        if node.span.high is None and _add_choices(draft, entry, words, later):
            continue
        node.alphabet = _alphabet(words, set("".join(later)), about, draft.words.text)
        if (
            set(node.alphabet) - set("01")
            and node.alphabet.isdecimal()
            and re.search(rf"(?:integer|number) {name}\b", about)
        ):
            node.alphabet = "0123456789"
        if "spaces" in node.flags:
            node.alphabet, node.flags = node.alphabet + " " * (" " not in node.alphabet), ()
            unknown += [] if re.fullmatch("[a-zA-Z ]+", node.alphabet) else [name]
        if node.alphabet.isdecimal() and re.search(
            "leading zero|first digit|integer|number", about or draft.words.text
        ):
            starts = "".join(sorted({word[0] for word in words}))
            if "0" not in starts and (len(node.alphabet) > 3 or re.search("leading|first digit", draft.words.text)):
                node.starts = starts if "first digit" in draft.words.text else node.alphabet.replace("0", "")
        is_grid = around and node.span.is_exact and entry.type is node
        grids = ["".join(column) for column, _ in draft.columns(name)] if is_grid else []
        if grids and not around[-1].is_cases and len(node.alphabet) < 9:
            marks = "".join(mark for mark in node.alphabet if all(grid.count(mark) == 1 for grid in grids))
            if len(marks) < len(node.alphabet) - 1 and draft.attempt(node, once=marks):
                node.alphabet = "".join(letter for letter in node.alphabet if letter not in marks)
    return unknown


def _add_choices(draft: Draft, entry: Field, words: list[str], later: set[str]) -> bool:
    """Keywords, and words of some inner form such as `12:30`, are taken from the statement and the tests."""
    text = draft.words.text
    listed = {word for word in later if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text)}
    is_keyword = set(words) <= listed and not any(word.isdecimal() for word in words)
    has_form = bool(leaf(entry.type).flags) or any(re.search(r"\d", word) and re.search(r"\D", word) for word in words)
    if not (is_keyword or has_form) or " " in "".join(words):
        return False
    quoted = [set(_QUOTED.findall(part)) for part in sentences(text)]
    siblings = next((each for each in quoted if set(words) <= each), set())
    others = {word for name in draft.fields if name != entry.name for word in draft.values(name)}
    choices = {*words, *siblings, *(word for word in listed if len(word) > 1)} - (others - set(words))
    node = OneOf(values=tuple(sorted(choices if is_keyword else set(words))))
    return (
        draft.attempt(entry.type, item=node) if isinstance(entry.type, Container) else draft.attempt(entry, type=node)
    )


def _alphabet(words: list[str], used: set[str], about: str, text: str) -> str:
    seen = set("".join(words))
    for part in [*sentences(about), *sentences(text)]:
        # A sentence that lists all the characters seen lists the whole alphabet.
        quoted = {each for each in _QUOTED.findall(part) if len(each) == 1}
        for listed in (
            quoted,
            *(
                set(re.sub(", | ?and/or | ?and | ?or ", "", each.replace(", and", " and").replace(", or", " or")))
                for each in _LISTED.findall(part)
            ),
        ):
            if len(listed) > 1 and seen <= listed and not _is_a_range(part, listed):
                return "".join(sorted(listed - {" ", "…"}))
    named = [each for each in re.findall(r"(?<![^\s'\"])([^\sa-z\d]|(?<=['\"])\w)(?![^\s,.'\"])", text) if each in used]
    alphabet = facts.alphabet_of([*words, *named], about if re.search("letter|digit", about) else text)
    return facts.within_stated_range(alphabet, words, text)


def _is_a_range(sentence: str, listed: set[str]) -> bool:
    """Whether these characters are only the ends of the alphabet, or a part of it."""
    begins_one = any(start in listed for start in re.findall(r"(?:from|between) (?:\w{3,} )?['\"]?(\S)", sentence))
    joins_them = re.search(r"…|['\"] ?(?:-|to|through) ?['\"]|letters and", sentence)
    return len(listed) < 4 and bool(begins_one or joins_them)
