"""Telling a model how its tests did."""

from collections.abc import Sequence

from coffe_core.judging.consensus import Doubt, Member
from stgen.llm.prompts import shown, shown_code
from stgen.search.exposure import Costs
from stgen.search.generators import Generator
from stgen.search.objective import EXPOSED
from stgen.search.series import Rejection
from stgen.search.suite import Search

_FAR_BELOW_THE_LIMITS = 0.5


def feedback(search: Search, costs: Costs | None, generators: Sequence[Generator]) -> str | None:
    """On these generators, which are its latest. None if there is nothing to improve."""
    parts = [account for generator in generators if (account := _failure(search, generator))]
    if costs and (reach := search.reach()) is not None and reach < _FAR_BELOW_THE_LIMITS:
        parts.append(f"The largest test reaches only {reach:.0%} of MAX_SIZE. Larger ones failed, or cost too much.")
    if costs and not search.is_demanding(costs.table):
        parts.append("No solution has to work on these tests: the costs do not grow with the size.")
    if costs:
        parts += [_unexposed(search, costs, member) for member in costs.unexposed()]
    return "\n\n".join(parts) or None


def _failure(search: Search, generator: Generator) -> str | None:
    for series, trial in search.bench.trials:
        if series.generator is generator and trial.rejection not in (None, Rejection.REPEATED, Doubt.TOO_COSTLY):
            place = f"size {trial.size}" + (f" with {dict(series.setting)}" if series.setting else "")
            detail = f" ({trial.detail})" if trial.detail else ""
            given = f" The input was {shown(trial.input)}" if trial.input else ""
            return f'"{generator.name}" was rejected at {place}: {trial.rejection}{detail}.{given}'
    return None


def _unexposed(search: Search, costs: Costs, member: Member) -> str:
    # Two digits, so that the prompt, and with it its id in a batch, does not follow every instruction.
    lines = [
        f'- "{test.series.generator.name}" at size {test.trial.size}: '
        f"{costs.table.rows[member].cells[at].cost:.1e} against {costs.table.rows[costs.best].cells[at].cost:.1e}"
        for at, test in enumerate(search.suite)
    ]
    return "\n".join(
        [
            f"This slow solution should cost at least {EXPOSED} times what the fast one does, and does not:",
            shown_code(member.solution.code),
            "Its instructions on our tests, against the fast one's:",
            *lines,
        ]
    )
