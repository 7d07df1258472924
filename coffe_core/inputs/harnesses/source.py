"""All the inputs that derive from one specification: large, small, edited and nearly valid."""

from __future__ import annotations

import copy
import math
from contextlib import suppress
from random import Random
from typing import Any, Callable, Iterator, Sequence

from coffe_core.inputs.harnesses.arguments import SOUGHT, ArgumentWriter
from coffe_core.inputs.harnesses.checks import NUMBER_FLAGS, ORDER_FLAGS
from coffe_core.inputs.harnesses.edits import changed_arguments, changed_text, malformed
from coffe_core.inputs.harnesses.expressions import Invalid
from coffe_core.inputs.harnesses.reader import Holds, validate, without_collection
from coffe_core.inputs.harnesses.shapes import SEQUENCE_SHAPES, TREE_SHAPES
from coffe_core.inputs.harnesses.sizes import Planner, Sizes, add_implied_bounds, size_names
from coffe_core.inputs.harnesses.tree import Number, Span, Specification, Text, own_fields, repeats, types_in, walk
from coffe_core.inputs.harnesses.values import Drawer, SmallDrawer, scaled
from coffe_core.inputs.harnesses.writer import MIXES, Writer

_SMALL_SIZES = (1, 2, 3, 3, 4, 5, 6, 8, 12, 24)
_TRIES = 40
_TRIES_WHEN_LARGE = 6
_LONGEST_MUTANT = 300_000


class InputSource:
    """What it returns has been validated."""

    def __init__(self, spec: Specification, max_size: int, has_limits: bool, holds: Holds = None) -> None:
        self.spec, self.max_size, self.has_limits, self.holds = spec, max_size, has_limits, holds
        self.body = copy.deepcopy(spec.body)
        if spec.is_stdin:
            add_implied_bounds(self.body)
        self._plans: dict[str, Sizes] = {}

    def is_valid(self, given: Any) -> bool:
        try:
            validate(self.spec, given, self.holds)
        except Invalid:
            return False
        return True

    @without_collection()
    def generate(self, rng: Random, size: int, **parameters: Any) -> Any:
        """If the parameters allow no valid input, they are given up, and then the size."""
        size = max(1, min(size, self.max_size))

        def attempt(number: int) -> Any:
            smaller = max(1, size >> max(0, number - 2)) + (number if size < 10 else 0)
            return self._large(rng, smaller, parameters if number < 1 else {})

        return self._first_valid(attempt, _TRIES if size < 2000 else _TRIES_WHEN_LARGE)

    def small(self, rng: Random, tries: int = _TRIES) -> Any:
        return self._first_valid(lambda _: self._small(rng, rng.choice(_SMALL_SIZES)), tries)

    def edit(self, rng: Random, given: Any, constants: Sequence[Any]) -> Any:
        change: Any = changed_text if self.spec.is_stdin else changed_arguments
        # The validator does not know the form of a formatted string, so it could not vouch for a change.
        fields = [] if self.spec.is_stdin else own_fields(self.body)[: len(given)]
        fixed = [
            at for at, entry in enumerate(fields) if any("formatted" in node.flags for node in types_in(entry.type))
        ]
        for _ in range(_TRIES if given else 0):
            edited = change(rng, given, constants)
            if edited != given and all(edited[at] == given[at] for at in fixed) and self.is_valid(edited):
                return edited
        return None

    def nearly_valid(self, rng: Random) -> list[Any]:
        """Inputs that each break one rule."""
        found: list[Any] = []
        with suppress(Invalid):
            found += [given for given in malformed(self.small(rng)) if not self.is_valid(given)]
        for broken, is_long in _broken(self.spec):
            source = InputSource(broken, self.max_size, self.has_limits)
            for size in (0,) if is_long else (2, 2, 3, 3, 5, 5, 8, 8):
                with suppress(Invalid):
                    given = source._small(rng, size)
                    if not self.is_valid(given):
                        found.append(given)
                        break
        return found

    def _first_valid(self, attempt: Callable[[int], Any], tries: int) -> Any:
        for number in range(tries):
            try:
                given = attempt(number)
                validate(self.spec, given, self.holds)
            except Invalid as error:
                cause = str(error)
            else:
                return given
        raise Invalid(f"no input that meets the specification was found: {cause}")

    def _plan(self, parameters: dict[str, Any]) -> Sizes:
        key = repr(parameters)
        if key not in self._plans:
            self._plans[key] = Planner(self.body, parameters).sizes
        return self._plans[key]

    def _large(self, rng: Random, size: int, parameters: dict[str, Any]) -> Any:
        progress = math.log(size) / math.log(self.max_size) if size < self.max_size else 1.0
        if self.spec.is_stdin:
            sizes = {key: scaled(value, progress) for key, value in self._plan(parameters).items()}
            return Writer(self.body, Drawer(rng, parameters, progress), sizes, self.holds).text()
        usual = {} if self.has_limits else {"values": "length", "number": "random"}
        drawer = Drawer(rng, {**usual, **parameters}, progress if self.has_limits else 1.0)
        return ArgumentWriter(own_fields(self.body), drawer, size, self.has_limits).arguments()

    def _small(self, rng: Random, size: int) -> Any:
        parameters = {
            "shape": rng.choice(SEQUENCE_SHAPES) if rng.random() < 0.3 else "random",
            "tree": rng.choice(TREE_SHAPES) if rng.random() < 0.3 else "random",
            "mix": rng.choice(MIXES) if rng.random() < 0.3 else "even",
            "letters": rng.getrandbits(16),
        }
        if self.spec.is_stdin:
            sizes = dict.fromkeys(self._plan({}), size)
            sizes.update({item.times.low: min(size, 2) for item in repeats(self.body) if item.is_cases})
            return Writer(self.body, SmallDrawer(rng, parameters), sizes, self.holds).text()
        fields = own_fields(self.body)
        parameters["overlap"] = rng.choice(("independent", "independent", "independent", "same", "reversed"))
        parameters["split"] = rng.choice(("many", "square"))
        for entry in fields:
            if entry.type.sought and rng.random() < 0.6:
                parameters[entry.name] = rng.choice(SOUGHT)
        return ArgumentWriter(fields, SmallDrawer(rng, parameters), size, False).arguments()


def _broken(spec: Specification) -> Iterator[tuple[Specification, bool]]:
    """Copies in which one bound is overstepped or one rule is gone, and whether that makes their inputs long."""

    def nodes(of: Specification) -> list[Any]:
        return [*(node for entry, _ in walk(of.body) for node in types_in(entry.type)), *repeats(of.body)]

    counts = size_names(spec.body)
    amounts = {id(entry.type) for entry, _ in walk(spec.body) if entry.name in counts}
    for at, node in enumerate(nodes(spec)):
        is_amount = id(node) in amounts or not isinstance(node, Number)
        for name, value in _breaches(node, is_amount):
            broken = copy.deepcopy(spec)
            setattr(nodes(broken)[at], name, value)
            yield broken, is_amount and name == "span" and value.low[0] == "+"


def _breaches(node: Any, is_amount: bool) -> Iterator[tuple[str, Any]]:
    span, flags = getattr(node, "span", Span()), getattr(node, "flags", ())
    if "guessed" in flags:
        return
    if span.low is not None and not (is_amount and span.low == 0):
        yield "span", Span(("-", span.low, 1), ("-", span.low, 1))
    if span.high is not None and not (is_amount and isinstance(span.high, int) and span.high > _LONGEST_MUTANT):
        yield "span", Span(("+", span.high, 1), ("+", span.high, 1))
    for flag in flags:
        if flag in ORDER_FLAGS or flag in NUMBER_FLAGS:
            yield "flags", tuple(other for other in flags if other != flag)
    if isinstance(node, Text) and node.alphabet:
        yield "alphabet", node.alphabet[:1] + "".join(mark for mark in "~A" if mark not in node.alphabet)
    for name in ("rules", "differs"):
        if getattr(node, name, ()):
            yield name, ()
