"""A small set of inputs that exposes every suspect that any does, and is otherwise as varied as it can be."""

from collections import Counter
from collections.abc import Hashable, Sequence

from stgen.hardening.trials import Origin, Suspect, Trial

_FADING = 0.4
"""What a trait is worth each further time that it is covered."""


def select(trials: Sequence[Trial], count: int) -> list[Trial]:
    chosen = _cover(trials, count)
    # A suspect that few inputs expose marks a corner of the problem, where other solutions go wrong too.
    witnesses = Counter(suspect for trial in trials for suspect in trial.exposed)
    worth: dict[Hashable, float] = {trait: _worth(trait) for trial in trials for trait in trial.traits}
    worth |= {
        suspect: (1 if suspect.origin is Origin.MUTANT else 3) * 8 / (4 + found) ** 0.5
        for suspect, found in witnesses.items()
    }

    def take(trial: Trial) -> None:
        for trait in (*trial.traits, *trial.exposed):
            worth[trait] *= _FADING

    def gain(trial: Trial) -> tuple[float, int]:
        return round(sum(sorted(worth[trait] for trait in (*trial.traits, *trial.exposed))), 6), -trial.given.size

    for trial in chosen:
        take(trial)
    left = [trial for trial in trials if trial not in chosen]
    while left and len(chosen) < count:
        chosen.append(max(left, key=gain))
        left.remove(chosen[-1])
        take(chosen[-1])
    return chosen


def _worth(trait: Hashable) -> float:
    return {"line": 0.15, "answer": 2.0}.get(trait[0], 0.5) if isinstance(trait, tuple) else 0.5


def _cover(trials: Sequence[Trial], count: int) -> list[Trial]:
    """Real solutions come first, each with its shortest counterexample."""
    chosen: list[Trial] = []
    covered: set[Suspect] = set()
    for is_real in (True, False):
        wanted = {each for trial in trials for each in trial.exposed if (each.origin is not Origin.MUTANT) == is_real}
        while wanted - covered and len(chosen) < count:
            left = wanted - covered
            chosen.append(max(trials, key=lambda trial: (len(trial.exposed & left), -trial.given.size)))
            covered |= chosen[-1].exposed
    return chosen
