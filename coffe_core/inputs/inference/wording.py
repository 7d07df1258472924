"""Which sentences promise something about the input, and whether a constraint says more than we can read.

A list of the words that make a promise could never be complete. So a constraint counts as read only if each of its
words is one that we know.
"""

import re
from collections.abc import Collection

from coffe_core.inputs.inference.statement import sentences

_PLAIN_WORDS = frozenset(
    """
    a all also an and any are as at be been below between both by can consist consisting consists contain containing
    contains each either element elements entry entries every following for from given has have here holds in inclusive
    included including input inputs is it item items its most least must not of only or other respectively satisfies
    satisfy than that the their them these they this through to up value values where which will with within you
    array arrays list lists sequence string strings word words integer integers number numbers real decimal point places
    place after positive non negative nonnegative natural whole length lengths size long exceed exceeds less more
    greater equal character characters letter letters alphabet alphabets digit digits english latin lowercase uppercase
    lower upper case small capital binary empty min max abs gcd test tests cases constraints constraint does no note
    provided numeric
    """.split()  # noqa: SIM905
)
_GUARANTEE = re.compile(
    r"(?<!not )guarantee[ds]?\b|(?:can|may) (?:safely )?assume|\bgenerated such that", re.IGNORECASE
)
_EXISTENCE = re.compile(
    r"\balways (?:exists?|has|have|contains?|an?)\b|\bthere (?:is|are|will be|exists?) (?:exactly|at least|a unique)\b",
    re.IGNORECASE,
)
_OCCURRENCES = re.compile(
    r"\b(?:each|every|all|any|one)\b[^.]{0,60}\b(?:occurs?|appears?|repeat(?:s|ed)|is present)\b[^.]{0,40}"
    r"\b(?:once|twice|thrice|times)\b"
    r"|\b(?:holds?|contains?|has|lists?) (?:each|every|all)\b[^.]{0,50}\b(?:once|twice)\b",
    re.IGNORECASE,
)
_NOT_A_FACT = re.compile(
    r"\b(?:if|whether|such that|so that|wants?|find|return|called|check|print|output|where|in which)\b"
    r"|\b(?:that|which) (?:occur|appear|repeat)",
    re.IGNORECASE,
)
_GIVEN = re.compile(r"\bgiven\b.*?(?=\b(?:return|find|check|count|determine|write|print|output)\b|$)", re.IGNORECASE)
"""The part of a sentence that is about the input, whatever the rest asks for."""
_ASSUMED = re.compile(r"\b(?:assumed?|promised)\b", re.IGNORECASE)
_KIND_OF_SEQUENCE = r" an? ((?:[\w-]+ ){1,3})(?:array|list|string|sequence|matrix)\b"
_KINDS_WE_READ = re.compile(r"[01]-indexed|\b2D\b|(?<!rotated )\bsorted\b|\bspace-\w+", re.IGNORECASE)
_OF_LAYOUT = re.compile(
    r"\b(?:lines?|follow\w*|contain\w*|given|consist\w*|input|test|descri\w+|denot\w+|mean\w*|represent\w*|indicat\w+"
    r"|correspond\w*|specif\w+|numbered|index\w*|separated|format|where|here|these|if|may|can|possible|inclusive"
    r"|necessarily)\b"
    r"|[≤<≥>=—…_:'\"\d]|[^.]$",
    re.IGNORECASE,
)
_A_THEOREM = re.compile(r"\b(?:shown?|prove[dn]?)\b", re.IGNORECASE)
CLOSURE = re.compile(
    r"\bif\b[^.]{0,200}\band\b[^.]{0,200}\bthen\b[^.]{0,30}\b(?:(?:is|are) also|also (?:is|are))\b"
    r"|(?<!not )(?<!necessarily )\btransitiv",
    re.IGNORECASE,
)
"""A relation in the input that must hold for a third pair if it holds for two."""
_EXCEPTED_FROM_A_TYPE = re.compile(r"\bexcept (?=[\w, ]{1,20} are integers)|(?<=are integers),? except\b")


def other_words(sentence: str, names: Collection[str]) -> list[str]:
    """Its words beyond these names, single letters, quoted text and the words of types, bounds and alphabets."""
    unquoted = re.sub(r"'[^' ]{1,20}'|\"[^\" ]{1,20}\"", " ", _EXCEPTED_FROM_A_TYPE.sub("", sentence))
    known = {name.removeprefix("|").partition("_")[0].lower() for name in names}
    words = (word.partition("_")[0] for word in re.findall(r"(?<![\w'])[A-Za-z]\w*", unquoted))
    # In "K ≤ HW", two names make a product.
    lowered = (word.lower() for word in words if not (word.isupper() and set(word) <= set(names)))
    return [word for word in lowered if len(word) > 1 and word not in _PLAIN_WORDS and word not in known]


def promises_in(story: str) -> list[str]:
    """The sentences that guarantee something, or state as a fact how the input's values occur or are related."""

    def is_a_promise(sentence: str) -> bool:
        is_a_count = _OCCURRENCES.search(sentence) and not _NOT_A_FACT.search(sentence)
        is_a_count = is_a_count or any(map(_OCCURRENCES.search, _GIVEN.findall(sentence)))
        return bool(is_a_count or _GUARANTEE.search(sentence) or CLOSURE.search(sentence))

    return list(filter(is_a_promise, sentences(story)))


def is_a_bare_claim(sentence: str) -> bool:
    """Whether a sentence of an input's description says something of the values, and nothing of where they stand."""
    return not _OF_LAYOUT.search(sentence)


def claims_about_arguments(story: str, names: Collection[str]) -> list[str]:
    """In a function's short statement these are promises. A contest's story says such things of its own world."""
    subjects = "|".join(["given", *(f"{re.escape(name)} is" for name in names)])
    described = re.compile(rf"\b(?:{subjects}){_KIND_OF_SEQUENCE}", re.IGNORECASE)

    def is_a_claim(sentence: str) -> bool:
        exists = _EXISTENCE.search(sentence) and not (_NOT_A_FACT.search(sentence) or _A_THEOREM.search(sentence))
        kinds = _KINDS_WE_READ.sub("", " ".join(described.findall(sentence)))
        return bool(exists or _ASSUMED.search(sentence) or other_words(kinds, ()))

    return list(filter(is_a_claim, sentences(story)))
