"""Reads how a task's answers are compared. The source's grader sets the rule, and the statement may override it.

The task's own tests correct the reading here. Its ground truths do in `judging.verdicts.with_outputs`.
"""

import re
from collections.abc import Iterator, Sequence

from coffe_core.inputs.inference.statement import Statement, sentences
from coffe_core.model.compare import most_decimals
from coffe_core.model.tasks import Case, Comparison, Kind, Task
from coffe_core.model.tokens import FULL_DECIMALS

_MOST_TESTS, _LONGEST_TEXT, _LONGEST_STATEMENT = 30, 20_000, 30_000
"""So that reading a dataset of gigabytes takes little longer than parsing it."""

# Many statements have lost their superscripts, so the caret is optional.
_SMALL_NUMBER = re.compile(
    r"(?<![\w.])(?:(?P<factor>\d(?:\.\d)?) ?\* ?)?(?:10 ?(?:\^|<sup>)?[ ({]{0,3}- ?|1(?:\.0)?[eE] ?- ?0?)"
    r"(?P<power>1[0-8]|[1-9])\b|(?<![\w.])(?P<decimal>0\.(?:[15]|0+[1-9]))\b(?!\.?\d)(?P<percent> ?%)?"
)
_ERROR = re.compile(r"\berrors?\b|precision|accura|toleran|/ ?\(?max\(1", re.IGNORECASE)
_OF_ANSWERS = re.compile(r"answer|output|print|return|result|accept|correct|absolute|relative|must|should", re.I)
_DISTANCE = re.compile(r"\bwithin\b|\bdiffer|deviat", re.IGNORECASE)
_ACCEPTED = re.compile(r"accept|correct|considered|\bpass|actual|true|expected|jury|judge", re.IGNORECASE)
_CORRECT_DECIMALS = re.compile(
    r"(?:at least|no(?:t)? less than|(?:accura\w+|precis\w+|correct)(?: (?:of|to|up to))?) (\d{1,2})(?:-?th)? "
    r"(?:correct )?(?:decimal|(?:digits?|places?|signs?) after)",
    re.IGNORECASE,
)
# The digits themselves are the answer then, and a tolerance would accept wrong ones.
_TRUNCATED = re.compile(r"truncat[^.]{0,60}?(?:decimal places?|digits? after the (?:decimal )?point)", re.IGNORECASE)

_FREE_CASE = re.compile(
    r"(?<!^)\b(?:any|either|arbitrary) (?:letter )?(?:case|register)s?\b(?!,? (?:the|it|you|we|print|output|where)\b)"
    r"|case[- ]?insensitive|not case[- ]?sensitive|choose (?:the|any) case"
    r"|\bcase (?:does not|doesn't) matter|regardless of (?:the |letter )?case"
    r"|\b(?:can|may)\b.{0,90}(?:upper|lower|capital)[- ]?(?:case)? (?:or|and) (?:in )?(?:upper|lower|small)",
    re.IGNORECASE,
)
_OF_PRINTING = re.compile(
    r"\b(?:can|may)\b.{0,12}(?:print|output|display|writ|choose)|\b(?:judge|checker|output|answers?) (?:is|are)\b"
    r"|\b(?:yes|no)\b|letter case|accept",
    re.IGNORECASE,
)
_CASE_MATTERS = re.compile(r"(?<!not )case[- ]sensitive", re.IGNORECASE)
_PICTURE = re.compile(
    r"(?:leading|preceding) (?:white ?)?spaces?|indent|\bpad|\balign|\bcent(?:ered|red)|\bdraw|picture|pattern|\bart\b",
    re.IGNORECASE,
)
_INTERACTIVE = re.compile(
    r"(?<!not an )(?<!non-)\b(?:inter|re)active (?:problem|task)\b|\b(?:problem|task) is interactive"
    r"|^\W*interaction(?: protocol)?\W*$|\bfflush\(stdout\)"
    r"|(?<!no need to )\bflush (?:the |your )?(?:standard )?output",
    re.IGNORECASE | re.MULTILINE,
)


def with_comparison(task: Task, grader_ignores_case: bool = False) -> Task:
    """The task with the comparison that its statement and its tests call for."""
    statement = Statement(task.prompt[:_LONGEST_STATEMENT])
    stated = next(_tolerances(statement), None)
    if task.kind is not Kind.STDIN:
        return task.model_copy(update={"comparison": stated or Comparison()})
    tests = [case for case in task.tests[:_MOST_TESTS] if case.output and case.output.is_text]
    outputs = [case.output.get()[:_LONGEST_TEXT] for case in tests if case.output]
    comparison = _for_numbers(statement, stated, most_decimals(task.tests))
    if _allows_any_case(statement) or (grader_ignores_case and not _CASE_MATTERS.search(statement.story)):
        comparison = comparison.replace(any_case=True, ignore_case=not _case_is_data(statement, tests, outputs))
    is_drawn = _PICTURE.search(statement.story) or not any(re.search(r"\w", output) for output in outputs)
    if is_drawn and any(map(_is_laid_out, outputs)):
        comparison = comparison.replace(keep_spaces=True, provisional=True)
    return task.model_copy(update={"comparison": comparison.replace(interactive=is_interactive(statement.text))})


def is_interactive(statement: str) -> bool:
    return _INTERACTIVE.search(statement) is not None


def _for_numbers(statement: Statement, stated: Comparison | None, decimals: int) -> Comparison:
    """`decimals` is the most that an expected output has."""
    if stated:
        if decimals >= FULL_DECIMALS and 10**-decimals > max(stated.allowed_errors):
            # The expected outputs are themselves further from the truth than the statement allows.
            stated = Comparison(absolute_tolerance=10**-decimals, relative_tolerance=stated.allowed_errors[1])
        return stated.replace(reals=True, provisional=min(stated.allowed_errors) < Comparison().tolerance)
    if _TRUNCATED.search(statement.story):
        return Comparison(tolerance=0)
    return Comparison(only_rounding=True, reals=True, provisional=True) if decimals else Comparison()


def _tolerances(statement: Statement) -> Iterator[Comparison]:
    """The plainest first: a sentence on the error of an answer, and then one on how many digits must be right."""
    # A line of a docstring may end within a sentence.
    parts = sentences(re.sub(r"\n(?=[a-z])", " ", statement.text))
    on_output = " ".join(statement.section("output").split())
    # The story and the input may speak of errors and precision too, as of a sensor's.
    for sentence in sorted(parts, key=lambda part: part not in on_output):
        is_about_errors = _ERROR.search(sentence) or (_DISTANCE.search(sentence) and _ACCEPTED.search(sentence))
        is_of_answers = sentence in on_output or _OF_ANSWERS.search(sentence)
        if is_about_errors and is_of_answers and (numbers := list(_SMALL_NUMBER.finditer(sentence))):
            yield _allowing(sentence.lower(), [_amount(number) for number in numbers])
    for sentence in parts:
        if (digits := _CORRECT_DECIMALS.search(sentence)) and int(digits[1]) > 1 and _is_of_output(statement, sentence):
            yield Comparison(absolute_tolerance=10 ** -int(digits[1]))


def _is_of_output(statement: Statement, sentence: str) -> bool:
    return sentence not in statement.section("input", "constraint")


def _amount(number: re.Match[str]) -> float:
    if number["decimal"]:
        return float(number["decimal"] + "e-2" * bool(number["percent"]))
    return float(f"{number['factor'] or 1}e-{number['power']}")


def _allowing(sentence: str, amounts: list[float]) -> Comparison:
    """An error that is not called relative is an absolute one."""
    sentence = re.sub(r"\bnot (?:absolute|relative)", "", sentence).replace("max(1", "absolute or relative")
    absolute, relative = sentence.find("absolute"), sentence.find("relative")
    if relative < 0:
        return Comparison(absolute_tolerance=amounts[0])
    if absolute < 0:
        return Comparison(relative_tolerance=amounts[0])
    if amounts[0] == amounts[-1]:
        return Comparison(tolerance=amounts[0])
    first, last = (amounts[0], amounts[-1]) if absolute < relative else (amounts[-1], amounts[0])
    return Comparison(absolute_tolerance=first, relative_tolerance=last)


def _allows_any_case(statement: Statement) -> bool:
    parts = sentences(re.sub(r"\n(?=[a-z])", " ", statement.text))
    return any(_FREE_CASE.search(part) and _OF_PRINTING.search(part) for part in parts)


def _case_is_data(statement: Statement, tests: Sequence[Case], outputs: Sequence[str]) -> bool:
    """Whether the answers hold text besides the statement's own words, in a task that deals in both cases."""
    keywords = set(re.findall(r"[a-z]{2,}", statement.story.lower()))
    words = (word for output in outputs for word in re.findall(r"[A-Za-z]+", output))
    answered = "".join(word for word in words if word.lower() not in keywords)
    letters = answered + "".join(case.input.get()[:_LONGEST_TEXT] for case in tests if case.input.is_text)
    return bool(answered) and letters != letters.lower() and letters != letters.upper()


def _is_laid_out(output: str) -> bool:
    """Whether spaces place its characters, and do not merely part them."""
    lines = [line.rstrip() for line in output.splitlines() if line.strip()]
    indents = {len(line) - len(line.lstrip()) for line in lines}
    return len(lines) > 1 and (len(indents) > 1 or any("  " in line.lstrip() for line in lines))
