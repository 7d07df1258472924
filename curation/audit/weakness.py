"""Correctness tests that pass code which can be shown to be wrong."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from random import Random

from coffe_core.errors import InputError
from coffe_core.execution.jobs import Cause
from coffe_core.inputs.harnesses.expressions import Invalid
from coffe_core.inputs.inference import infer
from coffe_core.inputs.programs import input_source
from coffe_core.judging.answers import several_answers
from coffe_core.judging.batches import run_many
from coffe_core.judging.contracts import objections
from coffe_core.judging.mutants import described_mutants
from coffe_core.judging.stress import settle
from coffe_core.judging.verdicts import accepts, judge, run_on, with_outputs
from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import Case, Kind, Solution, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner
from curation.audit.findings import Auditor, Finding
from curation.audit.subjects import with_sound_truths
from curation.audit.unit_tests import untested_methods
from curation.validity import specification_objections
from curation.wording import some

_MUTANTS, _TESTS_FIRST, _INPUTS, _LONGEST_INPUT = 24, 20, 120, 5000
_MOST_STEPS = 20_000


@dataclass(frozen=True)
class _Probe:
    """Small cases, with the steps in which the ground truth does each."""

    cases: Sequence[Case]
    steps: int

    def failures(self, runner: Runner, task: Task, solution: Solution) -> Iterator[tuple[Case, Cause | None]]:
        runs = run_many(runner, task, solution, [case.input for case in self.cases], 10 * self.steps + 1000)
        for case, run in zip(self.cases, runs, strict=True):
            if run.output is None or not accepts(runner, task, case, run.output):
                yield case, run.cause


def check_mutants(auditor: Auditor, task: Task) -> Iterator[Finding]:
    runner, task = auditor.runner, with_sound_truths(auditor, task)
    if not task.solutions:
        return
    task = with_outputs(runner, task)
    if passing := [str(at) for at, each in enumerate(task.wrong_solutions) if judge(runner, task, each).passed]:
        yield Finding(task.id, "weak_tests", f"its tests pass the known wrong solutions {some(passing)}", "mutants")
    if task.kind is Kind.CLASS:
        if methods := untested_methods(auditor, task):
            evidence = f"its tests pass if one of these methods does nothing: {some(methods)}"
            yield Finding(task.id, "weak_tests", evidence, "mutants")
    elif not several_answers(runner, task) and (evidence := _wrong_survivors(runner, task)):
        yield Finding(task.id, "weak_tests", f"{evidence}. `stgen harden` adds tests", "mutants")


def _wrong_survivors(runner: Runner, task: Task) -> str:
    """A mutant that passes may be right. It counts only with a valid input on which it is wrong."""
    truth = task.solutions[0]
    mutants = {each: truth.replace(code=each.code) for each in described_mutants(truth.code, _MUTANTS)}
    small = [case.input for case in task.tests if case.input.size <= _LONGEST_INPUT]
    tests = _probe(runner, task, small[:: len(small) // _TESTS_FIRST + 1])
    survivors = [each for each in mutants if tests.cases and not any(tests.failures(runner, task, mutants[each]))]
    caught = len(mutants) - len(survivors)
    if not _are_many(len(survivors), caught):
        return ""
    drawn, wrong = _probe(runner, task, _valid_inputs(runner, task, small)), {}
    for mutant in survivors if drawn.cases else ():
        suspect = next(
            (case for case, cause in drawn.failures(runner, task, mutants[mutant]) if cause is not Cause.CAP), None
        )
        if suspect and (proof := _proof(runner, task, mutants[mutant], suspect.input)):
            if judge(runner, task, mutants[mutant]).passed:
                wrong[mutant] = proof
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


def _probe(runner: Runner, task: Task, inputs: Sequence[Value]) -> _Probe:
    runs = zip(inputs, run_many(runner, task, task.solutions[0], inputs, _MOST_STEPS), strict=True)
    finished = {given: run for given, run in runs if run.output}
    cases = [Case(input=given, output=run.output) for given, run in finished.items()]
    return _Probe(cases, max((sum(run.lines.values()) for run in finished.values()), default=0))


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


def _valid_inputs(runner: Runner, task: Task, tested: Sequence[Value]) -> list[Value]:
    """Small ones, and the tests' own with a value changed, often to a constant of the ground truth."""
    specification = task.own_specification or infer(task).safe
    if specification is None:
        return []
    tree, rng, drawn = parse_quietly(task.solutions[0].code), Random(0), []
    constants = [node.value for node in (ast.walk(tree) if tree else ()) if isinstance(node, ast.Constant)]
    with suppress(Invalid, InputError):
        source = input_source(specification, task.kind)
        for _ in range(_INPUTS // 2):
            drawn += [source.edit(rng, rng.choice(tested).get(), constants), source.small(rng)]
    inputs = sorted({Value.of(given): None for given in drawn if given is not None}, key=lambda given: given.size)
    texts = filter(None, (specification, task.model_specification))
    reasons = [specification_objections(runner, task.kind, text, inputs) for text in texts]
    reasons += [objections(runner, task.kind, task.contract, inputs)] if task.contract else []
    return [given for given, *against in zip(inputs, *reasons, strict=True) if not any(against)]
