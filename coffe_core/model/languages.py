"""The languages of solutions, validators and checkers. All that differs between them is a row of `LANGUAGES`."""

import hashlib
import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import PurePath

from coffe_core.errors import InputError


class Language(StrEnum):
    PYTHON = "python"
    CPP = "cpp"

    @property
    def row(self) -> "LanguageRow":
        return LANGUAGES[self]


@dataclass(frozen=True, kw_only=True)
class LanguageRow:
    title: str
    suffixes: tuple[str, ...]
    """Of its source files. We write the first."""
    included: tuple[str, ...] = ()
    """The suffixes of other files that a source may need beside it."""
    tags: str
    """A pattern for its names after a code fence, in a prediction's `language`, and in CodeContests."""
    comment: str
    entry: str
    """A pattern for what tells the main file of a program from its other files."""
    hallmark: str = ""
    """A pattern for a line that no other language of this table has, for code that comes without a name."""
    compiler: str = ""
    builds: tuple[tuple[str, ...], ...] = ()
    """The compiler's arguments, before the sources. The first that succeeds is used."""
    least_program: str = ""
    """If this does not build, the machine is at fault."""
    out_of_memory: str = ""
    """What a program writes to standard error when it ends for lack of memory."""
    miscomputed: str = ""
    """A pattern for source that Valgrind computes otherwise than a processor does."""
    start_cost: int
    """In instructions: the most that a program costs which only opens its streams and ends."""
    trial_cost: int
    """Trying one more solution on one small test takes about as long as counting so many instructions."""
    least_speed: float
    """Instructions a second in a native run, with room to spare. Compiled code waits for memory more."""
    telling_size: int
    """The size of an input on which a quadratic solution stands out, and still takes only a moment to count."""

    @property
    def is_compiled(self) -> bool:
        return bool(self.compiler)

    @property
    def builds_digest(self) -> str:
        return hashlib.sha256(repr(self.builds).encode()).hexdigest()[:6]


EXECUTABLE = "program"
# As Kattis builds, with the macro that Codeforces and AtCoder define. Stripping only makes the file smaller.
_GCC = ("-O2", "-static", "-pthread", "-DONLINE_JUDGE", "-w", "-fmax-errors=3", "-s", "-Wl,--gc-sections")

LANGUAGES = {
    Language.PYTHON: LanguageRow(
        title="Python",
        suffixes=(".py", ".py3"),
        tags=r"(?:i?python|py|pypy) ?[\d.]*",
        comment="#",
        entry=r"__name__ *==|\bstdin\b|\binput\(",
        start_cost=300_000,
        trial_cost=5 * 10**7,
        least_speed=1e9,
        telling_size=500,
    ),
    Language.CPP: LanguageRow(
        title="C++",
        suffixes=(".cpp", ".cc", ".cxx", ".c++", ".C"),
        included=(".h", ".hpp", ".hh", ".inc"),
        tags=r"(?:c\+\+|cpp|cxx|cc|g\+\+|gnu\+\+) ?\d*",
        comment="//",
        entry=r"\bmain\s*\(",
        hallmark=r"^[ \t]*#[ \t]*include[ \t]*(?:<[\w./+-]+>|\"[\w./+-]+\")|^(?:int|signed) main\s*\(",
        compiler="g++",
        # Older programs use names, such as `data` and `gets`, that later standards have taken or dropped.
        builds=tuple((*_GCC, f"-std={standard}", "-o", EXECUTABLE) for standard in ("gnu++23", "gnu++14")),
        least_program="#include <string>\nint main() { return std::string().size(); }\n",
        out_of_memory="std::bad_alloc",
        miscomputed=r"\blong\s+double\b",
        start_cost=150_000,
        trial_cost=10**9,
        least_speed=2e8,
        telling_size=2000,
    ),
}

OTHER_LANGUAGES = {
    ".c": "C",
    ".cs": "C#",
    ".go": "Go",
    ".hs": "Haskell",
    ".java": "Java",
    ".js": "JavaScript",
    ".kt": "Kotlin",
    ".lisp": "Lisp",
    ".ml": "OCaml",
    ".pas": "Pascal",
    ".php": "PHP",
    ".pl": "Prolog",
    ".py2": "Python 2",
    ".rb": "Ruby",
    ".rs": "Rust",
    ".scala": "Scala",
    ".viva": "VIVA",
}
"""By suffix: those that we can name, and cannot run."""


def language_tagged(tag: str) -> Language | None:
    return next((each for each in Language if re.fullmatch(each.row.tags, tag.strip(), re.IGNORECASE)), None)


def language_of_file(name: str) -> Language | None:
    suffix = PurePath(name).suffix
    return next((each for each in Language if {suffix, suffix.lower()} & {*each.row.suffixes}), None)


def language_of_code(code: str) -> Language:
    """Python, unless it bears another's hallmark."""
    marked = (each for each in Language if each.row.hallmark and re.search(each.row.hallmark, code, re.MULTILINE))
    return next(marked, Language.PYTHON)


def chosen_language(name: str | None) -> Language | None:
    """What `--language` asks for."""
    language = None if name is None else language_tagged(name)
    if name is not None and language is None:
        raise InputError(f"--language {name} is unknown. Choose from {', '.join(Language)}.")
    return language
