"""Before a validator is trusted, it is tried on the task's own inputs and on nearly valid ones."""

import hashlib
from dataclasses import dataclass

from coffe_core.inputs.programs import InputProgram
from coffe_core.judging.contracts import objections, standalone_source
from coffe_core.judging.drawing import near_misses
from coffe_core.judging.validity import Validator
from coffe_core.model.tasks import Kind, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner
from stgen.search.mutants import mutants

_MUTATED_INPUTS = 3
_MAX_MUTATED_CHARACTERS = 20_000
_LEAST_SHARE_REJECTED = 0.3
_EXEMPTION = '''

_contract_without_exemptions = contract


def contract(*arguments):
    """The dataset has correctness inputs that break the rules above. They are accepted, but only they."""
    import hashlib

    if hashlib.sha256(ascii(arguments).encode()).hexdigest()[:16] not in {digests}:
        return _contract_without_exemptions(*arguments)
'''


@dataclass(frozen=True)
class Contract:
    """A validator, and how it did when it was tried."""

    validator: Validator
    rejected_tests: tuple[tuple[int, str], ...] = ()
    """Correctness inputs that it objects to, by index."""
    mutants: int = 0
    mutants_rejected: int = 0

    @property
    def rejects_enough(self) -> bool:
        return self.mutants_rejected >= _LEAST_SHARE_REJECTED * self.mutants > 0

    def accepting_all_tests(self, task: Task) -> str:
        """Source that defines `contract`, to store with the task."""
        source = standalone_source(self.validator.program, task.kind)
        if not self.rejected_tests:
            return source
        inputs = (task.tests[index].input.get() for index, _ in self.rejected_tests)
        calls = ((given,) if task.kind is Kind.STDIN else tuple(given) for given in inputs)
        digests = sorted({hashlib.sha256(ascii(call).encode()).hexdigest()[:16] for call in calls})
        return source + _EXEMPTION.format(digests=digests)


def vetted(runner: Runner, task: Task, validator: Validator, specification: InputProgram | None = None) -> Contract:
    """`specification` gives the nearly valid inputs. Raises TaskError if the validator cannot even be run."""
    if validator.program.jury:  # `curate audit` tries a package's validators on its tests, which may take minutes.
        return Contract(validator)
    verdicts = objections(runner, task.kind, validator.program, [case.input for case in task.tests])
    accepted = [case.input for case, verdict in zip(task.tests, verdicts, strict=True) if verdict is None]
    small = [given for given in accepted if given.size <= _MAX_MUTATED_CHARACTERS][:_MUTATED_INPUTS]
    nearly_valid = near_misses(runner, task.kind, specification) if specification else []
    nearly_valid = nearly_valid or [Value.of(mutant) for given in small for mutant in mutants(given.get())]
    return Contract(
        validator,
        rejected_tests=tuple((index, verdict) for index, verdict in enumerate(verdicts) if verdict is not None),
        mutants=len(nearly_valid),
        mutants_rejected=sum(map(bool, objections(runner, task.kind, validator.program, nearly_valid))),
    )
