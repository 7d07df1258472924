"""A task and its parts. These records are also the stored form: see `docs/reference/formats.md`."""

import hashlib
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from coffe_core.model.languages import Language
from coffe_core.model.reviews import Review
from coffe_core.model.values import Value
from coffe_core.storage.records import Record

Tolerance = Annotated[float, Field(ge=0, allow_inf_nan=False)]

GENERATED = "generated"
"""The group of the tests that `stgen harden` adds."""


class Kind(StrEnum):
    FUNCTION = "function"
    STDIN = "stdin"
    CLASS = "class"


class Validity(StrEnum):
    """How we know that a test's input is one that the statement allows. `judging.validity` decides it."""

    VALIDATED = "validated"
    """A validator by a person, the dataset or a model accepts it, and the ground truths agree."""
    CORROBORATED = "corroborated"
    """Inference read every constraint, and at least two independently written right solutions agree."""
    UNCHECKED = "unchecked"


def _within_its_folder(name: str) -> str:
    if not name.isprintable() or {"", ".", ".."} & set(name.split("/")):
        raise ValueError(f"{name!r} is not a path within the folder")
    return name


RelativePath = Annotated[str, AfterValidator(_within_its_folder)]


class SourceFile(Record):
    """A further file of a program, such as a header."""

    name: RelativePath
    text: str


class Solution(Record):
    code: str
    entry_point: str | None = None
    """The name to call, where it differs from the task's."""
    label: str = ""
    origin: str = ""
    """Where it came from, if not from the dataset's source: `llm:MODEL`, or how a prediction became a ground truth."""
    language: Language = Language.PYTHON
    files: tuple[SourceFile, ...] = ()

    @property
    def all_code(self) -> str:
        """What tells it from another solution. Two may have the same main file."""
        return "\n".join([self.code, *(file.text for file in self.files)])


class JuryProgram(Record):
    """An input validator or a checker that is called as Kattis calls one: see `judging.jury`."""

    name: str
    code: str
    language: Language | Literal["checktestdata"] | None
    """None for one that we cannot run."""
    files: tuple[SourceFile, ...] = ()
    arguments: tuple[str, ...] = ()


class JuryLimits(Record):
    """Those of a problem package: see `judging.time_limits`."""

    seconds: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    multiplier: float = Field(gt=0, allow_inf_nan=False)
    """Of the time of the slowest accepted program, where no seconds are stated."""
    memory: int | None = Field(default=None, gt=0, le=1 << 20)
    """In MiB."""


class PackageFile(Record):
    path: RelativePath
    content: Value
    """Text, or else bytes."""
    is_executable: bool = False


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
    validity: Validity = Validity.UNCHECKED
    """It matters only in the group `generated`. The source's own tests are taken as they are."""
    origin: str = ""
    """Whose specification or generator made a generated test: `inferred`, `llm:MODEL` or `user`."""
    name: RelativePath | Literal[""] = ""
    """Its file in a problem's folder, without `.in`."""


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
    validity: Validity = Validity.UNCHECKED

    @property
    def is_a_persons(self) -> bool:
        """Whether a person wrote it, or wrote its generator."""
        return self.recipe is None or self.recipe.origin in ("", "user")

    @property
    def description(self) -> str:
        """What made it."""
        recipe = self.recipe
        if recipe is None:
            return f"written out: {self.input.preview(60)}" if self.input else ""
        if recipe.kind in ("expression", "script"):
            code = " ".join(recipe.source.split())
            return f"made by {code if len(code) <= 160 else code[:159] + '…'}"
        settings = "".join(f", {name}={value}" for name, value in recipe.parameters.items())
        name = recipe.generator if recipe.kind == "generator" else ""
        return f"{name or 'drawn from the input specification'}, size {recipe.size:,}{settings}"

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if self.input is None and self.recipe is None:
            raise ValueError("a stress test needs an input or a recipe")
        return self


class Comparison(Record):
    """How an output is held against the expected one."""

    tolerance: Tolerance = 1e-6
    """For real numbers, as an absolute or a relative error. The next three each take its place."""
    absolute_tolerance: Tolerance | None = None
    relative_tolerance: Tolerance | None = None
    """With both, an answer within either is right."""
    only_rounding: bool = False
    """Whether a printed number may differ only by the rounding of its last digit, and by a float's own error."""
    reals: bool | None = None
    """Whether a program's answers are real numbers, so that 1.9999999 is right for 2. None: the tests decide."""
    any_case: bool = False
    """Whether YES and NO may be printed in any letter case."""
    ignore_case: bool = False
    """Whether every word may be."""
    keep_spaces: bool = False
    """Whether the output is a picture, in which all but the spaces at the end of a line must be right."""
    provisional: bool = False
    """Whether this is our strict reading of the statement, which the ground truths have yet to confirm."""
    interactive: bool = False
    """Whether the program talks with a judge. Stored inputs and outputs cannot judge it then."""
    checker: str | None = None
    """Source that defines `check(input, expected, actual) -> bool`. It decides when the outputs differ."""
    jury_checker: JuryProgram | None = None
    """It decides on every output, since the expected one need not be a right answer itself."""
    as_kattis: bool = False
    """Whether numbers are text unless a tolerance is given, which then holds for integers too."""
    exact_spaces: bool = False
    """With `as_kattis`: whether all white space must be as expected."""

    @property
    def has_checker(self) -> bool:
        return self.checker is not None or self.jury_checker is not None

    @property
    def allowed_errors(self) -> tuple[float, float]:
        """The absolute and the relative one."""
        if self.absolute_tolerance is None and self.relative_tolerance is None:
            return (0, 0) if self.as_kattis else (self.tolerance, self.tolerance)
        return self.absolute_tolerance or 0, self.relative_tolerance or 0

    def heeds(self, name: str) -> bool:
        """Whether the field of this name takes part in judging."""
        if self.jury_checker:
            return name == "interactive"
        return not (self.as_kattis and name in ("any_case", "only_rounding", "reals", "keep_spaces"))

    def with_tolerance(self, tolerance: float) -> Self:
        """Absolute or relative, in place of whatever it said of numbers before."""
        stated = tolerance if self.as_kattis else None  # Kattis's rules have no usual tolerance to fall back on.
        return self.replace(
            tolerance=tolerance, absolute_tolerance=stated, relative_tolerance=stated, only_rounding=False
        )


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
    pool: tuple[int, ...] = ()
    """What the suite costs each right ground truth, if the release was asked to count them all."""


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
    unchecked_solutions: int = Field(default=0, ge=0)
    """How many of those, at the end, a release did not examine. None of them can be its reference."""
    slow_solutions: tuple[Solution, ...] = ()
    """Right, and known to be slow. The stress tests should expose them."""
    wrong_solutions: tuple[Solution, ...] = ()
    """Known to be wrong. The correctness tests should expose them."""
    tests: tuple[Case, ...] = ()
    unit_tests: UnitTests | None = None
    """What a class task has in place of `tests`."""
    stress_tests: tuple[StressCase, ...] = ()
    spare_stress_tests: tuple[StressCase, ...] = ()
    """Earlier ones that a search has found better tests than. They are not scored, and the next search tries them."""
    generators: dict[str, str] = {}
    """The sources that the stress tests' recipes name."""
    cap: int | None = Field(default=None, gt=0)
    """The least cap, in instructions, under which its stress tests can be scored."""
    review: Review | None = None
    specification: str | None = None
    """What a valid input is, in the language of `docs/reference/specification.md`."""
    specification_origin: str = ""
    """`inferred`, `user` or `llm:MODEL`."""
    comparison: Comparison = Comparison()
    contract: str | None = None
    """Source that defines `contract(*arguments)`, or `contract(text)`, which raises on an invalid input."""
    contract_origin: str = ""
    """`llm:MODEL`, or nothing for the dataset's own."""
    input_validators: tuple[JuryProgram, ...] = ()
    """An input is valid if all of them accept it."""
    jury_limits: JuryLimits | None = None
    package: tuple[PackageFile, ...] = ()
    """Every file of the problem package that it was read from, so that an export loses none."""
    time_limit: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """CPU seconds for each correctness test or test class, where the source states it."""
    reference: Reference | None = None
    metadata: dict[str, Any] = {}
    """JSON data. `date` (ISO 8601) and `difficulty` are used for selection and breakdowns."""

    @property
    def checked_solutions(self) -> tuple[Solution, ...]:
        return self.solutions[: len(self.solutions) - self.unchecked_solutions]

    @property
    def title(self) -> str:
        """Empty if the source has none. LiveCodeBench spells the key in its own way."""
        return " ".join(str(self.metadata.get("title") or self.metadata.get("question_title") or "").split())[:200]

    @property
    def language(self) -> Language:
        """The one that its stress tests are sized for, and that a release counts its reference in."""
        known = [solution.language for solution in self.solutions]
        if self.reference and self.reference.solution < len(known):
            return known[self.reference.solution]
        if self.review and self.review.language in known:
            return self.review.language
        return next(iter(known), Language.PYTHON)

    @property
    def own_specification(self) -> str | None:
        """A person's."""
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
        solutions = (*self.solutions, *self.slow_solutions, *self.wrong_solutions)
        if self.kind is not Kind.STDIN and any(each.language is not Language.PYTHON for each in solutions):
            raise ValueError("only a stdin task may have solutions in another language than Python")
        if self.kind is not Kind.STDIN and (self.input_validators or self.comparison.jury_checker):
            raise ValueError("only a stdin task may have input_validators or a jury_checker")
        if self.calling and self.kind is not Kind.FUNCTION:
            raise ValueError("only a function task may have `calling`")
        return self


def id_from_prompt(prompt: str) -> str:
    """A stable id for a task whose source gives it none."""
    return "prompt-" + hashlib.sha256(normal_prompt(prompt).encode()).hexdigest()[:12]


def normal_prompt(prompt: str) -> str:
    """Prompts are the same when only their line ends and outer white space differ."""
    return prompt.replace("\r\n", "\n").replace("\r", "\n").strip()
