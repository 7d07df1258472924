"""The evidence for people: a table for the terminal, and one HTML page."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from coffe_core.formats.findings import FINDINGS
from coffe_core.messages import counted
from coffe_core.model.reviews import Quality
from coffe_core.model.tasks import Task
from coffe_core.terminal.pages import MOST_SECTIONS, write_page
from coffe_core.terminal.printing import say, show_table
from stgen.reporting.evidence import Evidence, KeptTest, SolutionReport
from stgen.reporting.plots import colour, plot
from stgen.reporting.review import verdict
from stgen.search.objective import EXPOSED

_HEADINGS = ("task", "verdict", "tests", "validity", "size reached", "slow solutions exposed", "spread")
_MEANINGS = {
    Quality.SEPARATES: "with tests that separate fast from slow (good)",
    Quality.WEAK: "with weak tests",
    Quality.FLAT: "flat, where no input is costly",
    Quality.UNMEASURED: "unmeasured, for lack of a second solution in the same language (add one, or use --model)",
    Quality.NO_TESTS: "with no tests",
}


@dataclass(frozen=True)
class TaskPage:
    task: Task
    evidence: Evidence

    @classmethod
    def of(cls, task: Task, evidence: Evidence) -> Self:
        """Without what the page does not show, since all pages are held at once."""
        emptied = dict.fromkeys(("tests", "stress_tests", "spare_stress_tests", "solutions", "package"), ())
        return cls(task.replace(**emptied, metadata={"title": task.title}), evidence)


def show(evidence: Sequence[Evidence]) -> None:
    show_table(_HEADINGS, ([each.task_id, label(each), *_figures(each)] for each in evidence))
    for each in evidence:
        for line in needs_a_look(each):
            say(f"{each.task_id}: {line}")
    say(_summary(evidence))


def write_report(path: Path, dataset: str, pages: Sequence[TaskPage]) -> None:
    """Every task has a row. Where there are too many for a section each, those that need a look come first."""
    by_need = sorted(range(1, len(pages) + 1), key=lambda at: not needs_a_look(pages[at - 1].evidence))
    write_page(
        path,
        Path(__file__).with_name("report.html"),
        dataset=dataset,
        pages=pages,
        in_full=set(by_need[:MOST_SECTIONS]),
        summary=_summary([page.evidence for page in pages]),
        label=label,
        verdict=verdict_of,
        attention=[
            (at, page.task.id, line) for at, page in enumerate(pages, start=1) for line in needs_a_look(page.evidence)
        ],
        headings=_HEADINGS,
        figures=_figures,
        size=size_of,
        cost_on=cost_on,
        suite_cost=suite_cost,
        plot=plot,
        colour=colour,
        growth=_growth,
    )


def verdict_of(evidence: Evidence) -> tuple[Quality, str]:
    """Evidence of format 1 has no review."""
    return (evidence.review.quality, evidence.review.reason) if evidence.review else verdict(evidence)


def label(evidence: Evidence) -> str:
    return verdict_of(evidence)[0].replace("_", " ")


def needs_a_look(evidence: Evidence) -> list[str]:
    quality, reason = verdict_of(evidence)
    lines = [] if quality in (Quality.SEPARATES, Quality.UNMEASURED) else [reason]
    lines += [concern for concern in evidence.concerns if concern not in reason]
    if evidence.several_answers:
        way_out = "The model gave none that could be used" if evidence.tokens else "--model can write one"
        if evidence.has_proposed_checker:
            way_out = f"The model wrote one, and the tests need it: give {FINDINGS} to `curate new-patch --finding`"
        lines.append(f"it has several right answers and no checker ({evidence.several_answers}). {way_out}.")
    for wrong in evidence.wrong_ground_truths:
        lines.append(f"{wrong.solution} seems wrong. The report has a counterexample.")
    return lines


def size_of(test: KeptTest) -> str:
    """What the input holds of each stated limit, or where we know of none, what its generator was asked for."""
    return "; ".join(map(str, test.reach)) or f"size {test.size:,}"


def cost_on(test: KeptTest, solution: str) -> str:
    """Empty if it was not counted on this test."""
    if solution in test.lower_bounds:
        return f"at least {test.lower_bounds[solution]:,}"
    return f"{test.costs[solution]:,}" if solution in test.costs else ""


def suite_cost(solution: SolutionReport) -> str:
    if solution.cost is None:
        return "wrong on a test"
    if not solution.capped:
        return f"{solution.cost:,}"
    return f"at least {solution.cost:,}" if solution.cost else "not counted"


def _summary(evidence: Sequence[Evidence]) -> str:
    counts = Counter(verdict_of(each)[0] for each in evidence)
    verdicts = (f"{counts[quality]} {meaning}" for quality, meaning in _MEANINGS.items() if counts[quality])
    text = f"Of {counted(len(evidence), 'task')}: {'; '.join(verdicts)}."
    if slow := [each.exposed for task in evidence for each in task.solutions if each.exposed is not None]:
        text += f" Known slow solutions that cost at least {EXPOSED} times the best: {sum(slow)} of {len(slow)}."
    return text


def _figures(evidence: Evidence) -> list[str]:
    sizes = [each for each in evidence.review.limits if each.bounds == "size"] if evidence.review else []
    slow = [each.exposed for each in evidence.solutions if each.exposed is not None]
    spread = evidence.review.spread if evidence.review else evidence.spread_after
    levels = Counter(test.validity for test in evidence.tests)
    return [
        str(evidence.funnel.kept),
        ", ".join(level if len(levels) == 1 else f"{count} {level}" for level, count in levels.items()),
        str(min(sizes, key=lambda each: each.share, default="")),
        f"{sum(slow)} of {len(slow)}" if slow else "",
        "" if spread is None else f"{spread:.2f}",
    ]


def _growth(solution: SolutionReport) -> str:
    return "" if solution.exponent is None else f"size^{max(0, solution.exponent):.1f}"
