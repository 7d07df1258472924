import pytest

from coffe_core.errors import TaskError
from coffe_core.model.values import Value
from stgen.inference.arguments import infer_arguments
from stgen.inference.stdin import infer_stdin
from stgen.search.contracts import Contract, first_objections, vetted
from tests.stgen.examples import function_task, stdin_task

COUNTED = "An integer n (1 ≤ n ≤ 9), then n integers a_i (1 ≤ a_i ≤ 9)."


def test_assert_true_is_no_contract(runner):
    contract = vetted(runner, function_task(), "llm", "def contract(a):\n    assert True")
    assert contract.mutants > 0 and contract.mutants_rejected == 0 and not contract.rejects_enough


def test_inferred_contracts_accept_the_tests_and_reject_their_mutants(runner):
    for task, infer in ((function_task(), infer_arguments), (stdin_task(COUNTED, "2\n4 5\n"), infer_stdin)):
        contract = vetted(runner, task, "statement", infer(task).stated)
        assert contract.rejected_tests == () and contract.mutants_rejected == contract.mutants > 0


def test_a_correctness_input_that_breaks_the_statement_is_exempt_but_no_other(runner):
    task = stdin_task(COUNTED, "2\n4 5\n", "2\n4 77\n")
    contract = vetted(runner, task, "statement", infer_stdin(task).stated)
    assert contract.rejected_tests == ((1, "Invalid: a_i is 77, above 9"),)
    stored = Contract("dataset", contract.accepting_all_tests(task))
    verdicts = first_objections(runner, task.kind, [stored], [Value.of("2\n4 77\n"), Value.of("2\n4 78\n")])
    assert verdicts == [None, "Invalid: a_i is 78, above 9"]


def test_a_contract_that_cannot_run_is_an_error_and_no_verdict(runner):
    with pytest.raises(TaskError, match="does not run"):
        vetted(runner, function_task(), "llm", "import os\nos._exit(0)")
