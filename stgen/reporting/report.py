"""The evidence for people: a table for the terminal, and one HTML page."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from coffe_core.formats.findings import FINDINGS
from coffe_core.model.tasks import Quality, Task
from coffe_core.terminal.pages import write_page
from coffe_core.terminal.printing import say, show_table
from stgen.reporting.evidence import Evidence, KeptTest, SolutionReport
from stgen.reporting.plots import colour, plot
from stgen.reporting.review import verdict

_LABELS = {Quality.SEPARATES: "separates", Quality.WEAK: "weak", Quality.FLAT: "flat", Quality.NO_TESTS: "no tests"}


@dataclass(frozen=True)
class TaskPage:
    task: Task
    evidence: Evidence

    @classmethod
    def of(cls, task: Task, evidence: Evidence) -> Self:
        """Without what the page does not show, since all pages are held at once."""
        return cls(task.replace(tests=(), stress_tests=(), solutions=()), evidence)


def show(evidence: Sequence[Evidence]) -> None:
    headings = ("task", "verdict", "tests", "of the limits", "slow exposed", "spread before", "after", "growth")
    show_table(headings, ([each.task_id, label(each), *_figures(each)] for each in evidence))
    for each in evidence:
        for line in needs_a_look(each):
            say(f"{each.task_id}: {line}")
    say(_summary(evidence))


def write_report(path: Path, dataset: str, pages: Sequence[TaskPage]) -> None:
    write_page(
        path,
        Path(__file__).with_name("report.html"),
        dataset=dataset,
        pages=pages,
        summary=_summary([page.evidence for page in pages]),
        label=label,
        verdict=verdict_of,
        attention=[
            (at, page.task.id, line) for at, page in enumerate(pages, start=1) for line in needs_a_look(page.evidence)
        ],
        figures=_figures,
        size=size_of,
        suite_cost=suite_cost,
        plot=plot,
        colour=colour,
        growth=_growth,
    )


def verdict_of(evidence: Evidence) -> tuple[Quality, str]:
    """Evidence of format 1 has no review."""
    return (evidence.review.quality, evidence.review.reason) if evidence.review else verdict(evidence)


def label(evidence: Evidence) -> str:
    return _LABELS[verdict_of(evidence)[0]]


def needs_a_look(evidence: Evidence) -> list[str]:
    quality, reason = verdict_of(evidence)
    lines = [reason] if quality in (Quality.WEAK, Quality.NO_TESTS) else []
    if evidence.several_answers:
        way_out = "The model gave none that could be used" if evidence.tokens else "--model can write one"
        if evidence.has_proposed_checker:
            way_out = f"The model wrote one, and the tests need it: give {FINDINGS} to `curate new-patch --finding`"
        lines.append(f"it has several right answers and no checker ({evidence.several_answers}). {way_out}.")
    for wrong in evidence.wrong_ground_truths:
        lines.append(f"{wrong.solution} seems wrong. The report has a counterexample.")
    return lines


def size_of(test: KeptTest) -> str:
    return f"{test.size:,} of {test.limit:,}" if test.limit else f"{test.size:,}"


def suite_cost(solution: SolutionReport) -> str:
    if solution.cost is None:
        return "wrong on a test"
    if not solution.capped:
        return f"{solution.cost:,}"
    return f"at least {solution.cost:,}" + (f", about {solution.estimate:.1e}" if solution.estimate else "")


def _summary(evidence: Sequence[Evidence]) -> str:
    counts = Counter(map(label, evidence))
    text = f"Tasks: {len(evidence)}. " + " ".join(f"{name.capitalize()}: {counts[name]}." for name in _LABELS.values())
    if slow := [each.exposed for task in evidence for each in task.solutions if each.exposed is not None]:
        text += f" Known slow solutions exposed: {sum(slow)} of {len(slow)}."
    return text


def _figures(evidence: Evidence) -> list[str]:
    share = evidence.review.reach if evidence.review else None
    slow = [each.exposed for each in evidence.solutions if each.exposed is not None]
    spreads = (evidence.spread_before, evidence.spread_after) if len(evidence.solutions) > 1 else (None, None)
    return [
        str(evidence.funnel.kept),
        "" if share is None else f"{share:.0%}",
        f"{sum(slow)} of {len(slow)}" if slow else "",
        *("" if value is None else f"{value:.2f}" for value in spreads),
        _growth(evidence.solutions),
    ]


def _growth(solutions: Sequence[SolutionReport]) -> str:
    exponents = sorted({round(each.exponent, 1) for each in solutions if each.exponent is not None})
    return " to ".join(f"size^{exponent}" for exponent in dict.fromkeys(exponents[:1] + exponents[-1:]))
