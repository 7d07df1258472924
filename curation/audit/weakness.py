"""Correctness tests that pass code which can be shown to be wrong."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from coffe_core.errors import TaskError
from coffe_core.inputs.inference import infer
from coffe_core.inputs.programs import specified
from coffe_core.judging.answers import several_answers
from coffe_core.judging.differential import ALL_AT_ONCE, LONGEST_INPUT, DifferentialTester, Probe
from coffe_core.judging.drawing import Draw, draw
from coffe_core.judging.stress import settle
from coffe_core.judging.validity import first_objections, validators_of
from coffe_core.judging.verdicts import accepts, judge, run_on, with_outputs
from coffe_core.model.languages import Language
from coffe_core.model.tasks import Case, Kind, Solution, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner
from curation.audit.findings import Auditor, Finding
from curation.audit.subjects import with_sound_truths
from curation.audit.unit_tests import untested_methods
from curation.wording import some

_MUTANTS, _TESTS_FIRST, _INPUTS = 24, 20, 60


def check_mutants(auditor: Auditor, task: Task) -> Iterator[Finding]:
    runner, task = auditor.runner, with_sound_truths(auditor, task)
    if not task.solutions:
        return
    task = with_outputs(runner, task)
    wrong = () if task.jury_limits else task.wrong_solutions  # The check `submissions` tries a jury's.
    if passing := [str(at) for at, each in enumerate(wrong) if judge(runner, task, each).passed]:
        yield Finding(task.id, "weak_tests", f"its tests pass the known wrong solutions {some(passing)}", "mutants")
    if task.kind is Kind.CLASS:
        if methods := untested_methods(auditor, task):
            evidence = f"its tests pass if one of these methods does nothing: {some(methods)}"
            yield Finding(task.id, "weak_tests", evidence, "mutants")
    elif not several_answers(runner, task) and (evidence := _wrong_survivors(runner, task)):
        yield Finding(task.id, "weak_tests", f"{evidence}. `stgen harden` adds tests", "mutants")


def _wrong_survivors(runner: Runner, task: Task) -> str:
    """A mutant that passes may be right. It counts only with a valid input on which it is wrong."""
    in_python = [each for each in task.solutions if each.language is Language.PYTHON]
    if not in_python:
        return ""
    tester = DifferentialTester(runner, task, in_python[:1])
    mutants, tests = tester.mutants(_MUTANTS), tester.own_probes(_TESTS_FIRST)
    survivors = [each for each in mutants if tests and not tester.try_on(each, tests, ALL_AT_ONCE)]
    caught = len(mutants) - len(survivors)
    if not _are_many(len(survivors), caught):
        return ""
    drawn, wrong = tester.probes(_valid_inputs(tester, tests))[0], {}
    for suspect in survivors:
        tester.try_on(suspect, drawn, ALL_AT_ONCE)
        given = next((probe.given for probe in drawn if suspect in probe.exposed), None)
        if given and suspect.mutant and (proof := _proof(runner, task, suspect.solution, given)):
            if judge(runner, task, suspect.solution).passed:
                wrong[suspect.mutant] = proof
            else:
                caught += 1
    if not _are_many(len(wrong), caught):
        return ""
    mutant, proof = next(iter(wrong.items()))
    change = f"line {mutant.line} has `{mutant.new:.60}` for `{mutant.old:.60}`"
    share = f"{len(wrong)} of {len(wrong) + caught}"
    return f"its tests pass {share} wrong mutants of a ground truth. In one, {change}, and {proof}"


def _are_many(survivors: int, caught: int) -> bool:
    """Nearly every suite misses some mutant. A weak one misses a quarter of the wrong ones, or if just one, half."""
    return survivors > 0 and caught <= (3 * survivors if survivors > 1 else 1)


def _proof(runner: Runner, task: Task, mutant: Solution, given: Value) -> str:
    """By real runs. Ground truths that differ make the input itself suspect."""
    consensus = settle(runner, task, given)
    ((actual, _),) = run_on(runner, task, mutant, [given])
    if consensus.output is None or consensus.dissenting:
        return ""
    if actual and accepts(runner, task, Case(input=given, output=consensus.output), actual):
        return ""
    result = f"gives {actual.preview(40)}" if actual else "fails"
    return f"for {given.preview(80)} it {result}, where the answer is {consensus.output.preview(40)}"


def _valid_inputs(tester: DifferentialTester, tests: Sequence[Probe]) -> list[Value]:
    """Small ones, and the tests' own with a value changed, from the shortest up."""
    runner, task, validators = (
        tester.runner,
        tester.task,
        validators_of(tester.runner, tester.task),
    )
    text = task.own_specification
    if text is None:
        inference = infer(task)
        text = inference.nearest if any(each.is_whole for each in validators) else inference.safe
    inputs: list[Value] = []
    with suppress(TaskError):
        if text:
            inputs += tester.edits(specified(text), [probe.given for probe in tests], _INPUTS, 0)
            inputs += draw(runner, task.kind, specified(text), 0, [Draw("small", _INPUTS)], LONGEST_INPUT)
    inputs = sorted(dict.fromkeys(inputs), key=lambda given: given.size)
    objections = first_objections(runner, task, validators, inputs)
    return [given for given, objection in zip(inputs, objections, strict=True) if objection is None]
