"""Hypothesis makes the generator's random choices: it favours the ends of ranges, and it can shrink what it finds.

The generator runs on the host here, without the specification's `assert` lines. Callers validate what they get.
"""

import random
from collections.abc import Callable
from contextlib import suppress

from hypothesis import HealthCheck, Phase, Verbosity, find, reject, settings, strategies
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import Flaky, NoSuchExample, Unsatisfiable

from coffe_core.inputs.harnesses.expressions import Invalid
from coffe_core.inputs.programs import input_source
from coffe_core.model.tasks import Kind
from coffe_core.model.values import Value
from coffe_core.storage.paths import cache_folder

_BOUNDARY_DRAWS, _DRAWS_TO_FIND, _MOST_QUESTIONS = 30, 60, 100
_GRAIN = 2**16


class _Choices(random.Random):
    def __init__(self, choose: Callable[[int], int]) -> None:
        super().__init__(0)
        self._randbelow: Callable[[int], int] = lambda count: choose(count - 1)

    def random(self) -> float:
        return self._randbelow(_GRAIN) / _GRAIN

    def getrandbits(self, bits: int, /) -> int:
        return self._randbelow(2**bits)


def boundary_inputs(text: str, kind: Kind, seed: int) -> list[Value]:
    """The first is the simplest input of all."""
    drawn: list[Value] = []

    def note(given: Value) -> bool:
        drawn.append(given)
        return False

    _find(text, kind, seed, note, _BOUNDARY_DRAWS)
    return drawn


def shrunk(text: str, kind: Kind, seed: int, known: Value, exposes: Callable[[Value], bool]) -> Value:
    """A shorter input than `known` that `exposes` too, if a limited number of questions finds one."""
    answers: dict[Value, bool] = {}

    def is_better(given: Value) -> bool:
        if given not in answers:
            answers[given] = len(answers) < _MOST_QUESTIONS and exposes(given)
        return answers[given]

    _find(text, kind, seed, is_better, _DRAWS_TO_FIND)
    return min([known, *(given for given, does in answers.items() if does)], key=lambda given: given.size)


def _find(text: str, kind: Kind, seed: int, condition: Callable[[Value], bool], draws: int) -> None:
    source = input_source(text, kind)

    @strategies.composite
    def inputs(draw: strategies.DrawFn) -> Value:
        try:
            return Value.of(source.small(_Choices(lambda most: draw(strategies.integers(0, most))), tries=2))
        except Invalid:
            reject()

    set_hypothesis_home_dir(cache_folder("hypothesis"))  # Or it writes to the current folder.
    quiet = settings(
        max_examples=draws,
        database=None,
        deadline=None,
        phases=(Phase.generate, Phase.shrink),
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    with suppress(NoSuchExample, Unsatisfiable, Flaky):
        find(inputs(), condition, settings=quiet, random=random.Random(seed))
