"""Writes a task's specification from its statement, its tests and its ground truths. It runs nothing."""

from coffe_core.inputs.inference.arguments import infer_arguments
from coffe_core.inputs.inference.result import Inference
from coffe_core.inputs.inference.stdin import infer_stdin
from coffe_core.model.tasks import GENERATED, Kind, Shape, Task

__all__ = ["Inference", "infer"]


def infer(task: Task) -> Inference:
    if task.kind is Kind.CLASS:
        return Inference(obstacles=("a class task has no input to specify",))
    if task.calling and Shape.TREE in task.calling.arguments:
        return Inference(obstacles=("an argument is a tree, and the tests cannot show which trees are valid",))
    # Tests that were made from a specification are no evidence for one.
    task = task.model_copy(update={"tests": tuple(case for case in task.tests if case.group != GENERATED)})
    return infer_stdin(task) if task.kind is Kind.STDIN else infer_arguments(task)
