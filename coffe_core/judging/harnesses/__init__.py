"""Our own code that has to run in the sandbox, because it runs someone else's. The host never calls it."""

from collections.abc import Iterable
from typing import Any

from coffe_core.execution.jobs import Job, Limits
from coffe_core.model.values import Value


def harness_job(module: str, function: str, *arguments: Any, limits: Limits = Limits()) -> Job:
    """A job that calls `function` of the module with this dotted name. Arguments may be `Value`s already."""
    return harness_calls(module, function, [arguments], limits)


def harness_calls(module: str, function: str, calls: Iterable[Iterable[Any]], limits: Limits = Limits()) -> Job:
    """Several calls in one process, each with an output and a time limit of its own."""
    values = ((item if isinstance(item, Value) else Value.of(item) for item in call) for call in calls)
    return Job("", function, tuple(map(Value.list_of, values)), f"from {module} import {function}\n", limits)
