"""A problem statement as plain text, and the parts of it that describe the input."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property


def _as_range(listing: re.Match[str]) -> str:
    digits = "".join(filter(str.isdigit, listing[2]))
    return f"{digits[0]} ≤ {listing[1]} ≤ {digits[-1]}" if digits in "0123456789" else listing[0]


def _as_order(pairs: re.Match[str]) -> str:
    words = {"<": "strictly increasing", "≤": "non-decreasing", "≥": "non-increasing", "≠": "distinct"}
    return f"{pairs[1]} is {words[pairs[2]]}"


_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_ALL_PAIRS = r"(?:[01] ?≤ ?)?i ?< ?j\b(?: ?[≤<] ?\w+(?:\.length)?(?: ?- ?1)?)?"
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\\(?:sub)?section\*?\{([^{}]*)\}", r"\n\1\n"),
        (r"\\verb(.)(.{1,30}?)\1", r"\\texttt{\2}"),
        (r"\\texttt ?\{([^{}]*)\}|\{\\tt ([^{}]*)\}", r"'\1\2'"),
        (r"[`‘“\"']{1,2}('[^'\n]{1,30}')[’”\"']{1,2}", r"\1"),
        (r"(?<![`\w])``?([^`'\n]{1,30})''?|[‘“«]([^‘“«’”»\n]{1,30})[’”»]", r"'\1\2'"),
        (r"[\u200b-\u200d\ufeff$`]|\\(?:left|right|limits|displaystyle)\b|\\[()]|</?(?:var|code|b|i)>", ""),
        (r"\\(?:begin|end)\{\w+\}|\\item\b", "\n"),
        (r"(?m)^(?:[-*•]|\d\.) ", ""),
        (r" -{2,3} ", " — "),
        (r"<sup>(\w+)</sup>", r"^\1"),
        (r"<sub>(\w+)</sub>", r"_\1"),
        (r"(?<=\d)(?: ?\\[, ] ?|\{,\}|[ ,'~])(?=\d00\b|000)(?=\d{3}(?!\d))", ""),
        (r"\\[,;! ]|\\q?quad\b|(?<!')~", " "),
        (r"\\(?:text\w*|math\w+|operatorname|rm|it|emph) ?\{([^{}]*)\}", r"\1"),
        (r"\\(?:leqslant|leqq?|le)(?![a-z]{2})|<=|&le;|[⩽≦]", " ≤ "),
        (r"\\(?:geqslant|geqq?|ge)(?![a-z]{2})|>=|&ge;|[⩾≧]", " ≥ "),
        (r"\\neq?(?![a-z]{2})|!=|\\not ?=", " ≠ "),
        (r"\\lt\b|&lt;", " < "),
        (r"\\gt\b|&gt;", " > "),
        (r"==", "="),
        (r"\\[lcv]?dots[bc]?\b|\.\.\.", " … "),
        (r"\*\*", "^"),
        (r"\\cdot|\\times|[·⋅×∗]", " * "),
        (r"[−–]", "-"),
        (r"⌊|\\lfloor", "("),
        (r"⌋|\\rfloor", ")"),
        (r"\\[lr]?vert\b|\\mid\b", "|"),
        (r"\\sum(?:_\{[^{}]*\}(?:\^\{[^{}]*\}|\^\w)?)?|[∑Σ]", " sum of "),
        (r"\\in\b", " ∈ "),
        (r"\\ell(?![a-z])", "l"),
        (r"\\([lr])brace\b", lambda match: "{" if match[1] == "l" else "}"),
        (r"\\(min|max|gcd|[{}#_%&])", r"\1"),
        (r"\b(\d)e(\d{1,2})\b", r"\1*10^\2"),
        (r"[ \t]+", " "),
        (r"(?<=\w) ([_^]) ?(?=[\w{])", r"\1"),
        (r"\^ ?\{([^{}]*)\}", r"^(\1)"),
        (r"\\d?frac ?\{([^{}]*)\} ?\{([^{}]*)\}", r"((\1)/(\2))"),
        (rf"\b(\w{{1,30}})\[i\] ?([<≤≥≠]) ?\1\[j\],? for (?:all |any )?{_ALL_PAIRS}", _as_order),
        (r"_\{ ?[ij] ?\+ ?1 ?\}|\[[ij] ?\+ ?1\]", "_next"),
        (r"_\{ ?[ij] ?- ?1 ?\}|\[[ij] ?- ?1\]", "_previous"),
        (r"_\{ ?([A-Za-z]|\d|[a-z]{3,}) ?\}", r"_\1"),
        (r"_\{[^{}]*\}|_(?:ij|j|k)\b", "_i"),
        (r"\[[ijk]\]\[[ijk]\]", "_i_i"),
        (r"\[[ijk]\]", "_i"),
        (r"\b(\w{1,30})\.(?:length|size)\b(?:\(\))?|\blen\((\w+)\)", r"|\1\2|"),
        (r"\b(\w{1,9}) ∈ [\[{] ?([^,{}\n]{1,20}),(?: ?\w+,)? ?… ?,([^,{}\n]{1,20})\}", r"\2 ≤ \1 ≤ \3"),
        (r"\b(\w{1,9}) ∈ \[([^,;\]\n]{1,20})[,;]([^,\]\n]{1,20})\]", r"\2 ≤ \1 ≤ \3"),
        (r"\b1 ≤ (\w{1,9}) [≤<] 10\^\(?([3-9]\d{3}|\d{5,7})\)?", r"1 ≤ |\1| ≤ \2"),
        (r"\b(\w{1,9}) ?[=∈] ?\{?(\d(?:(?:, ?|,? or )\d){1,9})\b\}?(?!,? ?[…\d≤<])", _as_range),
        (r"∈ ?\{([^\sa-z\d](?:, ?[^\sa-z\d]){1,9})\}", lambda match: "is " + re.sub(r"([^, ])", r"'\1'", match[1])),
        (r"  +", " "),
    ]
]
_FLAT_POWER = re.compile(r"(?<![\d.])(?:10([3-9]|1[0-8]|100|1000|100000)\b(?!\.\d)|2(3[0-2]|6[0-4])(?= ?- ?1\b))")
_FLAT_BOUND = re.compile(
    r"(?:[≤<≥>]|exceeds?|exceeding|than|most|up to|to|and|between|from)[ \d*.()-]{1,24}|[-\d *]{3,16}[≤<]"
)
"""A number where a bound stands. Elsewhere, as in an example, 105 may well be 105."""
_HEADING = re.compile(
    r"^[^\w\n]{0,12}(input|output|constraints?|limits|examples?|sample|notes?|explanation|subtasks?|scoring|interaction"
    r"|partial score)s?(?: (?:format|specification|description|data|input|output|section|of sample))?(?: ?\d+)?"
    r" ?(?:[-*#= ]{0,12}(?::[-*# ]{0,12})?$|:)",
    re.IGNORECASE | re.MULTILINE,
)
_END_OF_PROSE = re.compile(r"^(?:>>>|assert |\"{3}|'{3}|#? ?Definition for|(?:class|def) \w+.*:$)", re.MULTILINE)
"""A docstring's examples have no heading, and nor has starter code."""


@dataclass(frozen=True)
class Statement:
    raw: str

    @cached_property
    def text(self) -> str:
        """With one spelling for each piece of notation, whether LaTeX, Unicode, HTML or code."""
        text = "\n".join(" ".join(line.split()) for line in self.raw.splitlines())
        if "\\section" in text:
            # In LaTeX only a blank line ends a paragraph.
            text = re.sub(r"(?<!\n)\n(?!\n)", " ", re.sub(r"(?<!\\)%.*\n?", "", text))
        text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda match: "^" + match[0].translate(_SUPERSCRIPTS), re.sub("\n+", "\n", text))
        text = unicodedata.normalize("NFKC", re.sub("[₀-₉ᵢⱼ]+", r"_\g<0>", text))
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)  # type: ignore[call-overload]
        return _with_subscripts(_with_superscripts(text))

    def section(self, *names: str) -> str:
        """The text under these headings, up to the examples."""
        headings = list(_HEADING.finditer(self.text))
        ends = [heading.start() for heading in headings[1:]] + [len(self.text)]
        parts: dict[str, str] = {}
        for heading, end in zip(headings, ends, strict=False):
            # A second `Input` heading belongs to an example.
            name = heading[1].lower().removesuffix("s").replace("limit", "constraint")
            parts.setdefault(name, _END_OF_PROSE.split(self.text[heading.end() : end], maxsplit=1)[0])
        return "\n".join(parts[name] for name in names if name in parts)

    @cached_property
    def about_input(self) -> str:
        return self.section("input", "constraint") or self.story

    @cached_property
    def story(self) -> str:
        """All before the examples."""
        headings = _HEADING.finditer(self.text)
        end = next((each.start() for each in headings if each[1].lower().startswith(("example", "sample"))), None)
        return self.text[:end]


def _with_superscripts(text: str) -> str:
    """Some sources copied their statements without markup, so 10^5 became 105. Then no power is left in them.

    The usual modulus does not count, since authors often type it with a caret.
    """
    if re.search(r"10 ?\^(?!\(?9\)? ?\+ ?[79]\b)", text):
        return text
    return _FLAT_BOUND.sub(lambda bound: _FLAT_POWER.sub(_raised, bound[0]), text)


def _raised(power: re.Match[str]) -> str:
    return f"10^{power[1]}" if power[1] else f"2^{power[2]}"


def _with_subscripts(text: str) -> str:
    """In the same way, a_1 … a_n became a1 … an."""
    if re.search(r"[A-Za-z]_[i1]\b", text):
        return text
    found = re.findall(r"\b([a-zA-Z])1, ?\1[2i]\b|[≤<] \|?([a-zA-Z])i\b|\b([a-zA-Z])i\|? ?[≤<]", text)
    bases = {base for groups in found for base in groups if base}
    # In "xi, yi ≤ 100" only one stands next to a sign.
    bases |= set(re.findall(r"\b([a-zA-Z])i(?=(?:, | and )[a-zA-Z]i\b)", text))
    if not bases:
        return text
    letters = "".join(sorted(bases))
    text = re.sub(rf"(… ?,? ?[≤<]? ?[{letters}])([a-z])\b", r"\1_\2", text)
    text = re.sub(rf"\b([{letters}])i ?\+ ?1\b", r"\1_next", text)
    return re.sub(rf"\b([{letters}])([ij123])\b", lambda name: f"{name[1]}_{name[2].replace('j', 'i')}", text)


def sentences(text: str) -> list[str]:
    return [part.strip() for part in re.split(r"(?<=[.!?])\)? +(?=\(?[A-Z])|\n", text) if part.strip()]
