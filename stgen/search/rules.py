"""All that is known of which inputs a task allows, and whose word counts for an input from which generator."""

from dataclasses import dataclass, replace
from typing import Self

from coffe_core.inputs.inference import Inference, infer
from coffe_core.inputs.programs import InputProgram, specified
from coffe_core.judging.validity import Authority, Validator, validators_of
from coffe_core.model.tasks import Task
from coffe_core.runner import Runner
from stgen.search.contracts import Contract, vetted
from stgen.search.generators import INFERRED, USER, Generator, from_specification


@dataclass(frozen=True)
class Rules:
    task: Task
    contracts: tuple[Contract, ...]
    """The highest authority first."""
    inference: Inference

    @classmethod
    def of(cls, runner: Runner, task: Task) -> Self:
        """Inference learns from the code of the ground truths, so the task should hold only sound ones."""
        inference, validators = Inference() if task.own_specification else infer(task), validators_of(runner, task)
        if inference.stated:
            validators.append(Validator(Authority.STATEMENT, specified(inference.stated), INFERRED))
        layout = next((each.program for each in validators if each.program.is_specification), None)
        return cls(task, tuple(vetted(runner, task, each, layout) for each in validators), inference)

    def with_model(self, contract: Contract | None) -> Self:
        """A model's new validator takes the place of its earlier one."""
        if contract is None:
            return self
        others = [each for each in self.contracts if each.validator.authority is not Authority.MODEL]
        ranked = sorted([*others, contract], key=lambda each: list(Authority).index(each.validator.authority))
        return replace(self, contracts=tuple(ranked))

    @property
    def validators(self) -> list[Validator]:
        """Our reading of the statement is among them only where no person or model has read it."""
        found = [contract.validator for contract in self.contracts]
        is_read = any(each.authority in (Authority.USER, Authority.MODEL) for each in found)
        return [each for each in found if not (is_read and each.authority is Authority.STATEMENT)]

    @property
    def specification(self) -> InputProgram | None:
        """The one that states the limits."""
        written = (contract.validator.program for contract in self.contracts)
        return next((program for program in written if program.is_specification), None)

    @property
    def has_whole_validator(self) -> bool:
        return any(each.is_whole for each in self.validators)

    @property
    def unread(self) -> tuple[str, ...]:
        """The promises that nothing checks."""
        if self.has_whole_validator:
            return ()
        return tuple(each for validator in self.validators for each in validator.unchecked) or self.inference.unread

    @property
    def obstacles(self) -> list[str]:
        """Why no input can be drawn."""
        return [*(f"cannot enforce: {promise.rstrip('.')}" for promise in self.unread), *self.inference.obstacles]

    def asked(self, generator: Generator) -> list[Validator]:
        """An input that was drawn from a specification meets it, and an inferred one meets our reading."""
        return [
            each
            for each in self.validators
            if each.program.text != generator.source
            and not (each.authority is Authority.STATEMENT and generator.origin == INFERRED)
        ]

    def may_reject(self, validator: Validator, generator: Generator) -> bool:
        is_a_persons = generator.existing.is_a_persons if generator.existing else generator.origin == USER
        return not is_a_persons or validator.may_reject_a_persons_test

    def vouches_for(self, generator: Generator) -> bool:
        """Whether an input that the validators accept is valid. A program's author keeps what they leave unchecked."""
        keeps_the_rest = not generator.is_specification and generator.existing is None
        return any(each.is_whole or (each.unchecked and keeps_the_rest) for each in self.validators)

    def is_wholly_read(self, generator: Generator) -> bool:
        return generator.origin == INFERRED and self.inference.is_whole and not self.unread

    def generators(self, may_infer: bool = True) -> list[Generator]:
        """The specifications that inputs may be drawn from. None is, where some promise would go unchecked."""
        whole = [each for each in self.validators if each.is_whole]
        if own := next((each for each in whole if each.authority is Authority.USER), None):
            return [from_specification(own.program.text, self.task.kind, USER)]
        inferred = self.inference.safe if self.inference.is_whole and not self.unread else None
        written = next((each for each in whole if each.program.is_specification), None)
        if inferred is None and written:
            return [from_specification(written.program.text, self.task.kind, written.author)]
        inferred = inferred or (self.inference.nearest if whole else None)
        return [from_specification(inferred, self.task.kind, INFERRED)] if inferred and may_infer else []

    def last_resort(self) -> list[Generator]:
        """The sample's own cases, repeated. They are valid whatever else the statement promises about a case."""
        is_of_samples = self.inference.safe and self.inference.unread
        return [from_specification(self.inference.safe or "", self.task.kind, INFERRED)] if is_of_samples else []
