"""Looks for the inputs that run each line of the solutions most often, as PerfFuzz does. All in one process.

It runs after the source of the core's `batch` harness, and uses its `InProcess`.
"""

import math
import sys
from random import Random
from types import ModuleType
from typing import Any

from coffe_core.judging.harnesses.batch import InProcess

_STEPS_OF_A_RUN = 40_000
_STEPS_OF_AN_INPUT = 1500
"""What it costs us, in lines, to make an input and to start one solution on it."""
_STEPS_OF_A_STALL = 2_000_000
"""For a run that the clock had to stop, since its work is in C and has no lines."""
_SHARE_OF_FRESH_DRAWS = 0.15
_SHRINKING = 4


class Draw:
    """An input, and how it was made. The input itself is kept only if it was edited after that."""

    def __init__(self, generator: int, parameters: dict[str, Any], seed: int, edited: Any = None) -> None:
        self.generator, self.parameters, self.seed, self.edited = generator, parameters, seed, edited


class Explorer:
    def __init__(self, generators: list[dict[str, Any]], programs: list[Any], constants: list[Any], seed: int) -> None:
        self.generators, self.constants, self.rng = generators, constants, Random(seed)
        self.scopes = [_loaded(generator["source"]) for generator in generators]
        self.contracts = [[_loaded(source) for source in generator["contracts"]] for generator in generators]
        self.solutions = [InProcess(*program) for program in programs]
        self.records: dict[tuple[int, int, int], tuple[int, Draw]] = {}
        """By generator, solution and line, with 0 for all lines: the highest count, and the draw that has it."""
        self.steps = 0

    def run(self, steps: int, guided: bool) -> None:
        for number, generator in enumerate(self.generators):
            while not self._try(Draw(number, generator["defaults"], 0)) and generator["size"] > 1:
                generator["size"] = max(1, generator["size"] // _SHRINKING)
                self.records = {key: record for key, record in self.records.items() if key[0] != number}
        while self.steps < steps and self.records:
            is_fresh = not guided or self.rng.random() < _SHARE_OF_FRESH_DRAWS
            self._try(self._fresh() if is_fresh else self._changed(self._parent()))

    def champions(self) -> list[Draw]:
        """Those that cost a solution most come first, then those that hold most lines."""
        weights: dict[Draw, int] = {}
        for (_, _, line), (_, draw) in self.records.items():
            weights[draw] = weights.get(draw, 0) + (1 if line else 1000)
        return sorted(weights, key=lambda draw: -weights[draw])

    def _try(self, draw: Draw) -> bool:
        """Whether some solution finished it."""
        self.steps += _STEPS_OF_AN_INPUT
        given = self._input(draw)
        if given is None:
            return False
        finished = False
        for number, solution in enumerate(self.solutions):
            cause, _, lines = solution.run(given, _STEPS_OF_A_RUN)
            total = sum(lines.values())
            self.steps += total + _STEPS_OF_AN_INPUT // 5
            if cause == "cap" and total < _STEPS_OF_A_RUN:
                self.steps += _STEPS_OF_A_STALL
            finished = finished or cause is None
            for line, count in {0: total, **lines}.items() if cause in (None, "cap") else ():
                key = draw.generator, number, line
                best = self.records.get(key, (0, draw))[0]
                # An edit that loses nothing takes over, so that the search can cross a plateau.
                if count > best or (count == best and draw.edited is not None and not line):
                    self.records[key] = count, draw
        return finished

    def _input(self, draw: Draw) -> Any:
        """None if it cannot be made, or is invalid."""
        try:
            given = draw.edited
            if given is None:
                size = self.generators[draw.generator]["size"]
                given = self.scopes[draw.generator]["generate"](Random(draw.seed), size, **draw.parameters)
            arguments = [given] if isinstance(given, str) else given
            if any(scope["contract"](*arguments) is False for scope in self.contracts[draw.generator]):
                return None
            return given if isinstance(given, str) else list(given)
        except Exception:
            return None

    def _parent(self) -> Draw:
        keys = list(self.records)
        totals = [key for key in keys if not key[2]]
        return self.records[self.rng.choice(totals if self.rng.random() < 0.5 else keys)][1]

    def _fresh(self) -> Draw:
        number = self.rng.randrange(len(self.generators))
        spaces = self.generators[number]["parameters"]
        return Draw(number, {name: self._drawn(space) for name, space in spaces.items()}, self.rng.randrange(1000))

    def _changed(self, parent: Draw) -> Draw:
        generator, edit = self.generators[parent.generator], self.scopes[parent.generator].get("edit")
        spaces, is_whole = generator["parameters"], generator["size"] == generator["max_size"]
        # An edited input cannot be made larger, so only one at the limits is worth editing.
        if edit and is_whole and (parent.edited is not None or self.rng.random() < 0.5):
            try:
                edited = edit(self.rng, self._input(parent), self.constants)
            except Exception:
                edited = None
            return Draw(parent.generator, parent.parameters, parent.seed, edited)
        if not spaces or (is_whole and self.rng.random() < 0.2):
            return Draw(parent.generator, parent.parameters, self.rng.randrange(1000))
        name = self.rng.choice(sorted(spaces))
        value = self._moved(spaces[name], parent.parameters.get(name))
        return Draw(parent.generator, {**parent.parameters, name: value}, parent.seed)

    def _drawn(self, space: Any) -> Any:
        if isinstance(space, list):
            return self.rng.choice(space)
        return (self.rng.randint if isinstance(space["low"], int) else self.rng.uniform)(space["low"], space["high"])

    def _moved(self, space: Any, value: Any) -> Any:
        if isinstance(space, list) or value is None:
            return self._drawn(space)
        low, high = space["low"], space["high"]
        if self.rng.random() < 0.3:
            named = [each for each in self.constants if isinstance(each, int) and low <= each <= high]
            return type(low)(self.rng.choice([low, high, *named]))
        # Steps of every scale, from the whole range down to the least that matters.
        least = 1 if isinstance(low, int) else (high - low) / 1000
        step = least * math.pow(max(1, (high - low) / (least or 1)), self.rng.random())
        return min(high, max(low, value + type(low)(step) * self.rng.choice((-1, 1))))


def _loaded(source: str) -> dict[str, Any]:
    module = sys.modules["guest"] = ModuleType("guest")  # Dataclasses look their module up.
    exec(source, vars(module))
    return vars(module)


def explore(settings: list[Any], steps: int, guided: bool) -> list[Any]:
    explorer = Explorer(*settings)
    explorer.run(steps, guided)
    return [[draw.generator, draw.parameters, draw.seed, draw.edited] for draw in explorer.champions()]
