"""Telling the answer in a reply from reasoning, chat markup, and what a model writes once it is done.

Vendors spell their markers in many ways, so a marker is known by its shape, and its role by the words in it.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto

from coffe_core.replies.passages import is_code, passages

_MARKER = re.compile(
    # A special token, and the role or channel that it announces.
    r"(?P<token>(?:<[|｜][^\s<>]{1,40}>|<\w{1,40}(?:\|>|>(?=(?:user|model)\n)))(?:[a-z]{1,12}(?=\n|<\|))?\n*)"
    # After a space or a quote, an opening tag is only being mentioned, unless it ends the line.
    r"|(?<!`)[<◁\[]/[A-Za-z][\w: -]{0,40}[>▷\]]|(?:(?<![ `'\"(])|(?<=> ))[<◁][A-Za-z][\w:-]{0,40}[>▷]|<\w{1,40}>$"
    r"|(?:^|(?=\S{1,40} ?$))\[(?P<name>[A-Z][A-Z_ ]{2,40})\]"
    # What is left of channels when special tokens are not decoded, and the heading of a next task.
    r"|\Aanalysis(?! ?[a-z_=])|assistantfinal|^(?:### (?:Question|Instruction)|QUESTION):$|^### Response:",
    re.MULTILINE,
)
_CONSTANT = re.compile(r"(?<![\[/\w])[A-Z_]{3,}")
_REASONING = re.compile(r"think|thought|reason|analysis|reflect|scratch|inner")
_PROMPT = re.compile(r"\b(?:user|system|inst)\b")
_ANSWER = re.compile(r"assistant|model|answer|solution|response|final|output|code|python|program")
_FINAL = re.compile(r"(?:channel\W+|assistant|begin )final")
_CLOSING = re.compile(r"/|(?<![a-z])(?:end|eo[a-z]\b|done|stop|sep|suffix)|question:|instruction:")
_LEADING_TAG = re.compile(r"\s*<([A-Za-z:]{4,40})>")


class _Role(Enum):
    OPENS_ASIDE = auto()
    """An aside is reasoning, or the prompt."""
    CLOSES_ASIDE = auto()
    OPENS_ANSWER = auto()
    ENDS_TURN = auto()
    SEPARATES = auto()


def turns(reply: str) -> list[list[str]]:
    """For each turn that has any, the pieces of text between its markers. An aside that never closes takes the rest."""
    tag = _LEADING_TAG.match(reply)
    if (
        tag
        and f"</{tag[1]}>" not in reply
        and not re.search(f"{_ANSWER.pattern}|{_PROMPT.pattern}", reply[: tag.end()].lower())
    ):
        reply = "<think>" + reply[tag.end() :]
    found: list[list[str]] = [[]]
    position = 0
    aside: re.Match[str] | None = None
    for marker, role in _markers(reply):
        piece, position = reply[position : marker.start()], marker.end()
        if _FINAL.search(marker[0].lower()) and role is _Role.OPENS_ANSWER:
            found, aside = [[]], None
        elif aside:
            # Tokens need not come in pairs. A header may take several, so only one that follows text ends the aside.
            if role is _Role.CLOSES_ASIDE or (_is_token(aside) and _is_token(marker) and piece.strip()):
                aside = marker if role is _Role.OPENS_ASIDE else None
        elif role is _Role.CLOSES_ASIDE:  # The chat template opened it.
            found[-1] = []
        else:
            found[-1].append(piece)
            aside = marker if role is _Role.OPENS_ASIDE else None
            if role is _Role.ENDS_TURN or _PROMPT.search(marker[0].lower()):
                found.append([])
    if not aside:
        found[-1].append(reply[position:])
    return [turn for turn in found if any(map(str.strip, turn))]


def _markers(reply: str) -> Iterator[tuple[re.Match[str], _Role]]:
    """Those in valid code are part of a string or a comment, and `[NAME]` is code where the reply uses that name."""
    constants = set(_CONSTANT.findall(reply))

    def holds_none(text: str) -> bool:
        # Python would take [DONE] for a list. It takes a dollar sign only in a string or a comment.
        return is_code(
            _MARKER.sub(lambda each: "$" if each["name"] and each["name"] not in constants else each[0], text)
        )

    if not _MARKER.search(reply) or holds_none(reply):
        return
    masked = list(reply)
    for start, end in (part.span for part in passages(reply) if holds_none(part.text)):
        masked[start:end] = "\n" * (end - start)
    for marker in _MARKER.finditer("".join(masked)):
        if marker["name"] not in constants and (role := _role(marker)):
            yield marker, role


def _role(marker: re.Match[str]) -> _Role | None:
    words = marker[0].lower()
    if words == "### response:":  # It ends an echoed instruction. By itself it is only a heading.
        return _Role.CLOSES_ASIDE if marker.string.rfind("### Instruction:", 0, marker.start()) >= 0 else None
    closes = _CLOSING.search(words)
    if _REASONING.search(words) or _PROMPT.search(words):
        return _Role.CLOSES_ASIDE if closes else _Role.OPENS_ASIDE
    if _ANSWER.search(words) and not closes:
        return _Role.OPENS_ANSWER
    if _is_token(marker) or words == "</s>" or (closes and closes[0] != "/"):
        return _Role.ENDS_TURN
    # Within a line it is rather a type's parameter or a subscript.
    starts_line = marker.string[marker.start() - 1 : marker.start()] in ("", "\n", ">")
    return _Role.SEPARATES if closes or starts_line else None


def _is_token(marker: re.Match[str]) -> bool:
    """Whether it is a tokenizer's own, such as `<|end|>` or `<file_sep>`, which no model writes as text."""
    return bool(marker["token"]) or re.fullmatch(r"<[a-z]+_\w+>", marker[0]) is not None
