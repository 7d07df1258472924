"""Why an input was not kept, where the consensus has no doubt about it."""

from enum import StrEnum


class Rejection(StrEnum):
    GENERATOR_FAILED = "the generator failed"
    REPEATED = "it repeats an earlier input"
    CONTRACT = "it breaks the contract"
    UNREPEATABLE = "its output changes from run to run"
