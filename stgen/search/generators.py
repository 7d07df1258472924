"""Where inputs come from: a program, a specification, or a test that the task has already."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from coffe_core.errors import TaskError
from coffe_core.inputs.programs import Choice, Parameters, Range, generator_space
from coffe_core.judging.drawing import declared_constants
from coffe_core.model.tasks import Kind, Recipe, StressCase
from coffe_core.runner import Runner

Setting = tuple[tuple[str, Choice], ...]
"""The parameters that differ from their defaults, by name."""
INFERRED, USER, IMPORTED = "inferred", "user", "imported"

_SIZE_WITHOUT_LIMITS = 1_000_000


@dataclass(frozen=True, eq=False)
class Generator:
    name: str
    origin: str
    """`inferred`, `user`, `imported` or `llm:MODEL`."""
    source: str = ""
    """A specification, or Python that defines `generate(rng, size, **parameters)`."""
    is_specification: bool = False
    parameters: Parameters = field(default_factory=dict)
    defaults: dict[str, Choice] = field(default_factory=dict)
    max_size: int = 1
    has_limits: bool = False
    """Whether its author says that its inputs at `max_size` are at the statement's limits."""
    existing: StressCase | None = None
    """A test of the task, which has no size and no parameters."""

    @property
    def is_a_persons(self) -> bool:
        """Whether it is a program that a person wrote."""
        return self.origin == USER and not (self.is_specification or self.existing)

    def setting(self, parameters: Mapping[str, Choice]) -> Setting:
        usual = {name: each[0] for name, each in self.parameters.items() if isinstance(each, tuple)} | self.defaults
        return tuple(sorted((name, value) for name, value in parameters.items() if value != usual.get(name)))


@dataclass(frozen=True)
class Candidate:
    """A test that could be made, at a size that is still open."""

    generator: Generator
    setting: Setting = ()
    seed: int = 0

    @property
    def parameters(self) -> dict[str, Choice]:
        return self.generator.defaults | dict(self.setting)

    def recipe(self, size: int) -> Recipe:
        generator = self.generator
        return Recipe(
            kind="specification" if generator.is_specification else "generator",
            source=generator.source,
            size=size,
            parameters=self.parameters,
            seed=self.seed,
            origin=generator.origin,
        )


def from_specification(text: str, kind: Kind, origin: str) -> Generator:
    space, name = generator_space(text, kind), INFERRED if origin == INFERRED else "specification"
    return Generator(name, origin, text, True, space.parameters, {}, space.max_size, space.has_limits)


def from_source(runner: Runner, source: str, origin: str, name: str) -> Generator:
    """It is run in the sandbox to read its constants. Raises TaskError if it fails, or they are malformed."""
    own_name, size, declared = declared_constants(runner, source)
    if size is not None and not (type(size) in (int, float) and 1 <= size < 1e30):
        raise TaskError(f"its MAX_SIZE is {size!r:.40}, and must be a number from 1 up, or None")
    if declared is not None and not isinstance(declared, dict):
        raise TaskError("its PARAMETERS must be a dictionary")
    parameters = {str(key): _space(str(key), each) for key, each in (declared or {}).items()}
    defaults = {key: each.high if isinstance(each, Range) else each[0] for key, each in parameters.items()}
    max_size = int(size or _SIZE_WITHOUT_LIMITS)
    return Generator(str(own_name or name)[:80], origin, source, False, parameters, defaults, max_size, bool(size))


def from_test(number: int, test: StressCase) -> Generator:
    """One that a person wrote out need not compete. One from a person's generator does, as that generator will."""
    is_written_out = test.recipe is None or test.recipe.origin == ""
    return Generator(f"existing test {number}", USER if is_written_out else IMPORTED, existing=test)


def _space(name: str, declared: Any) -> tuple[Choice, ...] | Range:
    match declared:
        case {"low": int(low), "high": int(high)} if low <= high:
            return Range(low, high)
        case {"low": int() | float() as least, "high": int() | float() as most} if 0 <= most - least < math.inf:
            return Range(float(least), float(most))
        case list() if choices := tuple(choice for choice in declared if isinstance(choice, Choice)):
            return choices
    raise TaskError(f'its parameter {name} must be a list of numbers or strings, or {{"low": ..., "high": ...}}')
