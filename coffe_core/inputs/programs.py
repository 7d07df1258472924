"""Programs about a task's inputs, as the host knows them: what a specification's generator takes, and how far it goes.

They are untrusted, and so run only in the sandbox. `judging.contracts` and `judging.drawing` run them.
"""

import copy
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from coffe_core.errors import TaskError
from coffe_core.inputs.harnesses.arguments import SOUGHT, constant_highs, grows, twins
from coffe_core.inputs.harnesses.expressions import Invalid
from coffe_core.inputs.harnesses.shapes import NUMBER_SHAPES, SEQUENCE_SHAPES, TREE_SHAPES
from coffe_core.inputs.harnesses.sizes import Planner, add_implied_bounds, size_names
from coffe_core.inputs.harnesses.tree import (
    Block,
    Container,
    Field,
    Number,
    OneOf,
    Row,
    Samples,
    Text,
    Type,
    Variants,
    items_of,
    leaf,
    levels,
    own_fields,
    repeats,
    types_in,
    walk,
)
from coffe_core.inputs.harnesses.writer import MIXES, usual_places
from coffe_core.inputs.specification import parse
from coffe_core.model.tasks import JuryProgram, Kind

Choice = bool | int | float | str

_MAX_SIZE = 10**6
_STEPS_OF_A_NUMBER = 1000
_OWN_PARAMETERS = {"rng", "size", "self", "shape", "values", "number", "magnitude", "variety", "tree", "cases", "mix"}
_OWN_PARAMETERS |= {"favour", "split", "overlap", "text", "letters"}


@dataclass(frozen=True)
class Range:
    """A numeric parameter. Both ends are included, and `high` is the default."""

    low: int | float
    high: int | float


Parameters = dict[str, tuple[Choice, ...] | Range]


@dataclass(frozen=True)
class InputProgram:
    """A validator or a generator: Python source, or a specification, which is both."""

    text: str
    is_specification: bool = False
    jury: tuple[JuryProgram, ...] = ()
    """In place of `text`: a problem package's validators, which all have to accept an input."""

    def sent(self, kind: Kind) -> dict[str, Any]:
        """As `judging.harnesses.guests.load` takes it. Raises TaskError if the specification is not valid."""
        return _sent_specification(self.text, kind) if self.is_specification else {"source": self.text}


@dataclass(frozen=True)
class GeneratorSpace:
    parameters: Parameters
    """The first choice is the default, and the others follow in the order of how often they pay."""
    max_size: int
    has_limits: bool
    """Whether an input of `max_size` is at the statement's limits."""


def specified(text: str) -> InputProgram:
    return InputProgram(text, is_specification=True)


@lru_cache(maxsize=64)
def generator_space(text: str, kind: Kind) -> GeneratorSpace:
    body = parse(text, kind).body
    try:
        max_size, has_limits = _stdin_limits(body) if kind is Kind.STDIN else _argument_limits(own_fields(body))
    except Invalid as error:
        raise TaskError(f"the specification allows no input: {error}. See docs/reference/specification.md.") from None
    parameters = _stdin_parameters(body) if kind is Kind.STDIN else _argument_parameters(body, has_limits)
    return GeneratorSpace(parameters, max_size, has_limits)


def sent_as_generator(program: InputProgram, kind: Kind) -> dict[str, Any]:
    if not program.is_specification:
        return program.sent(kind)
    space = generator_space(program.text, kind)
    return {**program.sent(kind), "max_size": space.max_size, "has_limits": space.has_limits}


@lru_cache(maxsize=64)
def _sent_specification(text: str, kind: Kind) -> dict[str, Any]:
    return {"tree": ascii(parse(text, kind))}


def _is_stated(node: Type) -> bool:
    return node.span.high is not None and "guessed" not in node.flags


def _stdin_limits(body: Block) -> tuple[int, bool]:
    body = copy.deepcopy(body)
    add_implied_bounds(body)
    planner, places = Planner(body, {}), usual_places(body)
    lone = [entry.type for entry, _ in walk(body) if isinstance(entry.type, Number) and places[entry.name] != "shaped"]
    counts = [entry.type for entry, _ in walk(body) if entry.name in planner.names]
    lengths = [level for entry, _ in walk(body) for level in levels(entry.type)]
    has_limits = (
        all(map(_is_stated, [*counts, *lengths, *([] if counts else lone)]))
        and all(item.times.high is not None for item in repeats(body))
        and not any(isinstance(item, Samples) for item in items_of(body))
    )
    largest = max([2, *planner.sizes.values()])
    magnitude = max([0, *(min(constant_highs(node), default=0) for node in lone)])
    # The size is the largest count where the input is a few lists of that length, and else its number of items.
    size = largest if planner.volume <= 12 * largest else round(planner.volume)
    return max(size, min(magnitude, _STEPS_OF_A_NUMBER if counts or lengths else _MAX_SIZE)), has_limits


def _argument_limits(fields: list[Field]) -> tuple[int, bool]:
    sizes, has_limits = [2], True
    for entry in fields:
        node = entry.type
        if isinstance(node, Number) and not node.is_real and not node.span.names:
            sizes.append(min([_MAX_SIZE, *constant_highs(node)]))
            has_limits &= _is_stated(node)
        elif grows(node):
            highs = [min(constant_highs(level), default=1 if level.span.names else _MAX_SIZE) for level in levels(node)]
            sizes.append(min(_MAX_SIZE, math.prod(highs or [_MAX_SIZE])))
            has_limits &= all(map(_is_stated, levels(node) or [node]))
    nodes = [node for entry in fields for node in types_in(entry.type)]
    has_limits &= len(sizes) > 1 and not any("formatted" in node.flags for node in nodes)
    return max(sizes) if len(sizes) > 1 else _MAX_SIZE, has_limits


def _stdin_parameters(body: Block) -> Parameters:
    fields, counts, places = [entry for entry, _ in walk(body)], size_names(body), usual_places(body)
    free = [entry for entry in fields if entry.name not in counts]
    shaped = [entry for entry in free if places[entry.name] == "shaped" or isinstance(entry.type, Text | OneOf)]
    parameters: Parameters = {}
    if shaped:
        parameters |= {"shape": SEQUENCE_SHAPES, "values": ("wide", "length", "few"), "variety": Range(0.0, 1.0)}
    if any(isinstance(leaf(entry.type), Number) for entry in shaped):
        parameters["magnitude"] = Range(0.0, 1.0)
    if any(rule.nodes for item in repeats(body) for rule in item.rules):
        parameters["tree"] = TREE_SHAPES
    for item in items_of(body):
        if isinstance(item, Variants):
            parameters["mix"] = MIXES
        elif isinstance(item, Samples):
            parameters["favour"] = ("any", "longest", "long")
    lengths = [entry for entry in fields if any(not level.span.is_exact for level in levels(entry.type)[:1])]
    sizes = [entry for entry in fields if entry.name in counts] + lengths
    if any(item.is_cases for item in repeats(body)) and len(sizes) > 1:
        parameters["cases"] = ("few", "many", "some")
        sizes = sizes[1:]
    ends = {name for item in repeats(body) for rule in item.rules for name in rule.columns}
    own: Parameters = {entry.name: ("high", "root", "middle", "low") for entry in sizes if len(sizes) > 1}
    for entry in free:
        node = leaf(entry.type)
        if not isinstance(node, Number) or node.span.is_exact or entry in lengths or entry.name in ends:
            continue
        if places[entry.name] != "shaped":
            own[entry.name] = tuple(dict.fromkeys((places[entry.name], "high", "middle", "root", "low", "random")))
            parameters["number"] = ("exact", *(shape for shape in NUMBER_SHAPES if shape != "exact"))
        elif len(shaped) > 1:
            own[entry.name] = ("shaped", "high", "low", "root")
    return parameters | {name: choices for name, choices in own.items() if name not in _OWN_PARAMETERS}


def _argument_parameters(body: Block, has_limits: bool) -> Parameters:
    fields = own_fields(body)
    sized = [entry.type for entry in fields if grows(entry.type)]
    inner = [node for top in sized for node in types_in(top)]
    parameters: Parameters = {}
    if any(isinstance(node, Container | Text) for node in inner):
        values = ("wide", "length", "few") if has_limits else ("length", "wide", "few")
        parameters |= {"shape": SEQUENCE_SHAPES, "values": values, "variety": Range(0.0, 1.0)}
    if any(isinstance(node, Number) for node in inner):
        parameters["magnitude"] = Range(0.0, 1.0)
    for entry in fields:
        is_alone = sized == [entry.type] or len(fields) == 1
        choices = _growths(entry.type, is_alone, bool(sized), has_limits)
        if len(choices) > 1 and entry.name not in _OWN_PARAMETERS:
            parameters[entry.name] = choices
    if any(len(levels(node)) > 1 for node in inner):
        parameters["split"] = ("many", "square", "few")
    if twins(fields):
        parameters["overlap"] = ("independent", "none", "same", "late", "reversed")
    if texts := [node for node in inner if isinstance(node, Text)]:
        styles = ("letters", "examples", "lowercase", "one_word")
        parameters["text"] = styles if any(node.separator for node in texts) else styles[:-1]
    if any(isinstance(entry.type, Number) and not (entry.type.is_real or entry.type.span.is_exact) for entry in fields):
        parameters["number"] = tuple(dict.fromkeys(("exact", *NUMBER_SHAPES))) if has_limits else NUMBER_SHAPES
    return parameters


def _growths(node: Type, is_alone: bool, has_sized: bool, has_limits: bool) -> tuple[str, ...]:
    """How an argument may follow the size. The first is what `ArgumentWriter` does by default."""
    sought = SOUGHT if node.sought else ()
    if node.among:
        return SOUGHT[:2]
    if isinstance(node, Number) and node.is_real:
        return ("example", "tiny", "full", *sought)
    if isinstance(node, Number) and not node.span.is_exact:
        if has_limits:
            return ("full", "half", "root", "low", *sought)
        if is_alone:
            return "full", "square", "cube"
        if has_sized:
            return ("full", "example", "half", "low", "square", *sought)
        return "full", "square", "root", "example", "half", "cube"
    if grows(node) and not is_alone:
        return "full", "root", "example"
    return ("full", *sought) if isinstance(node, Row) or not grows(node) else ()
