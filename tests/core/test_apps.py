"""APPS as its own grader reads it."""

import json

import pytest

from coffe_core.catalogue import load_dataset
from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Job, Verdict
from coffe_core.formats import open_path
from coffe_core.formats.apps import task_of
from coffe_core.formats.folder import write_manifest, write_tasks
from coffe_core.formats.records import standalone_code
from coffe_core.judging.costs import measure
from coffe_core.judging.verdicts import job_for, judge, why_unpassable, with_outputs
from coffe_core.model.info import DatasetInfo
from coffe_core.model.syntax import compiles
from coffe_core.model.tasks import Case, Solution
from coffe_core.model.values import Value


def problem(inputs, outputs, *solutions, starter=None, **more):
    tests = {"inputs": inputs, "outputs": outputs} | ({} if starter is None else {"fn_name": "f"})
    record = {"question": "Q", "solutions": json.dumps(solutions), "input_output": json.dumps(tests)}
    return task_of(record | {"starter_code": starter} | more)


def method(heading, body=""):
    return f"class Solution:\n    def f(self, {heading}:\n        {body}"


def leetcode(heading, inputs, outputs, *bodies):
    return problem(inputs, outputs, *(method(heading, body) for body in bodies), starter=method(heading))


def passes(runner, task, *codes):
    return [judge(runner, with_outputs(runner, task), Solution(code=code)).passed for code in codes]


def expected(runner, task):
    return [case.output.get() for case in with_outputs(runner, task).tests]


def test_a_program_may_be_a_functions_body_or_a_module(runner):
    body = (
        "from math import *\nn = 0\ndef add():\n\tnonlocal n\n\tn += 2\nadd()\nprint('''a\nb''', n)\nreturn\nprint(1)"
    )
    module = "n = 0\ndef add():\n    global n\n    n += 2\nadd()\nprint('a b', n)"
    granted = "stdin.read()\nprint('a b', int(np.sqrt(nlargest(1, [4])[0] * gcd(1, 2))), file=sys.stdout)"
    task = problem(["\n"], ["a\nb 2\n"])
    assert passes(runner, task, body, module, granted) == [True] * 3
    assert judge(runner, task, Solution(code="return (")).verdict is Verdict.SYNTAX_ERROR
    assert judge(runner, task.replace(grader=None), Solution(code=body)).verdict is Verdict.SYNTAX_ERROR


def test_numpy_is_loaded_only_for_those_that_leave_it_to_the_grader(runner):
    assert passes(runner, problem([""], ["False"]), "np = 1\nprint('numpy' in sys.modules and np)") == [True]
    task = problem([""], [""])
    own, granted = (job_for(task, Solution(code=start + "np.e"), ()) for start in ("import numpy as np\n", ""))
    assert own == granted


def test_no_ground_truth_of_the_real_data_is_a_syntax_error(data):
    tasks = [task for name in ("apps", data / "apps-folders") for task in load_dataset(name).tasks()]
    bodies = [job_for(task, each, ()).code for task in tasks for each in task.solutions if not compiles(each.code)]
    assert len(bodies) > 40 and all(map(compiles, bodies))


@pytest.mark.parametrize(
    ("heading", "outputs", "body", "meant"),
    [
        ("n) -> int", [[1], 2], "pass", [1, 2]),
        ("n) -> List[int]", [[1], [2]], "return [n]", [[1], [2]]),
        ("n) -> List[int]", [[[1]], [[2]]], "return [n]", [[1], [2]]),
        ("n)", [[1], [2]], "return n", [1, 2]),
        ("n)", [[1], [2]], "return [n]", [[1], [2]]),
        ("n) -> str", ['"1"', '"2"'], "return str(n)", ["1", "2"]),
        ("n) -> str", ['"1"', '"2"'], "return json.dumps(str(n))\nimport json", ['"1"', '"2"']),
    ],
)
def test_wrapped_and_quoted_outputs(runner, heading, outputs, body, meant):
    assert expected(runner, leetcode(heading, [[1], [2]], outputs, body)) == meant


def test_only_ground_truths_that_account_for_a_stored_output_may_correct_it(runner):
    def length(stored, *bodies):
        return expected(runner, leetcode("s) -> int", [['"abc"']], [stored], *bodies))[0]

    assert length(5, "return len(s)") == 3, "APPS took the output from the input with its quotes"
    assert length(3, "return len(s) - 2", "return len(s)") == 3
    assert length(3, "return 7") == length(3, "1 / 0") == 3
    assert length(5, "return 7", "return 7", "return len(s)") == 3


@pytest.mark.parametrize(("heading", "stored"), [("k, a) -> None", None), ("k, a)", None), ("k, a)", [2, 1])])
def test_a_change_in_place_is_the_output(runner, heading, stored):
    task = leetcode(heading, [[0, [1, 2]]], [stored], "a.reverse()")
    bodies = "a[:] = a[::-1]", "pass", "return a[::-1]"
    assert passes(runner, task, *(method(heading, body) for body in bodies)) == [True, False, False]


MIRROR = "return root and TreeNode(root.val, self.f(root.right), self.f(root.left))"
NODES = [
    ("root: TreeNode) -> TreeNode", [[1, 2, None, 3, 4]], [1, None, 2, 4, 3, None], MIRROR),
    ("root: Optional[TreeNode]) -> 'TreeNode'", [[]], None, MIRROR),
    ("root: TreeNode) -> None", [[1, 2]], [1, None, 2], "root.left, root.right = None, root.left"),
    ("root: TreeNode, p: TreeNode) -> TreeNode", [[1, 2, 3, 4], 2], 4, "return p.left"),
    ("root: TreeNode) -> List[TreeNode]", [[1, 2, 3, 4]], [[2, 4], [3]], "return [root.left, root.right]"),
    ("heads: List[ListNode]) -> ListNode", [[[], [1, 2]]], [0, 1, 2], "return ListNode(0, heads[1])"),
    ("a)", [[1, 2]], [2], '''""":type a: ListNode\n        :rtype: ListNode\n        """; return a.next'''),
]


@pytest.mark.parametrize(("heading", "arguments", "output", "body"), NODES)
def test_trees_and_linked_lists_survive_our_folder_and_an_export(runner, tmp_path, heading, arguments, output, body):
    task = leetcode(heading, [arguments], [output], body)
    write_manifest(tmp_path, DatasetInfo(name="n"), *write_tasks(tmp_path, [task]))
    assert list(open_path(tmp_path).tasks()) == [task]
    assert passes(runner, task, task.solutions[0].code, method(heading, "return ListNode(9)")) == [True, False]
    exported = Job(standalone_code(task, task.solutions[0], "solution"), "solution", (task.tests[0].input,))
    assert [each.get() for each in runner.run(exported).outputs] == expected(runner, task)


def test_building_and_reading_nodes_is_free_and_hides_no_work(runner):
    heading, values = "head: ListNode) -> ListNode", list(range(3000))
    task, case = leetcode(heading, [[[1]]], [[1]]), Case(input=Value.of([values]), output=Value.of(values))
    lazy = method(heading, "return type('Node', (), {'val': 0, 'next': property(lambda _: head.next)})()")
    plain, refused = (
        measure(runner, task, Solution(code=code), case) for code in (method(heading, "return head"), lazy)
    )
    assert plain.verdict is Verdict.PASS and plain.cost < 20_000
    assert "only store their fields" in refused.error


def test_a_task_is_unpassable_only_if_all_its_python_3_ground_truths_fail(runner):
    def evidence(*solutions):
        return why_unpassable(runner, problem([""], ["1"], *solutions))

    assert evidence() is evidence("print 1") is evidence("print(2)", "print(1)") is None
    assert evidence("print 1", "print(2)", "1 / 0") == "2 ground truths all fail its tests (wrong_answer on test 0)"


def test_a_change_in_place_without_a_ground_truth_cannot_be_judged(runner):
    with pytest.raises(TaskError, match="no ground truth"):
        with_outputs(runner, leetcode("a) -> None", [[[1, 2]]], [None]))
