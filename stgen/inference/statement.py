"""A problem statement as plain text, and the parts of it that describe the input."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"[\u200b-\u200d\ufeff$`]|\\left\b|\\right\b|\\limits\b|\\[()]|</?(?:var|code|b|i)>", ""),
        (r"<sup>(\w+)</sup>", r"^\1"),
        (r"<sub>(\w+)</sub>", r"_\1"),
        (r"(?<=\d)(?:\\,|\{,\}|\\ |[ ,'])(?=\d00\b|000)(?=\d{3}(?!\d))", ""),
        (r"\\[,;! ]|\\q?quad\b|~", " "),
        (r"\\(?:text\w*|math\w+|operatorname|rm|it)\s*\{([^{}]*)\}", r"\1"),
        (r"\\(?:leqslant|leqq?|le)(?![a-z]{2})|<=|&le;|[⩽≦]", " ≤ "),
        (r"\\(?:geqslant|geqq?|ge)(?![a-z]{2})|>=|&ge;|[⩾≧]", " ≥ "),
        (r"\\neq?(?![a-z]{2})|!=|\\not\s*=", " ≠ "),
        (r"\\lt\b|&lt;", " < "),
        (r"\\gt\b|&gt;", " > "),
        (r"==", "="),
        (r"\\[lc]?dots\b|\.\.\.", " … "),
        (r"\*\*", "^"),
        (r"\\cdot|\\times|[·⋅×∗]", " * "),
        (r"[−–]", "-"),
        (r"⌊|\\lfloor", "("),
        (r"⌋|\\rfloor", ")"),
        (r"\\[lr]?vert\b|\\mid\b", "|"),
        (r"\\d?frac\s*\{([^{}]*)\}\s*\{([^{}]*)\}", r"((\1)/(\2))"),
        (r"\\(min|max)\b", r"\1"),
        (r"\\sum|[∑Σ]", " sum of "),
        (r"\\in\b", " ∈ "),
        (r"\b(\d)e(\d{1,2})\b", r"\1*10^\2"),
        (r"\^\s*\{([^{}]*)\}", r"^(\1)"),
        (r"(?:_\s*\{\s*[ij]\s*\+\s*1\s*\}|\[[ij]\s*\+\s*1\])", "_next"),
        (r"(?:_\s*\{\s*[ij]\s*-\s*1\s*\}|\[[ij]\s*-\s*1\])", "_previous"),
        (r"_\s*\{\s*(\w+)\s*\}", r"_\1"),
        (r"_\s*\{[^{}]*\}|_(?:ij|j|k)\b", "_i"),
        (r"\[[ijk]\]\[[ijk]\]", "_i_i"),
        (r"\[[ijk]\]", "_i"),
        (r"\b(\w+)\.(?:length|size)\b(?:\(\))?|\blen\((\w+)\)", r"|\1\2|"),
        (r"[ \t]+", " "),
    ]
]
_HEADING = re.compile(
    r"^[\W_]*(input|output|constraints?|examples?|sample|notes?|explanation|subtasks?|scoring|interaction)"
    r"(?: (?:format|specification|input|output|section))?(?: ?\d+)?[ \t]*(?:[-*#=]*[ \t]*:?[-*# \t]*$|:)",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Statement:
    raw: str

    @cached_property
    def text(self) -> str:
        """With one spelling for each piece of notation, whether LaTeX, Unicode, HTML or code."""
        text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda match: "^" + match[0].translate(_SUPERSCRIPTS), self.raw)
        text = unicodedata.normalize("NFKC", re.sub("[₀-₉ᵢⱼ]+", r"_\g<0>", text))
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
        return text

    def section(self, *names: str) -> str:
        """The text under these headings, up to the examples."""
        headings = list(_HEADING.finditer(self.text))
        ends = [heading.start() for heading in headings[1:]] + [len(self.text)]
        parts, taken = [], set()
        for heading, end in zip(headings, ends, strict=False):
            name = heading[1].lower().removesuffix("s")
            # A second `Input` heading belongs to an example.
            if name in names and name not in taken:
                parts.append(self.text[heading.end() : end])
            taken.add(name)
        return "\n".join(parts)

    @cached_property
    def about_input(self) -> str:
        return self.section("input", "constraint") or self.story

    @cached_property
    def story(self) -> str:
        """All before the examples."""
        headings = _HEADING.finditer(self.text)
        end = next((each.start() for each in headings if each[1].lower().startswith(("example", "sample"))), None)
        return self.text[:end]


def sentences(text: str) -> list[str]:
    return [part.strip() for part in re.split(r"(?<=[.!?])\s+(?=[A-Z])|\n", text) if part.strip()]
