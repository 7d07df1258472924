"""What a dataset says about itself. These records are also the stored form: see `docs/reference/formats.md`."""

from datetime import date
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import Field

from coffe_core.storage.records import Record

# No address, path or option can hide in one of these.
Pin = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]*==[\w.!+]+( ?;[\w .<>=!~'\"()]+)?$")]


class Source(Record):
    """Where tasks came from."""

    format: str
    origin: str = ""
    revision: str = ""
    sha256: dict[str, str] = {}


class DataFiles(Record):
    """A folder of data that a package finds through an environment variable."""

    package: str
    """The package that needs it. If the data cannot be had, that package is left out, and so counts as missing."""
    variable: str = Field(pattern=r"^[A-Z][A-Z0-9_]*$")
    """Set to the folder in the sandbox. If it is set on the host, the parts are taken from there."""
    parts: dict[str, str]
    """For each path within the folder, the address of an archive that holds it."""
    local: str = ""
    """An archive with all parts, relative to `$COFFE_DATA`."""


class Environment(Record):
    """What the tasks of a dataset import, beyond the standard library."""

    packages: tuple[Pin, ...] = ()
    """`name==version`, with an environment marker if need be. Nothing else is installed, so list dependencies too."""
    data: tuple[DataFiles, ...] = ()


class PatchNote(Record):
    """What a patch says about itself. A dataset keeps this for each patch that it has had."""

    id: str = Field(min_length=1)
    version: int = Field(ge=1)
    """The version of the series that first had it."""
    task: str
    kind: str = Field(min_length=1)
    """The kind of defect, as an audit names it."""
    reason: str
    credit: str
    touches: Literal["reference", "tests", "metadata"]
    """The most that it changes. `tests` is all that decides a verdict, such as checkers and limits."""
    weakens_test: bool = False
    changes_prompt: bool = False
    sha256: str = ""
    """Of its changes, once it has been applied."""


class Remark(Record):
    """Something that users of a dataset should know about one task."""

    task: str
    kind: str
    reason: str


class Runtime(StrEnum):
    """All that a count depends on: the interpreter, the C library, the counter and their compiler."""

    SYSTEM = "system"
    PINNED = "pinned"


class DatasetInfo(Record):
    name: str
    version: str | None = None
    """Set only in a release."""
    licence: str = ""
    credit: str = ""
    sources: tuple[Source, ...] = ()
    environment: Environment | None = None
    runtime: Runtime | None = None
    """The one that it was made under, which later commands use too. None for a raw dataset."""
    patches: tuple[PatchNote, ...] = ()
    """Those applied, in order. `patching.unapplied_patches` says what else we ship."""
    quirks: tuple[Remark, ...] = ()
    """Known defects that stay. An audit lists them and does not fail on them."""
    left_out: tuple[Remark, ...] = ()
    """What a release left out: each is a `task`, a `ground_truth`, a `stress_test` or a `generated_test`."""
    verified: bool | None = None
    """In a release: whether every task had a ground truth, which passed."""
    start_date: date | None = None
    end_date: date | None = None
    """The window that a release cut, both days included."""

    def unreleased(self) -> Self:
        """For what is made from a release, and is not that release."""
        return self.replace(version=None, verified=None)
