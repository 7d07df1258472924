"""What the ground truths say about their input. Their names for its parts are the statement's, as a rule."""

import ast
from dataclasses import dataclass, field

from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import Task

_MAX_PROGRAMS = 5


@dataclass
class InputUsage:
    loops: set[str] = field(default_factory=set)
    """In lower case, the names that count a loop which reads input."""
    assertions: list[str] = field(default_factory=list)
    """The comparisons that they assert."""


def usage(task: Task) -> InputUsage:
    found = InputUsage()
    for solution in task.solutions[:_MAX_PROGRAMS]:
        tree = parse_quietly(solution.code)
        for node in ast.walk(tree) if tree else ():
            match node:
                case ast.Assert(test):
                    parts = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
                    found.assertions += [ast.unparse(part) for part in parts if isinstance(part, ast.Compare)]
                case (
                    ast.For(iter=ast.Call(ast.Name("range"), [ast.Name(count)]))
                    | ast.ListComp(generators=[ast.comprehension(iter=ast.Call(ast.Name("range"), [ast.Name(count)]))])
                ) if any(
                    getattr(part, "id", getattr(part, "attr", "")) in ("input", "readline") for part in ast.walk(node)
                ):
                    found.loops.add(count.lower())
    return found
