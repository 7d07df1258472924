"""Telling a model how its tests did."""

from collections.abc import Sequence

from coffe_core.judging.consensus import Doubt, Member
from coffe_core.judging.costs import SPREAD_FLOOR
from stgen.llm.prompts import shown, shown_code
from stgen.reporting.review import short_of, suite_reach
from stgen.search.counting import Costs, at_least
from stgen.search.generators import Generator
from stgen.search.objective import EXPOSED
from stgen.search.suite import Search
from stgen.search.trials import Rejection


def feedback(search: Search, costs: Costs | None, generators: Sequence[Generator]) -> str | None:
    """On these generators, which are its latest. None if there is nothing to improve."""
    parts = [account for generator in generators if (account := _failure(search, generator))]
    if costs is None:
        return "\n\n".join(parts) or None
    if short := short_of(suite_reach(trial.reach for trial in costs.suite)):
        parts.append(f"No test comes near these limits: {'; '.join(map(str, short))}.")
    if all(at_least(cell) <= SPREAD_FLOOR for trial in costs.suite for cell in trial.cells.values()):
        parts.append("No solution has to work on these tests: the costs do not grow with the size.")
    parts += [_unexposed(costs, member) for member in costs.unexposed()]
    return "\n\n".join(parts) or None


def _failure(search: Search, generator: Generator) -> str | None:
    for trial in search.trials:
        candidate = trial.candidate
        if candidate.generator is generator and trial.rejection not in (None, Rejection.REPEATED, Doubt.TOO_COSTLY):
            place = f"size {trial.size}" + (f" with {dict(candidate.setting)}" if candidate.setting else "")
            detail = f" ({trial.detail})" if trial.detail else ""
            given = f" The input was {shown(trial.input)}" if trial.input else ""
            return f'"{generator.name}" was rejected at {place}: {trial.rejection}{detail}.{given}'
    return None


def _unexposed(costs: Costs, member: Member) -> str:
    # Two digits, so that the prompt, and with it its id in a batch, does not follow every instruction.
    lines = [
        f'- "{trial.candidate.generator.name}" at size {trial.size}: '
        f"{at_least(trial.cells.get(member)):.1e} against {at_least(trial.cells[costs.best]):.1e}"
        for trial in costs.suite
    ]
    return "\n".join(
        [
            f"This slow solution should cost at least {EXPOSED} times what the fast one does, and does not:",
            shown_code(member.solution.code, member.solution.language),
            "Its instructions on our tests, against the fast one's:",
            *lines,
        ]
    )
