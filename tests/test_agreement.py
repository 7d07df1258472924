"""The three tools, given the same tasks, come to the same answers."""

import pytest

from coffe_core.catalogue import load_dataset
from coffe_core.model.tasks import StressCase
from coffe_core.model.values import Value
from coffe_eval import evaluate, read_samples
from curation import AuditOptions, audit_dataset, release
from stgen import GenerateOptions, generate
from tests.curation.samples import QUICK, SLOW, folder_of, function_task
from tests.eval.samples import write_predictions

NUMBERS = list(range(3000))
RIGHT = sum(NUMBERS)
SHORT_SIGHTED = "def total(numbers):\n    return sum(numbers[:9])\n"
CRASHING = "def total(numbers):\n    assert len(numbers) < 9\n    return sum(numbers)\n"
ALSO_CRASHING = CRASHING.replace("9", "8")
REJECTING = "def contract(numbers):\n    return len(numbers) < 9\n"


def task_with(*codes, stored=None, **fields):
    test = StressCase(input=Value.of([NUMBERS]), output=None if stored is None else Value.of(stored))
    return function_task("total", *codes, stress_tests=[test], **fields)


def generated(source, out):
    (evidence,) = generate(source, out, GenerateOptions(effort="quick", proposers=("imported",)))
    return evidence, next(load_dataset(out).tasks())


@pytest.mark.parametrize(
    ("task", "best"),
    [
        pytest.param(task_with(SHORT_SIGHTED, SLOW, QUICK), 2, id="a wrong first ground truth"),
        pytest.param(task_with(CRASHING, QUICK, SLOW), 1, id="a crashing first one"),
        pytest.param(task_with(CRASHING, QUICK, ALSO_CRASHING), None, id="most crash"),
        pytest.param(task_with(CRASHING, QUICK, ALSO_CRASHING, stored=RIGHT), 1, id="most crash on a stored test"),
        pytest.param(task_with(SHORT_SIGHTED, QUICK), None, id="one against one"),
        pytest.param(task_with(SHORT_SIGHTED, QUICK, stored=RIGHT), 1, id="a stored output breaks the tie"),
        pytest.param(task_with(SHORT_SIGHTED, SLOW, QUICK, stored=36), None, id="a stored output against the vote"),
    ],
)
def test_on_the_right_answer_and_the_best_ground_truth(task, best, tmp_path):
    source = folder_of(tmp_path / "source", task)
    evidence, made = generated(source, tmp_path / "made")
    release(load_dataset(source), "1.0.0", tmp_path / "release")
    (released,) = load_dataset(tmp_path / "release").tasks()
    evaluate(source, tmp_path / "out", write_predictions(tmp_path / "m.jsonl", {"total": [QUICK, SHORT_SIGHTED]}))
    standings = [sample.stress for sample in read_samples(tmp_path / "out")]
    findings = audit_dataset(load_dataset(source), AuditOptions(checks=["stress"])).findings

    answers = [[test.output.get() for test in each.stress_tests if test.output] for each in (made, released)]
    if best is None:
        assert answers == [[], []] and standings == [None, None]
    else:
        assert answers == [[RIGHT], [RIGHT]] and standings == ["tie", "wrong_output"]
        assert evidence.best == f"ground truth {best}"
        assert released.solutions[released.reference.solution] == task.solutions[best]
        assert [finding.kind for finding in findings] == ["disputed_stress_test"]
    assert findings


def test_on_a_contract_that_returns_false(tmp_path):
    source = folder_of(tmp_path / "source", task_with(QUICK, contract=REJECTING))
    (finding,) = audit_dataset(load_dataset(source), AuditOptions(checks=["stress"])).findings
    assert finding.kind == "invalid_stress_test" and generated(source, tmp_path / "made")[1].stress_tests == ()
