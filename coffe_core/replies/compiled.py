"""Finding a program in a compiled language in a reply. We do not parse those, so a program is one whole block."""

import re
from collections.abc import Sequence

from coffe_core.model.languages import Language, language_of_code, language_tagged
from coffe_core.replies.passages import Passage, is_code


def language_of_passages(parts: Sequence[Passage]) -> Language:
    """By its fences. Python wins where there are several, since a reply may quote a program that it translates."""
    named = [language for part in parts if (language := _language_of(part))]
    return Language.PYTHON if Language.PYTHON in named or not named else named[-1]


def programs_in(parts: Sequence[Passage], language: Language) -> list[str]:
    """Whole ones, in order. Other blocks are pieces that an explanation quotes."""
    own = [part for part in parts if _language_of(part) is language or (part.fenced and not part.label)]
    return [_without_prose(part) for part in own if re.search(language.row.entry, part.text)]


def best_program(parts: Sequence[Passage], language: Language) -> str:
    """The last whole one, or else the likeliest text, so that the compiler names its fault."""
    fenced = [part for part in parts if part.fenced]
    found = programs_in([part for part in fenced if part.closed], language) or programs_in(parts, language)
    # An explanation may quote `main` alone, without the lines that come first.
    whole = [code for code in found if not any(code.strip() in other and code != other for other in found)]
    return whole[-1] if whole else max((part.text for part in fenced or parts), key=len, default="")


def _language_of(part: Passage) -> Language | None:
    if part.label:
        return language_tagged(part.label)
    guess = language_of_code(part.text)
    if guess is not Language.PYTHON and not is_code(part.text):
        return guess
    return Language.PYTHON if part.fenced and is_code(part.text) and "print" in part.text else None


def _without_prose(part: Passage) -> str:
    """Without a fence, sentences may stand before the first line of code and after the last brace."""
    if part.closed:
        return part.text
    start = None if part.fenced else re.search(r"^[ \t]*(?:#[a-z]|/[/*])|[;{][ \t]*$", part.text, re.MULTILINE)
    first = part.text.rfind("\n", 0, start.start() + 1) + 1 if start else 0
    ends = [end.end() for end in re.finditer(r"(?:[;}]|\*/|^#endif.*)[ \t]*(?://.*)?$", part.text, re.MULTILINE)]
    return part.text[first : ends[-1] if ends else None] + "\n"
