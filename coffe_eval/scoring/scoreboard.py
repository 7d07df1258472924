"""Adding up the tasks' results. Only a few numbers are kept for each task, however many samples it has."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean

from coffe_core.execution.jobs import Verdict
from coffe_core.judging.costs import SPREAD_FLOOR
from coffe_eval.results.rows import SampleResult, TaskFacts, TaskResult
from coffe_eval.results.summary import ModelSummary, PairedComparison, Scores, StressSummary
from coffe_eval.scoring.metrics import chance_of_a_hit
from coffe_eval.scoring.uncertainty import Share, intervals, p_value

USUAL_KS = (1, 5, 10, 100)
_LEVELS = ("easy", "medium", "hard", "introductory", "interview", "competition")
_GEOMETRIC = "geometric_speedup"
_NOTHING: Share = (0.0, 0.0)


@dataclass
class _Tally:
    """One model's results."""

    shares: list[dict[str, Share]] = field(default_factory=list)
    verdicts: Counter[str] = field(default_factory=Counter)
    standings: Counter[str] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)
    missing_packages: Counter[str] = field(default_factory=Counter)
    sizes: set[int] = field(default_factory=set)


class Scoreboard:
    def __init__(self, models: Sequence[str], ks: Sequence[int] = ()) -> None:
        self._ks = sorted({1, *(ks or USUAL_KS)})
        self._tallies = {model: _Tally() for model in models}
        self._groups: dict[str, dict[str, list[int]]] = {"difficulty": defaultdict(list), "month": defaultdict(list)}
        self._test_groups: set[tuple[str, ...]] = set()
        self._stress: Counter[str] = Counter()
        self.tasks = 0

    def add(self, result: TaskResult) -> None:
        task = result.task
        for model, tally in self._tallies.items():
            samples = [sample for sample in result.samples if sample.model == model]
            tally.shares.append(_shares(task, samples, self._ks))
            _count(tally, task, samples)
        for breakdown, groups in self._groups.items():
            if label := getattr(task, breakdown):
                groups[label].append(self.tasks)
        self._test_groups.add(task.test_groups)
        self._stress.update(
            tasks_without=len(task.unusable_stress_tests) == task.stress_tests,
            unusable=len(task.unusable_stress_tests),
            references_at_the_cap=bool(task.reference and any(run.capped for run in task.reference.runs)),
        )
        self.tasks += 1

    def models(self) -> dict[str, ModelSummary]:
        return {model: self._model(tally) for model, tally in self._tallies.items()}

    def comparisons(self) -> tuple[PairedComparison, ...]:
        return tuple(row for pair in combinations(self._tallies, 2) for row in self._compare(*pair))

    def test_groups(self) -> tuple[str, ...]:
        return tuple(sorted({name for groups in self._test_groups for name in groups if name}))

    def stress_tests(self) -> StressSummary:
        return StressSummary.model_validate({name: int(count) for name, count in self._stress.items()})

    def _names(self, tally: _Tally) -> list[str]:
        """The scores that this model has enough samples, and the dataset enough tests, for."""
        ks = [k for k in self._ks if k <= min(tally.sizes, default=1)]
        present = {name for shares in tally.shares for name in shares}
        kinds = ["pass", "efficient", *(["method_pass"] if "method_pass@1" in present else [])]
        firsts = {"".join(groups[:1]) for groups in self._test_groups}
        if len(firsts) == 1 and all(firsts) and any(groups[1:] for groups in self._test_groups):
            kinds.append(f"{firsts.pop()}_pass")
        ranks = ["dps", "dps_norm"] if "dps" in present else []
        return [*(f"{kind}@{k}" for kind in kinds for k in ks), "speedup", _GEOMETRIC, *ranks]

    def _scores(self, tally: _Tally, tasks: Iterable[int]) -> Scores:
        chosen = [tally.shares[index] for index in tasks]
        scores = {name: _score(name, _column(chosen, name)) for name in self._names(tally)}
        if self._stress["tasks_without"] == self.tasks:
            scores |= {name: None for name in scores if name.startswith("efficient@")}
        return Scores(tasks=len(chosen), scores=scores)

    def _model(self, tally: _Tally) -> ModelSummary:
        scores = self._scores(tally, range(self.tasks)).scores
        names = [name for name, score in scores.items() if score is not None]
        bounds = zip(names, intervals([_column(tally.shares, name) for name in names]), strict=True)
        breakdowns = {
            breakdown: {label: self._scores(tally, groups[label]) for label in sorted(groups, key=_order)}
            for breakdown, groups in self._groups.items()
        }
        return ModelSummary(
            tasks=self.tasks,
            scores=scores,
            intervals={name: (_scaled(name, ends[0]), _scaled(name, ends[1])) for name, ends in bounds if ends},
            samples_per_task=(min(tally.sizes, default=0), max(tally.sizes, default=0)),
            **{name: int(count) for name, count in tally.counts.items()},  # type: ignore[arg-type]
            verdicts=dict(sorted(tally.verdicts.items())),
            missing_packages=dict(sorted(tally.missing_packages.items())),
            stress=dict(sorted(tally.standings.items())),
            by_difficulty=breakdowns["difficulty"],
            by_month=breakdowns["month"],
        )

    def _compare(self, first: str, second: str) -> Iterable[PairedComparison]:
        one, other = self._tallies[first], self._tallies[second]
        for name in self._names(one):
            measured = name.startswith("pass@") or self._stress["tasks_without"] < self.tasks
            if name.startswith(("pass@", "efficient@")) and measured and name in self._names(other):
                gaps = [ours[name][0] - theirs[name][0] for ours, theirs in zip(one.shares, other.shares, strict=True)]
                yield PairedComparison(
                    models=(first, second),
                    score=name,
                    difference=fmean(gaps),
                    interval=intervals([[(gap, 1) for gap in gaps]])[0] or (),
                    p_value=p_value(gaps),
                    wins=sum(gap > 0 for gap in gaps),
                    losses=sum(gap < 0 for gap in gaps),
                )


def _shares(task: TaskFacts, samples: Sequence[SampleResult], ks: Sequence[int]) -> dict[str, Share]:
    hits = {"pass": [sum(each.passed for each in samples)], "efficient": [sum(each.efficient for each in samples)]}
    if first := "".join(task.test_groups[:1]):
        hits[f"{first}_pass"] = [sum(_passes_group(each, first) for each in samples)]
    if classes := samples[0].test_classes:
        hits["method_pass"] = [sum(each.test_classes.get(name) is Verdict.PASS for each in samples) for name in classes]
    shares: dict[str, Share] = {
        f"{kind}@{k}": (sum(chance_of_a_hit(len(samples), count, k) for count in counts), len(counts))
        for kind, counts in hits.items()
        for k in ks
        if k <= len(samples) or not any(counts)
    }
    if costed := [(each, ratio) for each in samples if (ratio := each.cost_ratio)]:
        shares["speedup"] = sum(e.reference_cost or 0 for e, _ in costed), sum(e.cost or 0 for e, _ in costed)
        shares[_GEOMETRIC] = -sum(math.log(ratio) for _, ratio in costed), len(costed)
    for name in ("dps", "dps_norm"):
        if values := [value for each in samples if (value := getattr(each, name)) is not None]:
            shares[name] = fmean(values), 1
    return shares


def _passes_group(sample: SampleResult, first_group: str) -> bool:
    """Judging stops at the first failure, and the first group's tests come first."""
    return sample.passed or (sample.failure is not None and sample.failure.group != first_group)


def _count(tally: _Tally, task: TaskFacts, samples: Sequence[SampleResult]) -> None:
    unanswered = len(samples) == 1 and samples[0].verdict is Verdict.MISSING
    tally.sizes.update([] if unanswered else [len(samples)])
    tally.verdicts.update(each.verdict.value for each in samples)
    tally.standings.update(each.stress.value for each in samples if each.stress)
    tally.missing_packages.update(filter(None, (each.failure.missing_package for each in samples if each.failure)))
    tally.counts.update(
        samples=0 if unanswered else len(samples),
        tasks_without_prediction=unanswered,
        within_1_percent=sum(abs(ratio - 1) <= 0.01 + 1e-12 for each in samples if (ratio := each.cost_ratio)),
        capped_runs=sum(run.capped for each in samples for run in each.runs),
        efficient_through_setup=sum(_owes_it_to_setup(task, each) for each in samples),
        dps_tasks=any(each.dps is not None for each in samples),
    )


def _owes_it_to_setup(task: TaskFacts, sample: SampleResult) -> bool:
    """Whether it is efficient only because real work, and not a few definitions, went into its module body."""
    if not (sample.efficient and task.reference):
        return False
    extra = (sample.setup_cost or 0) - sum(run.setup_cost or 0 for run in task.reference.runs)
    return extra > max(10 * SPREAD_FLOOR * len(sample.runs), (sample.reference_cost or 0) - (sample.cost or 0))


def _order(label: str) -> tuple[int, str]:
    """Difficulties from easy to hard, and numbers by size."""
    known = label.casefold() in _LEVELS
    return _LEVELS.index(label.casefold()) if known else len(_LEVELS), label.zfill(9) if label.isdecimal() else label


def _column(shares: Sequence[dict[str, Share]], name: str) -> list[Share]:
    return [each.get(name, _NOTHING) for each in shares]


def _score(name: str, shares: Sequence[Share]) -> float | None:
    weight = math.fsum(share[1] for share in shares)
    return _scaled(name, math.fsum(share[0] for share in shares) / weight) if weight else None


def _scaled(name: str, ratio: float) -> float:
    return math.exp(ratio) if name == _GEOMETRIC else ratio
