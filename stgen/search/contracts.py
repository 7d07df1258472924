"""Contracts say what a valid input is. Before one is trusted, it is tried on valid inputs and on nearly valid ones."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from coffe_core.judging.contracts import near_misses, objections
from coffe_core.model.tasks import Kind, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner
from stgen.search.generators import INFERRED
from stgen.search.mutants import mutants


class Authority(StrEnum):
    """Who says what a valid input is."""

    DATASET = "dataset"
    USER = "user"
    MODEL = "llm"
    STATEMENT = "statement"
    """Our reading of it."""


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
    origin: Authority
    source: str
    """Defines `contract(*arguments)`, or `contract(text)`, which raises on an invalid input."""
    rejected_tests: tuple[tuple[int, str], ...] = ()
    """Correctness inputs that it objects to, by index."""
    mutants: int = 0
    mutants_rejected: int = 0
    specification: str | None = None
    """The text that `source` was made from, if any."""
    author: str = ""
    """The origin to store with it."""

    @property
    def rejects_enough(self) -> bool:
        return self.mutants_rejected >= _LEAST_SHARE_REJECTED * self.mutants > 0

    def accepting_all_tests(self, task: Task) -> str:
        """The source to store with the task."""
        if not self.rejected_tests:
            return self.source
        inputs = (task.tests[index].input.get() for index, _ in self.rejected_tests)
        calls = ((given,) if task.kind is Kind.STDIN else tuple(given) for given in inputs)
        digests = sorted({hashlib.sha256(ascii(call).encode()).hexdigest()[:16] for call in calls})
        return self.source + _EXEMPTION.format(digests=digests)


def vetted(runner: Runner, task: Task, origin: Authority, source: str, specification: str | None = None) -> Contract:
    """Try a contract. Raises TaskError if it cannot even be run."""
    contract = Contract(origin, source)
    verdicts = objections(runner, task.kind, source, [case.input for case in task.tests])
    accepted = [case.input for case, verdict in zip(task.tests, verdicts, strict=True) if verdict is None]
    small = [given for given in accepted if given.size <= _MAX_MUTATED_CHARACTERS][:_MUTATED_INPUTS]
    nearly_valid = near_misses(runner, task.kind, specification) if specification else []
    nearly_valid = nearly_valid or [Value.of(mutant) for given in small for mutant in mutants(given.get())]
    return replace(
        contract,
        rejected_tests=tuple((index, verdict) for index, verdict in enumerate(verdicts) if verdict is not None),
        mutants=len(nearly_valid),
        mutants_rejected=sum(verdict is not None for verdict in objections(runner, task.kind, source, nearly_valid)),
    )


def binding(contracts: Sequence[Contract], origin: str) -> list[Contract]:
    """The contracts that an input from a generator of this origin must meet.

    A person or a model has read the statement, and what they wrote stands in for our reading of it. Inferred
    inputs meet that by construction.
    """
    wanted = {Authority.DATASET, Authority.USER, Authority.MODEL}
    if origin != INFERRED and not any(each.origin in (Authority.USER, Authority.MODEL) for each in contracts):
        wanted.add(Authority.STATEMENT)
    return [contract for contract in contracts if contract.origin in wanted]
