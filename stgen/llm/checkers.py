"""Trying a model's checker: it must pass the ground truths' differing outputs, and reject damaged ones."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from coffe_core.formats.findings import Witness
from coffe_core.judging.harnesses import harness_job
from coffe_core.judging.verdicts import accepts, run_on
from coffe_core.model.tasks import Case, Solution, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner
from stgen.llm.prompts import shown, shown_answer

_TESTS, _TRUTHS = 8, 24
_WITNESSES, _WITNESS_CHARACTERS = 3, 2000


@dataclass(frozen=True)
class OtherAnswer:
    case: Case
    output: Value
    solution: Solution


@dataclass(frozen=True)
class CheckerTrial:
    source: str
    passed: Sequence[OtherAnswer]
    refused: Sequence[OtherAnswer]
    rejected_damage: Sequence[tuple[Case, Value]]
    fault: str | None
    """What rules it out, whatever its author says."""

    def witnesses(self) -> tuple[Witness, ...]:
        """For the patch to prove itself with."""
        cases = dict.fromkeys([*(each.case for each in self.passed), *(case for case, _ in self.rejected_damage)])
        return tuple(
            Witness.of(
                case.input,
                case.output,
                [each.output for each in self.passed if each.case == case][:_WITNESSES],
                [output for other, output in self.rejected_damage if other == case][:_WITNESSES],
            )
            for case in sorted(cases, key=lambda case: case.input.size > _WITNESS_CHARACTERS)[:_WITNESSES]
            if case.output
        )


def other_answers(runner: Runner, task: Task) -> list[OtherAnswer]:
    """What ground truths give in place of the stored outputs."""
    cases, found = _sampled(task), {}
    for solution in task.solutions[:_TRUTHS]:
        for case, (output, _) in zip(
            cases, run_on(runner, task, solution, [each.input for each in cases]), strict=True
        ):
            if output is None:
                break
            if not accepts(runner, task, case, output):
                found[case, output] = OtherAnswer(case, output, solution)
    return sorted(found.values(), key=lambda each: each.case.input.size)


def try_checker(runner: Runner, task: Task, source: str, others: Sequence[OtherAnswer]) -> CheckerTrial:
    def says_yes(case: Case, output: Value) -> bool:
        assert case.output is not None
        arguments = source, case.input, case.output, output
        outcome = runner.run(harness_job("coffe_core.judging.harnesses.checkers", "check", *arguments))
        return outcome.ok and outcome.outputs[0].get() is True

    cases, fault, rejected = _sampled(task), None, []
    for case in cases:
        assert case.output is not None
        if not says_yes(case, case.output):
            fault = f"It rejects, or fails on, the stored answer {shown(case.output)} for {shown(case.input)}."
        sure, likely = (
            [each for each in kind if not accepts(runner, task, case, each)] for kind in _damaged(case.output)
        )
        passed = [output for output in [*sure, *likely] if says_yes(case, output)]
        rejected += [(case, output) for output in [*likely, *sure] if output not in passed]
        # A changed number or a shorter answer may happen to be right as well, but not every time.
        if set(passed) & set(sure) or (len(likely) > 1 and set(likely) <= set(passed)):
            fault = fault or f"It accepts a damaged output: {shown_answer(case, passed[0])}."
    verdicts = {each: says_yes(each.case, each.output) for each in others}
    passed_others, refused = ([each for each in others if verdicts[each] is wanted] for wanted in (True, False))
    return CheckerTrial(source, passed_others, refused, rejected, fault)


def _sampled(task: Task) -> list[Case]:
    return list(task.tests[:: max(1, len(task.tests) // _TESTS)][:_TESTS])


def _damaged(output: Value) -> tuple[list[Value], list[Value]]:
    """Outputs that are surely wrong, and outputs that are likely to be."""
    content = output.get()
    if isinstance(content, str):
        sure: list[Any] = ["?? ??\n" * len(content.splitlines())]
        likely: list[Any] = [
            "",
            " ".join(content.split()[:-1]),
            re.sub(r"\d+", lambda number: str(int(number[0][:18]) + 1), content, count=1),
            re.sub(r"\d+", "999999999999", content),
            re.sub(r"(\S)(\S*)", lambda word: word[1] * len(word[0]), content),
        ]
    else:
        sure = ["??"]
        likely = [content[:-1], content[:1] * len(content)] if isinstance(content, list | tuple) else [-(10**9) - 7]
    return list(map(Value.of, sure)), list(dict.fromkeys(map(Value.of, likely)))
