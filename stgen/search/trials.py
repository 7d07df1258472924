"""One input that was tried, and what came of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

from coffe_core.judging.consensus import Consensus, Doubt, Member
from coffe_core.judging.costs import Measurement
from coffe_core.model.reviews import Reach
from coffe_core.model.tasks import Case
from coffe_core.model.values import Value
from stgen.search.generators import Candidate


class Rejection(StrEnum):
    """Why an input was not kept, where the consensus has no doubt about it."""

    GENERATOR_FAILED = "the generator failed"
    OUT_OF_ROOM = "making or checking it takes too much time or memory"
    REPEATED = "it repeats an earlier input"
    CONTRACT = "it breaks the contract"
    READING = "it breaks the statement, as we read it"
    UNREPEATABLE = "its output changes from run to run, or under the counter"
    TOO_DEEP = "most solutions recurse too deeply on it"


TOO_LARGE = (Doubt.TOO_COSTLY, Rejection.TOO_DEEP, Rejection.OUT_OF_ROOM)
"""A smaller input of the same kind may do."""


@dataclass(frozen=True, eq=False)
class Trial:
    candidate: Candidate
    size: int
    input: Value | None = None
    reach: tuple[Reach, ...] = ()
    warning: str = ""
    """The objection of a validator that its generator outranks."""
    consensus: Consensus = field(default_factory=lambda: Consensus(None))
    cells: Mapping[Member, Measurement] = field(default_factory=dict)
    """Of the solutions that were counted."""
    rejection: Rejection | Doubt | None = None
    detail: str = ""

    @property
    def is_valid(self) -> bool:
        return self.rejection is None

    @property
    def is_disputed(self) -> bool:
        """A ground truth, or half of all solutions, dissent. It is likelier that we misread the statement."""
        return bool(self.consensus.blamed) or len(self.consensus.dissenting) >= max(2, len(self.consensus.agreeing))

    @property
    def case(self) -> Case:
        assert self.input is not None
        return Case(input=self.input, output=self.consensus.output)

    def finished(self, member: Member) -> bool:
        cell = self.cells.get(member)
        return self.is_valid and cell is not None and cell.is_sound and not cell.capped

    def rejected(self, rejection: Rejection | Doubt, detail: str = "") -> Self:
        return replace(self, rejection=rejection, detail=detail)
