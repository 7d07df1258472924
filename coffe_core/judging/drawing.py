"""Making inputs with a recipe, a generator or a specification. All of it happens in the sandbox."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import OUT_OF_ROOM, Conditions, Limits, Outcome
from coffe_core.inputs.programs import InputProgram, sent_as_generator
from coffe_core.inputs.rendering import formula
from coffe_core.judging.harnesses import harness_calls, harness_job
from coffe_core.judging.jury import OutOfRoom, jury_objections
from coffe_core.model.reviews import Reach
from coffe_core.model.tasks import Kind, Recipe, StressCase, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner

_HARNESS = "coffe_core.judging.harnesses.drawing"
_COFFE_SEED = 1024
_DRAWING_LIMITS = Limits(cpu_seconds=20)
_LONGEST_NEAR_MISS = 1 << 24


@dataclass(frozen=True)
class Built:
    input: Value
    objections: tuple[str | None, ...] = ()
    """One for each validator."""
    reach: tuple[Reach, ...] = ()


@dataclass(frozen=True)
class Draw:
    """Calls of one function of a generator: see `harnesses.drawing.draw`."""

    function: str
    times: int = 1
    arguments: Sequence[Any] = ()
    keywords: dict[str, Any] = field(default_factory=dict)


def build(
    runner: Runner,
    kind: Kind,
    source: Recipe | Value,
    validators: Sequence[InputProgram] = (),
    measured_by: InputProgram | None = None,
    cache: bool = True,
    limits: Limits = Limits(),
) -> Built:
    """Run a recipe, which holds its own source, and ask the validators about its input: all but a jury's in one job.

    `measured_by` is the specification whose limits the input is held against. Raises TaskError if a step fails.
    """
    is_stdin = kind is Kind.STDIN
    calls = [_building(kind, source), *(["check", each.sent(kind), is_stdin] for each in validators if not each.jury)]
    calls += [["measure", measured_by.sent(kind), is_stdin]] if measured_by else []
    is_seeded = isinstance(source, Recipe) and source.kind in ("generator", "specification")
    conditions = Conditions(random_seed=source.seed if isinstance(source, Recipe) and is_seeded else _COFFE_SEED)
    outcome = runner.run(replace(harness_calls(_HARNESS, "step", calls, limits), conditions=conditions), cache)
    if not outcome.outputs:
        raise _failure(outcome)
    given = source if isinstance(source, Value) else _as_input(kind, outcome.outputs[0])
    if not outcome.ok:
        raise _failure(outcome, "a validator failed on it: ")
    verdicts = [each.get() for each in outcome.outputs[1:]]
    reach = tuple(_reach(*measure) for measure in verdicts.pop()) if measured_by else ()
    said = [jury_objections(runner, each.jury, [given])[0] if each.jury else verdicts.pop(0) for each in validators]
    return Built(given, tuple(None if each is None else str(each) for each in said), reach)


def own_recipe(task: Task, recipe: Recipe) -> Recipe:
    """With the source that the task holds for it."""
    own = (task.specification or "") if recipe.kind == "specification" else ""
    return recipe.replace(source=task.generators.get(recipe.generator, recipe.source or own))


def input_of(runner: Runner, task: Task, test: StressCase) -> Value:
    if test.input is not None:
        return test.input
    assert test.recipe is not None
    try:
        return build(runner, task.kind, own_recipe(task, test.recipe)).input
    except TaskError as error:
        raise type(error)(f"it cannot be built: {error}") from error


def draw(
    runner: Runner, kind: Kind, generator: InputProgram, seed: int, draws: Sequence[Draw], longest: int
) -> list[Value]:
    """Distinct inputs of up to `longest` characters. Raises TaskError if the generator as a whole fails."""
    requests = [[each.function, list(each.arguments), each.keywords, each.times] for each in draws]
    arguments = sent_as_generator(generator, kind), seed, requests, longest
    outcome = runner.run(harness_job(_HARNESS, "draw", *arguments, limits=_DRAWING_LIMITS))
    if not outcome.ok:
        raise _failure(outcome, "a generator failed: ")
    inputs = map(Value.of, outcome.outputs[0].get())
    return [given for given in inputs if given.is_plain and (given.is_text if kind is Kind.STDIN else given.is_list)]


def near_misses(runner: Runner, kind: Kind, specification: InputProgram) -> list[Value]:
    """Inputs that each break one rule of the specification. A validator for the same task should reject most."""
    try:
        return draw(runner, kind, specification, 0, [Draw("nearly_valid")], _LONGEST_NEAR_MISS)
    except TaskError:
        return []


def declared_constants(runner: Runner, source: str) -> list[Any]:
    """A generator's `NAME`, `MAX_SIZE` and `PARAMETERS`, each None if it has none. Raises TaskError if it fails."""
    outcome = runner.run(harness_job(_HARNESS, "constants", {"source": source}))
    if not outcome.ok:
        raise _failure(outcome)
    can_generate, *constants = outcome.outputs[0].get()
    if not can_generate:
        raise TaskError("it does not define `generate(rng, size, ...)` at its top level")
    return list(constants)


def _building(kind: Kind, source: Recipe | Value) -> list[Any]:
    if isinstance(source, Value):
        return ["take", source]
    generator = sent_as_generator(InputProgram(source.source, source.kind == "specification"), kind)
    return ["build", generator, source.kind, source.seed, source.size, source.parameters]


def _failure(outcome: Outcome, place: str = "") -> TaskError:
    kind = OutOfRoom if outcome.cause in OUT_OF_ROOM else TaskError
    return kind(f"{place}{outcome.verdict}: {outcome.error}")


def _as_input(kind: Kind, made: Value) -> Value:
    if not made.is_plain:
        raise TaskError("the input holds an object that is not plain data")
    if kind is Kind.STDIN and made.is_list and len(listed := made.get()) == 1:
        made = Value.of(listed[0])
    if not (made.is_text if kind is Kind.STDIN else made.is_list):
        wanted = "one string" if kind is Kind.STDIN else "a list of arguments"
        raise TaskError(f"the input must be {wanted}, not {made.preview(60)}")
    return made


def _reach(limited: Any, value: int, limit: int, bounds: str) -> Reach:
    name = limited if isinstance(limited, str) else f"total({formula(limited[0])})"
    return Reach.model_validate({"name": name, "value": value, "limit": limit, "bounds": bounds})
