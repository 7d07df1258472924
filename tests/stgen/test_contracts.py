import pytest

from coffe_core.errors import TaskError
from coffe_core.inputs.inference import infer
from coffe_core.inputs.programs import InputProgram, specified
from coffe_core.judging.contracts import objections
from coffe_core.judging.validity import Authority, Validator
from coffe_core.model.values import Value
from stgen.search.contracts import vetted
from tests.stgen.examples import function_task, stdin_task

COUNTED = "An integer n (1 ≤ n ≤ 9), then n integers a_i (1 ≤ a_i ≤ 9)."
LAYOUT_ALONE = "def contract(text):\n    n, *a = map(int, text.split())\n    assert len(a) == n and min(a) > 0"


def models(source):
    return Validator(Authority.MODEL, InputProgram(source))


def test_assert_true_is_no_contract(runner):
    contract = vetted(runner, function_task(), models("def contract(a):\n    assert True"))
    assert contract.mutants > 0 and contract.mutants_rejected == 0 and not contract.rejects_enough


def test_a_contract_is_tried_on_upper_bounds_too(runner):
    task = stdin_task(COUNTED, "2\n4 5\n")
    stated = specified(infer(task).stated)
    whole, lax = (
        vetted(runner, task, each, stated) for each in (Validator(Authority.MODEL, stated), models(LAYOUT_ALONE))
    )
    assert whole.mutants == whole.mutants_rejected > lax.mutants_rejected > 0


def test_a_correctness_input_that_breaks_the_statement_is_exempt_but_no_other(runner):
    task = stdin_task(COUNTED, "2\n4 5\n", "2\n4 77\n")
    contract = vetted(runner, task, models(LAYOUT_ALONE + " and max(a) < 10, 'too large'"))
    assert contract.rejected_tests == ((1, "AssertionError: too large"),)
    inputs = [Value.of("2\n4 77\n"), Value.of("2\n4 78\n")]
    assert objections(runner, task.kind, InputProgram(contract.accepting_all_tests(task)), inputs) == [
        None,
        "AssertionError: too large",
    ]


def test_a_contract_that_cannot_run_is_an_error_and_no_verdict(runner):
    with pytest.raises(TaskError, match="does not run"):
        vetted(runner, function_task(), models("import os\nos._exit(0)"))
