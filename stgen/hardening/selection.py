"""A small set of inputs that exposes every suspect that any does, and is otherwise as varied as it can be."""

import heapq
import math
from collections import Counter
from collections.abc import Hashable, Sequence

from coffe_core.judging.differential import Probe, Suspect
from stgen.hardening.traits import traits

_FADING = 0.4
"""What a trait is worth each further time that it is covered."""


def select(probes: Sequence[Probe], count: int) -> list[Probe]:
    chosen = _cover(probes, count)
    # A suspect that few inputs expose marks a corner of the problem, where other solutions go wrong too.
    witnesses = Counter(suspect for probe in probes for suspect in probe.exposed)
    worth: dict[Hashable, float] = {trait: _worth(trait) for probe in probes for trait in traits(probe)}
    worth |= {suspect: (1 if suspect.mutant else 3) * 8 / (4 + found) ** 0.5 for suspect, found in witnesses.items()}

    def take(probe: Probe) -> None:
        for trait in (*traits(probe), *probe.exposed):
            worth[trait] *= _FADING

    def rank(number: int) -> tuple[float, int, int]:
        """The lowest is the best: by gain, then by size."""
        probe = probes[number]
        gain = math.fsum(worth[trait] for trait in (*traits(probe), *probe.exposed))
        return -round(gain, 6), probe.given.size, number

    for probe in chosen:
        take(probe)
    # Gains only fall, so a probe that still leads when it is ranked again leads all.
    queue = sorted(rank(number) for number, probe in enumerate(probes) if probe not in chosen)
    while queue and len(chosen) < count:
        if (current := rank(queue[0][-1])) == queue[0]:
            chosen.append(probes[heapq.heappop(queue)[-1]])
            take(chosen[-1])
        else:
            heapq.heapreplace(queue, current)
    return chosen


def _worth(trait: Hashable) -> float:
    return {"line": 0.15, "answer": 2.0}.get(trait[0], 0.5) if isinstance(trait, tuple) else 0.5


def _cover(probes: Sequence[Probe], count: int) -> list[Probe]:
    """Real solutions come first, each with its shortest counterexample."""
    chosen: list[Probe] = []
    covered: set[Suspect] = set()
    for is_real in (True, False):
        wanted = {each for probe in probes for each in probe.exposed if (each.mutant is None) == is_real}
        while wanted - covered and len(chosen) < count:
            left = wanted - covered
            chosen.append(max(probes, key=lambda probe: (len(probe.exposed & left), -probe.given.size)))
            covered |= chosen[-1].exposed
    return chosen
