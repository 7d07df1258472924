"""Asking a validator whether inputs are valid. It rejects one by raising, or by returning False."""

from collections.abc import Sequence

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Limits
from coffe_core.execution.modules import harnesses_in
from coffe_core.inputs.programs import InputProgram
from coffe_core.judging.harnesses import harness_job
from coffe_core.judging.jury import jury_objections
from coffe_core.model.tasks import Kind
from coffe_core.model.values import Value
from coffe_core.runner import Runner

_LIMITS = Limits(cpu_seconds=60)
_FROM_A_TREE = """\
from coffe_core.inputs.harnesses.promises import contract_of
from coffe_core.inputs.harnesses.tree import from_repr
"""
_STANDALONE = """\
import sys, types

for name, source in {harnesses!a}.items():
    if name not in sys.modules:
        sys.modules[name] = types.ModuleType(name)
        exec(source, vars(sys.modules[name]))
{imports}
contract = contract_of(from_repr({tree!r}))
"""


def objections(runner: Runner, kind: Kind, validator: InputProgram, inputs: Sequence[Value]) -> list[str | None]:
    """For each input, why the validator rejects it, or None. Raises TaskError if the validator cannot be run."""
    if validator.jury:
        return jury_objections(runner, validator.jury, inputs)
    arguments = validator.sent(kind), Value.list_of(inputs)
    outcome = runner.run(harness_job("coffe_core.judging.harnesses.guests", "objections", *arguments, limits=_LIMITS))
    verdicts = outcome.outputs[0].get() if outcome.ok else None
    if not isinstance(verdicts, list) or len(verdicts) != len(inputs):
        raise TaskError(f"its contract does not run ({outcome.verdict}: {outcome.error})")
    return [None if verdict is None else str(verdict) for verdict in verdicts]


def standalone_source(validator: InputProgram, kind: Kind) -> str:
    """Source that defines `contract` where nothing of ours is installed, as another tool's files need it."""
    if not validator.is_specification:
        return validator.text
    tree = validator.sent(kind)["tree"]
    return _STANDALONE.format(harnesses=harnesses_in(_FROM_A_TREE), imports=_FROM_A_TREE, tree=tree)
