"""Asking a contract whether inputs are valid. It rejects one by raising, or by returning False."""

from collections.abc import Sequence

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Limits
from coffe_core.inputs.programs import nearly_valid
from coffe_core.judging.harnesses import guest_job
from coffe_core.model.tasks import Kind
from coffe_core.model.values import Value
from coffe_core.runner import Runner

_LIMITS = Limits(cpu_seconds=60)


def objections(runner: Runner, kind: Kind, contract: str, inputs: Sequence[Value]) -> list[str | None]:
    """For each input, why the contract rejects it, or None. Raises TaskError if the contract cannot be run."""
    calls = Value.list_of(Value.list_of([given]) if kind is Kind.STDIN else given for given in inputs)
    harness = "coffe_core.judging.harnesses.objections"
    outcome = runner.run(guest_job(contract, harness, "coffe_toolkit_objections", calls, limits=_LIMITS))
    verdicts = outcome.outputs[0].get() if outcome.ok else None
    if not isinstance(verdicts, list) or len(verdicts) != len(inputs):
        raise TaskError(f"its contract does not run ({outcome.verdict}: {outcome.error})")
    return [None if verdict is None else str(verdict) for verdict in verdicts]


def near_misses(runner: Runner, kind: Kind, specification: str) -> list[Value]:
    """Inputs that each break one rule of the specification. A contract for the same task should reject most."""
    arguments = "generator", "", 0, 1, dict[str, int]()
    source, harness = nearly_valid(specification, kind), "coffe_core.judging.harnesses.recipes"
    outcome = runner.run(guest_job(source, harness, "coffe_toolkit_build", *arguments, limits=_LIMITS))
    return [Value.of(given) for given in outcome.outputs[0].get()] if outcome.ok else []
