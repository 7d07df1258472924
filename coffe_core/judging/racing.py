"""Finding the cheapest of many ground truths, with work that does not grow with their number."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from coffe_core.execution.jobs import Limits
from coffe_core.judging.consensus import Member
from coffe_core.judging.costs import count_row, measure
from coffe_core.model.tasks import Case, Task
from coffe_core.runner import Runner

EXAMINED = 6
"""How many of a task's ground truths a step examines in full, unless it is asked for all."""
FROM_THE_SOURCE = 3
"""Of those, how many are the source's first. The others are the winners of the race."""
_FINALISTS = 2
_RACE_MARGIN, _FINAL_MARGIN = 1.5, 1.1
_RACE_BUDGET = 8 * 10**9
"""In instructions."""


def race_winners(
    runner: Runner,
    task: Task,
    entrants: Sequence[Member],
    cases: Mapping[int, Case],
    is_sound: Callable[[Member], bool],
    limits: Limits,
) -> list[Member]:
    """The cheapest few on the smallest test, of those that are right on it and that `is_sound` then accepts."""
    if not cases:
        return []
    smallest = min(cases.values(), key=lambda case: case.input.size)
    ranked = _race(runner, task, entrants, smallest, limits, _RACE_MARGIN, _RACE_BUDGET)
    return list(islice(filter(is_sound, ranked[:EXAMINED]), EXAMINED - FROM_THE_SOURCE))


def finalists(
    runner: Runner, task: Task, members: Sequence[Member], cases: Mapping[int, Case], limits: Limits
) -> list[Member]:
    """Those worth counting on the whole suite: all where that is cheap, and else the cheapest on its heaviest test."""
    if not cases:
        return list(members)
    largest = max(cases, key=lambda test: cases[test].input.size)
    leaders = _race(runner, task, members, cases[largest], limits, _FINAL_MARGIN, None)[:_FINALISTS]
    if not leaders:
        return list(members)
    row = count_row(runner, task, leaders[0].solution, cases, limits)
    if not row.is_sound or row.total * len(members) <= runner.counter.cap(Limits(instructions=_RACE_BUDGET)):
        return list(members)
    # The largest input may have a short cut, and the leader's real work lie in another.
    heaviest = max(cases, key=lambda test: row.cells[test].cost or 0)
    if (row.cells[heaviest].cost or 0) > _RACE_MARGIN * (row.cells[largest].cost or 0):
        leaders += _race(runner, task, members, cases[heaviest], limits, _FINAL_MARGIN, None)[:_FINALISTS]
    return list(dict.fromkeys(leaders))


def _race(
    runner: Runner, task: Task, members: Sequence[Member], case: Case, limits: Limits, margin: float, budget: int | None
) -> list[Member]:
    """From the cheapest up to `margin` times that. Each is stopped there, and none starts once the budget is spent.

    Without a budget, the members' order changes only the time that this takes.
    """
    costs: dict[Member, int] = {}
    per_unit, spent = limits.instructions / runner.counter.cap(limits), 0.0
    distinct = {"".join(each.solution.all_code.split()): each for each in sorted(members, key=lambda m: -m.number)}
    for member in (each for each in members if each in distinct.values()):
        bar = min([limits.instructions, *(margin * cost * per_unit for cost in costs.values())])
        cell = measure(runner, task, member.solution, case, replace(limits, instructions=round(bar)))
        if cell.is_sound and not cell.capped:
            costs[member] = cell.cost or 0
        spent += (cell.cost or 0) * per_unit + member.solution.language.row.trial_cost
        if budget and spent > budget:
            break
    close = (each for each in costs if costs[each] <= margin * min(costs.values()))
    return sorted(close, key=lambda each: (costs[each], each.number))
