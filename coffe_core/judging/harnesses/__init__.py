"""Our own code that has to run in the sandbox, because it runs someone else's.

A harness is a module that uses only the standard library. The host never calls it: its source becomes a job.
"""

from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from coffe_core.execution.jobs import Job, Limits
from coffe_core.model.values import Value


def harness_job(module: str, function: str, *arguments: Any, limits: Limits = Limits()) -> Job:
    """A job that calls `function` of the module with this dotted name. Arguments may be `Value`s already."""
    values = (item if isinstance(item, Value) else Value.of(item) for item in arguments)
    return Job(module_source(module), function, (Value.list_of(values),), limits=limits)


def guest_job(source: str, module: str, function: str, *arguments: Any, limits: Limits = Limits()) -> Job:
    """Like `harness_job`, with `source` run in the harness's own module first.

    As the job's code it is compiled once for each worker, and not once for each run.
    """
    job = harness_job(module, function, *arguments, limits=limits)
    return replace(job, code=source, preamble=job.code)


@cache
def module_source(module: str) -> str:
    spec = find_spec(module)
    assert spec and spec.origin, module
    return Path(spec.origin).read_text(encoding="utf-8")
