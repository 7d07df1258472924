"""Who says what a valid input is, and how sure we then are of a test. See "Validity" in `docs/reference/stgen.md`."""

import ast
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from coffe_core.errors import TaskError
from coffe_core.inputs.programs import InputProgram, specified
from coffe_core.judging.consensus import Consensus, Role
from coffe_core.judging.contracts import objections
from coffe_core.judging.jury import jury_objections
from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import JuryProgram, Solution, Task, Validity
from coffe_core.model.values import Value
from coffe_core.runner import Runner

_UNCHECKED = re.compile(r"#[^\S\n]*unchecked[^\S\n]*:[^\S\n]*(\S.*)", re.IGNORECASE)
_COMMENT_OR_SPACE = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)|\s+", re.DOTALL)
_TESTS_OF_A_VALIDATOR = 2


class Authority(StrEnum):
    """Each outranks those after it."""

    USER = "user"
    DATASET = "dataset"
    MODEL = "llm"
    STATEMENT = "statement"
    """Our own reading of it, which is a guess."""


@dataclass(frozen=True)
class Validator:
    authority: Authority
    program: InputProgram
    author: str = ""
    """The origin to store with it."""
    unusable: tuple[str, ...] = ()
    """Why some of a jury's validators are not among those that run."""

    @property
    def unchecked(self) -> list[str]:
        """The promises that its author says it does not check, each in a comment `# unchecked: ...`."""
        return [*_UNCHECKED.findall(self.program.text), *self.unusable]

    @property
    def is_whole(self) -> bool:
        """Whether any input that it accepts is valid."""
        return self.authority is not Authority.STATEMENT and not self.unchecked

    @property
    def may_reject_a_persons_test(self) -> bool:
        """A person outranks a model and inference. Where those object to a person's input, we only warn."""
        return self.authority in (Authority.USER, Authority.DATASET)

    def __str__(self) -> str:
        if self.authority is Authority.STATEMENT:
            return "our reading of the statement"
        if self.program.jury:
            return "the input validator"
        owner = {Authority.USER: "your", Authority.DATASET: "the dataset's", Authority.MODEL: "the model's"}
        return f"{owner[self.authority]} {'specification' if self.program.is_specification else 'contract'}"


def validators_of(runner: Runner, task: Task) -> list[Validator]:
    """Those that the task stores, the highest first. An inferred specification is a guess, and is not among them."""
    found = []
    if task.own_specification:
        found.append(Validator(Authority.USER, specified(task.own_specification), task.specification_origin or "user"))
    faults = unusable_validators(runner, task)
    if usable := tuple(each for each in task.input_validators if each not in faults):
        found.append(Validator(Authority.DATASET, InputProgram("", jury=usable), unusable=tuple(faults.values())))
    if task.contract:
        authority = Authority.MODEL if task.contract_origin.startswith("llm:") else Authority.DATASET
        found.append(Validator(authority, InputProgram(task.contract), task.contract_origin))
    if task.model_specification:
        found.append(Validator(Authority.MODEL, specified(task.model_specification), task.specification_origin))
    return found


def unusable_validators(runner: Runner, task: Task) -> dict[JuryProgram, str]:
    """A jury's that do not run here, or accept none of the task's first tests, as one in Python 2 may not."""
    inputs, faults = [case.input for case in task.tests[:_TESTS_OF_A_VALIDATOR]], {}
    for validator in task.input_validators:
        try:
            verdicts = jury_objections(runner, [validator], inputs)
        except TaskError as error:
            faults[validator] = str(error)
        else:
            if verdicts and all(verdicts):
                faults[validator] = f"its first tests are all rejected by {verdicts[0]}"
    return faults


def first_objections(
    runner: Runner, task: Task, validators: Sequence[Validator], inputs: Sequence[Value]
) -> list[str | None]:
    """For each input, why the first validator that rejects it does."""
    found: list[str | None] = [None] * len(inputs)
    for validator in validators if inputs else ():
        for at, objection in enumerate(objections(runner, task.kind, validator.program, inputs)):
            found[at] = found[at] or (objection and f"{validator} rejects it: {objection}")
    return found


def validity(consensus: Consensus, *, is_accepted: bool, is_wholly_read: bool = False) -> Validity:
    """`is_accepted`: a validator vouches for it. `is_wholly_read`: inference drew it, and read every constraint."""
    if not is_undisputed(consensus):
        return Validity.UNCHECKED
    if is_accepted:
        return Validity.VALIDATED
    witnesses = (member.solution for member in consensus.agreeing if member.role is not Role.WRONG)
    return Validity.CORROBORATED if is_wholly_read and independent(witnesses) >= 2 else Validity.UNCHECKED


def is_undisputed(consensus: Consensus) -> bool:
    """Whether the ground truths agree. A model's was tried only on small inputs, and cannot stand alone."""
    truths = [member.solution for member in consensus.agreeing if member.role is Role.TRUSTED]
    return not (consensus.doubt or consensus.blamed or all(each.origin.startswith("llm:") for each in truths))


def independent(solutions: Iterable[Solution]) -> int:
    """How many were written apart. Copies that differ only in names, comments and layout count once."""
    return len({_skeleton(solution.code) for solution in solutions})


@lru_cache(maxsize=256)
def _skeleton(code: str) -> tuple[str, ...]:
    tree = parse_quietly(code)
    if tree is None:
        return (re.sub(r"\w+", "w", _COMMENT_OR_SPACE.sub("", code)),)
    for node in ast.walk(tree):
        for name in ("annotation", "returns"):
            if hasattr(node, name):
                setattr(node, name, None)
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [each for each in body if not _is_for_the_reader(each)]
    return tuple(getattr(node, "attr", type(node).__name__) for node in ast.walk(tree))


def _is_for_the_reader(node: ast.AST) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, ast.Pass | ast.Import | ast.ImportFrom)
