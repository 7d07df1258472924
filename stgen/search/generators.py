"""Where inputs come from: a program, a specification, or a test that the task has already."""

import ast
import operator
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from coffe_core.inputs.programs import Choice, Range, generator_program
from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import Kind, Recipe, StressCase, Task

Parameters = dict[str, tuple[Choice, ...] | Range]
Setting = tuple[tuple[str, Choice], ...]
"""The parameters that differ from their defaults, by name."""
INFERRED, USER, IMPORTED = "inferred", "user", "imported"

_SIZE_WITHOUT_LIMITS = 1_000_000
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
}


@dataclass(frozen=True, eq=False)
class Generator:
    name: str
    origin: str
    """`inferred`, `user`, `imported` or `llm:MODEL`."""
    source: str = ""
    """Defines `generate(rng, size, **parameters)`, and may define `edit(rng, given, constants)`."""
    parameters: Parameters = field(default_factory=dict)
    defaults: dict[str, Choice] = field(default_factory=dict)
    max_size: int = 1
    has_limits: bool = False
    """Whether its inputs at `max_size` are at the statement's limits."""
    specification: str | None = None
    """The text that `source` was made from."""
    fixed: StressCase | None = None
    """An input that exists already, and so has no size and no parameters."""

    def recipe(self, setting: Setting, size: int, seed: int) -> Recipe:
        parameters = self.defaults | dict(setting)
        return Recipe(
            kind="generator", source=self.source, size=size, parameters=parameters, seed=seed, origin=self.origin
        )

    def stored_recipe(self, setting: Setting, size: int, seed: int) -> Recipe:
        """A specification is stored in place of the long program that is made from it."""
        recipe = self.recipe(setting, size, seed)
        return recipe.replace(kind="specification", source=self.specification) if self.specification else recipe

    def setting(self, parameters: Mapping[str, Choice]) -> Setting:
        usual = {name: each[0] for name, each in self.parameters.items() if isinstance(each, tuple)} | self.defaults
        return tuple(sorted((name, value) for name, value in parameters.items() if value != usual.get(name)))


def from_specification(text: str, kind: Kind, origin: str) -> Generator:
    program = generator_program(text, kind)
    name = INFERRED if origin == INFERRED else "specification"
    return Generator(name, origin, program.source, program.parameters, {}, program.max_size, program.has_limits, text)


def from_source(source: str, origin: str, name: str) -> Generator | None:
    """None unless it defines `generate`. Its constants are parsed here: it runs only in the sandbox."""
    tree = parse_quietly(source)
    if tree is None or not defines(tree, "generate"):
        return None
    constants = _constants(tree)
    size, parameters = constants.get("MAX_SIZE"), _parameters(constants.get("PARAMETERS"))
    limit = int(size) if isinstance(size, int | float) and 1 <= size < 1e30 else None
    defaults = {name: each.high if isinstance(each, Range) else each[0] for name, each in parameters.items()}
    name = str(constants.get("NAME") or name)[:80]
    return Generator(name, origin, source, parameters, defaults, limit or _SIZE_WITHOUT_LIMITS, limit is not None)


def imported(task: Task) -> list[Generator]:
    """The task's stress tests, and the programs that made them. They must earn their places like any other."""
    origins = {test.recipe.generator: test.recipe.origin for test in task.stress_tests if test.recipe}
    programs = (from_source(source, origins.get(name, USER), name) for name, source in task.generators.items())
    tests = enumerate(task.stress_tests, start=1)
    return [*filter(None, programs), *(Generator(f"existing test {at}", IMPORTED, fixed=test) for at, test in tests)]


def defines(tree: ast.Module, function: str) -> bool:
    return any(isinstance(node, ast.FunctionDef) and node.name == function for node in tree.body)


def _constants(tree: ast.Module) -> dict[str, Any]:
    constants = {}
    for node in tree.body:
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            with suppress(ValueError, TypeError, ArithmeticError):
                constants[node.targets[0].id] = _constant(node.value)
    return constants


def _constant(node: ast.expr) -> Any:
    """A literal, or a number written as `2 * 10**5 - 1`, as people and models do."""
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        left, right, apply = _constant(node.left), _constant(node.right), _OPERATORS[type(node.op)]
        # In floats first, which overflow at once where integers would fill the memory.
        apply(float(left), float(right))
        return apply(left + 0, right + 0)
    if isinstance(node, ast.List | ast.Tuple):
        return [_constant(item) for item in node.elts]
    if isinstance(node, ast.Dict):
        return {ast.literal_eval(key): _constant(item) for key, item in zip(node.keys, node.values, strict=True) if key}
    return ast.literal_eval(node)


def _parameters(declared: Any) -> Parameters:
    found: Parameters = {}
    for name, each in declared.items() if isinstance(declared, dict) else ():
        match each:
            case {"low": int(low), "high": int(high)} if low <= high:
                found[str(name)] = Range(low, high)
            case {"low": int() | float() as least, "high": int() | float() as most} if least <= most:
                found[str(name)] = Range(float(least), float(most))
            case list() if choices := tuple(choice for choice in each if isinstance(choice, Choice)):
                found[str(name)] = choices
    return found
