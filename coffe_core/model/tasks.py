"""Tasks, and what a dataset says about itself. These records are also the stored form: see `docs/formats.md`."""

import hashlib
from datetime import date
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from coffe_core.model.values import Value
from coffe_core.storage.records import Record

# No address, path or option can hide in one of these.
Pin = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]*==[\w.!+]+( ?;[\w .<>=!~'\"()]+)?$")]

GENERATED = "generated"
"""The group of the tests that `stgen harden` adds."""


class Kind(StrEnum):
    FUNCTION = "function"
    STDIN = "stdin"
    CLASS = "class"


class Solution(Record):
    code: str
    entry_point: str | None = None
    """The name to call, where it differs from the task's."""
    label: str = ""
    origin: str = ""
    """Where it came from, if not from the dataset's source: `llm:MODEL`, or how a prediction became a ground truth."""


class Guess(Record):
    """What a source's test leaves in doubt. The ground truths that can account for it settle the output."""

    outputs: tuple[Value, ...] = Field(min_length=1)
    """What the source's output may mean, the likeliest first."""
    input: Value | None = None
    """The source's own input, if we have corrected it. Its output may belong to this one."""


class Case(Record):
    """A test. The input is the list of arguments for a function task, and the text for a stdin task."""

    input: Value
    output: Value | None = None
    """None means: whatever the ground truths give."""
    group: str = ""
    """The source's name for a part of the tests, such as `base` and `plus`, or `public` and `private`."""
    guess: Guess | None = None


class Recipe(Record):
    """Untrusted code that builds a stress input."""

    kind: Literal["generator", "expression", "script", "specification"]
    """`generate(rng, size, **parameters)`; COFFE's argument list expression; its `generate_input()`; the task's own."""
    source: str = ""
    generator: str = ""
    """In place of `source`: a key of the task's `generators`."""
    size: int = 0
    parameters: dict[str, bool | int | float | str] = {}
    seed: int = 0
    origin: str = ""
    """Who wrote it: `inferred`, `llm:MODEL`, `user` or `imported`."""


class StressCase(Record):
    """A stress test. Sources such as COFFE give only the recipe; `judging.stress.build_suite` supplies the rest."""

    input: Value | None = None
    output: Value | None = None
    recipe: Recipe | None = None

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if self.input is None and self.recipe is None:
            raise ValueError("a stress test needs an input or a recipe")
        return self


class Comparison(Record):
    """How an output is held against the expected one."""

    tolerance: float = Field(default=1e-6, ge=0, allow_inf_nan=False)
    """For floats, absolute or relative. Integers get none."""
    any_case: bool = False
    """Whether YES and NO may be printed in any letter case."""
    checker: str | None = None
    """Source that defines `check(input, expected, actual) -> bool`. It decides when the outputs differ."""


class Shape(StrEnum):
    """What a function takes or gives for a value that tests hold as plain data, in LeetCode's spelling."""

    PLAIN = "plain"
    TREE = "tree"
    """A `TreeNode`, for its values level by level with None for a missing child."""
    LINKED_LIST = "linked_list"
    TREES = "trees"
    LINKED_LISTS = "linked_lists"
    NODE = "node"
    """The node of the first tree among the arguments that has this value."""


class Calling(Record):
    """How a test's input becomes a call, and the call an output. Neither step is part of a cost."""

    arguments: tuple[Shape, ...] = ()
    """Those beyond the last are plain."""
    result: Shape = Shape.PLAIN
    in_place: int | None = Field(default=None, ge=0)
    """The argument that is the output, as the call has left it."""


class UnitTests(Record):
    """The tests of a class task. They run in the solution's module: see `coffe_core.judging.classes`."""

    code: str
    classes: tuple[str, ...]
    """The `unittest.TestCase` classes to run, in order, spelled as the source spells them."""


class Reference(Record):
    """The cheapest ground truth as a release measured it."""

    solution: int
    costs: tuple[int, ...]
    """One per stress test."""
    fingerprint: dict[str, str]


class Quality(StrEnum):
    """What a task's stress tests are good for."""

    SEPARATES = "separates"
    WEAK = "weak"
    FLAT = "flat"
    NO_TESTS = "no_tests"


class Review(Record):
    """What stgen found of a task's stress tests, and how it made them."""

    quality: Quality
    reason: str
    spread: float | None = None
    reach: float | None = None
    """The largest test's share of the statement's limits, where it has any."""
    slow_exposed: int = 0
    """How many of the task's `slow_solutions`."""
    toolkit: str
    effort: str
    seed: int
    model: str | None = None


class Task(Record):
    id: str
    kind: Kind
    prompt: str
    entry_point: str | None = None
    """`name` for a function or a class; `Class.name` for a method of a new instance."""
    preamble: str = ""
    """Imports that the source grants every solution. They run first, in the solution's module, uncounted."""
    grader: Literal["apps"] | None = None
    """Whose further allowances a solution gets: see `model.conventions`."""
    calling: Calling | None = None
    solutions: tuple[Solution, ...] = ()
    """Ground truths, the source's best first."""
    slow_solutions: tuple[Solution, ...] = ()
    """Right, and known to be slow. The stress tests should expose them."""
    wrong_solutions: tuple[Solution, ...] = ()
    """Known to be wrong. The correctness tests should expose them."""
    tests: tuple[Case, ...] = ()
    unit_tests: UnitTests | None = None
    """What a class task has in place of `tests`."""
    stress_tests: tuple[StressCase, ...] = ()
    generators: dict[str, str] = {}
    """The sources that the stress tests' recipes name."""
    cap: int | None = Field(default=None, gt=0)
    """The least cap, in instructions, under which its stress tests can be scored."""
    review: Review | None = None
    specification: str | None = None
    """What a valid input is, in the language of `docs/specification.md`."""
    specification_origin: str = ""
    """`inferred`, `user` or `llm:MODEL`."""
    comparison: Comparison = Comparison()
    contract: str | None = None
    """Source that defines `contract(*arguments)`, or `contract(text)`, which raises on an invalid input."""
    contract_origin: str = ""
    """`llm:MODEL`, or nothing for the dataset's own."""
    time_limit: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """CPU seconds for each correctness test or test class, where the source states it."""
    reference: Reference | None = None
    metadata: dict[str, Any] = {}
    """JSON data. `date` (ISO 8601) and `difficulty` are used for selection and breakdowns."""

    @property
    def own_specification(self) -> str | None:
        """A person's. One that is inferred or a model's may leave out a promise, so no input is drawn from that."""
        return None if self.specification_origin.startswith(("inferred", "llm:")) else self.specification

    @property
    def model_specification(self) -> str | None:
        return self.specification if self.specification_origin.startswith("llm:") else None

    @model_validator(mode="after")
    def _can_be_called(self) -> Self:
        if self.kind is not Kind.STDIN and not self.entry_point:
            raise ValueError(f"a {self.kind} task needs an entry_point")
        if (self.kind is Kind.CLASS) != (self.unit_tests is not None):
            raise ValueError("a class task needs unit_tests, and no other kind of task may have them")
        if self.calling and self.kind is not Kind.FUNCTION:
            raise ValueError("only a function task may have `calling`")
        return self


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


class DatasetInfo(Record):
    name: str
    version: str | None = None
    """Set only in a release."""
    licence: str = ""
    credit: str = ""
    sources: tuple[Source, ...] = ()
    environment: Environment | None = None
    patches: tuple[PatchNote, ...] = ()
    """Those applied, in order. `patching.unapplied_patches` says what else we ship."""
    quirks: tuple[Remark, ...] = ()
    """Known defects that stay. An audit lists them and does not fail on them."""
    left_out: tuple[Remark, ...] = ()
    """What a release left out: each is a `task`, a `ground_truth` or a `stress_test`."""
    verified: bool | None = None
    """In a release: whether every task had a ground truth, which passed."""
    start_date: date | None = None
    end_date: date | None = None
    """The window that a release cut, both days included."""

    def unreleased(self) -> Self:
        """For what is made from a release, and is not that release."""
        return self.replace(version=None, verified=None)


def id_from_prompt(prompt: str) -> str:
    """A stable id for a task whose source gives it none."""
    return "prompt-" + hashlib.sha256(normal_prompt(prompt).encode()).hexdigest()[:12]


def normal_prompt(prompt: str) -> str:
    """Prompts are the same when only their line ends and outer white space differ."""
    return prompt.replace("\r\n", "\n").replace("\r", "\n").strip()
