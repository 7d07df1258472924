"""Whether a task has several right answers, and accepts only the stored one for want of a checker."""

import re
from collections import Counter

from coffe_core.execution.jobs import Verdict
from coffe_core.judging.verdicts import judge
from coffe_core.model.tasks import GENERATED, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner

_TRUTHS_ASKED, _TESTS_ASKED = 9, 8
_LEAST_SHARE = 0.2
"""Of the ground truths that answer. Accepted solutions are seldom plainly wrong, so a few of many are just that."""

_SAME_SENTENCE = r"(?:(?!\. (?-i:[A-Z])).)"
_STATED = re.compile(
    r"(?<!n't )(?<!not )(?<!never )(?<!unable to )(?<!fail to )\b(?:print|output|return|find|report) "
    r"(?:any|an arbitrary|whichever)\b(?! (?:letter|case|extra|other|number of spaces))"
    r"|\b(?:print|output|find) one (?:such|way|example|possible)\b"
    rf"|\b(?:print|output|return)(?:ed)?\b{_SAME_SENTENCE}{{0,150}}?\bin (?:any|(?:an )?arbitrary) order"
    rf"|\border (?:of|in) (?:the |your )?(?:output|answer|result){_SAME_SENTENCE}{{0,30}}?(?:not|n't) matter"
    r"|\b(?:multiple|several|many|more than one)(?: \w+){0,2} (?:answers?|solutions?)\b"
    rf"{_SAME_SENTENCE}{{0,120}}?\b(?:any|one of them|arbitrar)"
    r"|\bany (?:(?:one )?of (?:them|those)|one|(?:valid|correct|such) \w+) "
    r"(?:will be|is) (?:accepted|considered correct)",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?|\w+")
_DECISIONS = {"yes", "no", "true", "false", "none"}


def several_answers(runner: Runner, task: Task) -> str | None:
    """The evidence, if the task has several right answers and no checker.

    Where the statement does not say so, a few ground truths are run on a few tests. Their results are cached.
    """
    # A jury that has chosen Kattis's default checker has said that there is one answer.
    if task.comparison.has_checker or task.comparison.as_kattis or task.unit_tests:
        return None
    if words := stated_several_answers(task.prompt):
        return f'its statement says "{words}"'
    return _shown_by_ground_truths(runner, task) if len(task.solutions) > 1 else None


def stated_several_answers(statement: str) -> str | None:
    """The words with which it allows them."""
    found = _STATED.search(" ".join(statement.split()))
    return found[0] if found else None


def _shown_by_ground_truths(runner: Runner, task: Task) -> str | None:
    # Generated tests are chosen to expose mistakes, so there a different answer is no sign of a right one.
    stored = [case for case in task.tests if case.output and not case.guess and case.group != GENERATED]
    tests = stored[:: max(1, len(stored) // _TESTS_ASKED)][:_TESTS_ASKED]
    distinct = {"".join(solution.all_code.split()): solution for solution in task.solutions}
    asked = list(distinct.values())[:_TRUTHS_ASKED] if tests else []
    sampled = task.model_copy(update={"tests": tuple(tests)})
    judgements = list(runner.map_runs(lambda solution: judge(runner, sampled, solution), asked))
    answered = [each for each in judgements if each.verdict in (Verdict.PASS, Verdict.WRONG_ANSWER)]
    pairs = [(tests[each.failed_test or 0].output, each.actual) for each in answered if not each.passed]
    others = [(expected, actual) for expected, actual in pairs if expected and actual and _is_like(expected, actual)]
    # If all give one other answer, it is the stored one that is wrong.
    is_varied = len(pairs) < len(answered) or len({tuple(_tokens(actual)) for _, actual in others}) > 1
    is_reordered = any(Counter(_tokens(expected)) == Counter(_tokens(actual)) for expected, actual in others)
    if not (is_varied and len(others) >= _LEAST_SHARE * len(answered) and (len(others) > 1 or is_reordered)):
        return None
    expected, actual = others[0]
    return (
        f"{len(others)} of {len(answered)} ground truths give another answer than the stored one, "
        f"such as {actual.preview(50)} for {expected.preview(50)}"
    )


def _is_like(expected: Value, actual: Value) -> bool:
    """Not a NO for a YES, no output at all, or the 2.5 that Python 3 makes of Python 2's division."""
    wanted, given = _tokens(expected), _tokens(actual)
    decisions = [[token for token in tokens if token in _DECISIONS] for tokens in (wanted, given)]
    has_reals = [any("." in token for token in tokens) for tokens in (wanted, given)]
    return bool(given) and decisions[0] == decisions[1] and has_reals[0] == has_reals[1]


def _tokens(value: Value) -> list[str]:
    return _TOKEN.findall(str(value.get()).lower())
