"""Generators, and the interface of those who propose them."""

from dataclasses import dataclass, field

from coffe_core.model.tasks import Recipe, StressCase, Task

Choice = bool | int | float | str
Choices = dict[str, tuple[Choice, ...]]
Setting = tuple[tuple[str, Choice], ...]
"""A choice for each parameter."""


@dataclass(frozen=True, eq=False)
class Generator:
    name: str
    origin: str
    """`inferred`, `imported` or `llm:MODEL`."""
    source: str
    """Defines `generate(rng, size, **parameters)`."""
    parameters: Choices = field(default_factory=dict)
    """The first choice of each is the default."""
    max_size: int = 1
    reaches_bounds: bool = True
    """Whether its largest inputs are the task's largest. If not, cheap inputs do not show that the task is flat."""
    fixed: StressCase | None = None
    """An imported test, which has no size and no parameters."""

    @property
    def defaults(self) -> Setting:
        return tuple((name, choices[0]) for name, choices in self.parameters.items())

    def recipe(self, setting: Setting, size: int, seed: int) -> Recipe | None:
        if self.fixed is not None:
            return self.fixed.recipe
        return Recipe(
            kind="generator", source=self.source, size=size, parameters=dict(setting), seed=seed, origin=self.origin
        )


def imported(task: Task) -> list[Generator]:
    """The stress tests that the task has already. They must earn their place like any other."""
    return [
        Generator(f"existing test {number}", "imported", "", reaches_bounds=False, fixed=test)
        for number, test in enumerate(task.stress_tests, start=1)
    ]
