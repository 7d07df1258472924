"""Adding up the tasks' results. Only a few numbers are kept for each task, however many samples it has."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean

from coffe_core.execution.jobs import Verdict
from coffe_core.model.languages import Language
from coffe_core.model.tasks import GENERATED
from coffe_eval.options import DEFAULT_OPTIONS, EvaluateOptions
from coffe_eval.results.rows import STRESS, Bound, SampleResult, Standing, TaskFacts, TaskResult
from coffe_eval.results.summary import (
    FASTER,
    RANKS,
    SPEEDUPS,
    CostliestTask,
    ModelSummary,
    PairedComparison,
    Scores,
    ScoresWithIntervals,
    StressSummary,
)
from coffe_eval.scoring.metrics import chance_of_a_hit
from coffe_eval.scoring.uncertainty import Share, intervals, p_value

USUAL_KS = (1, 5, 10, 100)
_LEVELS = ("easy", "medium", "hard", "introductory", "interview", "competition")
_GEOMETRIC = "geometric_speedup"
_COMPARED = ("pass@", "efficient@", "clearly_efficient@")
_CUT_OFF, _REFERENCE_CUT_OFF, _UNCOMPARED = "cut off", "reference cut off", "uncompared"
"""Marks among a task's shares, so that every breakdown knows what holds of its own tasks."""
_WINNER_CUT_OFF, _RANKED_CUT_OFF = "efficient and cut off", "ranked and cut off"
_COSTED_IN = {language: f"costed in {language}" for language in Language}
_BOUNDED_BY = {
    **dict.fromkeys(SPEEDUPS, (_REFERENCE_CUT_OFF, _CUT_OFF)),
    **dict.fromkeys(FASTER, (_REFERENCE_CUT_OFF, _WINNER_CUT_OFF)),
    **dict.fromkeys(RANKS, (None, _RANKED_CUT_OFF)),
}
"""For a score, the mark which says that it may be higher, and the one which says that it may be lower."""
_NOTHING: Share = (0.0, 0.0)


@dataclass
class _Tally:
    """One model's results."""

    shares: list[dict[str, Share]] = field(default_factory=list)
    shares_without_generated: list[dict[str, Share]] = field(default_factory=list)
    shares_by_language: dict[Language, dict[int, dict[str, Share]]] = field(default_factory=dict)
    """By the task's number, for the tasks that have samples in that language."""
    verdicts: Counter[str] = field(default_factory=Counter)
    standings: Counter[str] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)
    missing_packages: Counter[str] = field(default_factory=Counter)
    sizes: set[int] = field(default_factory=set)


class Scoreboard:
    def __init__(self, models: Sequence[str], options: EvaluateOptions = DEFAULT_OPTIONS) -> None:
        self._options, self._ks = options, sorted({1, *(options.k or USUAL_KS)})
        self._tallies = {model: _Tally() for model in models}
        self._groups: dict[str, dict[str, list[int]]] = {"difficulty": defaultdict(list), "month": defaultdict(list)}
        self._test_groups: set[tuple[str, ...]] = set()
        self._stress: Counter[str] = Counter()
        self.ids: list[str] = []
        self.unchecked_tests = 0
        self.several_answers: dict[str, str] = {}
        self.unpassable: dict[str, str] = {}

    @property
    def tasks(self) -> int:
        return len(self.ids)

    @property
    def languages(self) -> set[Language]:
        return {language for tally in self._tallies.values() for language in tally.shares_by_language}

    def add(self, result: TaskResult) -> None:
        task = result.task
        for model, tally in self._tallies.items():
            samples = [sample for sample in result.samples if sample.model == model]
            tally.shares.append(_shares(task, samples, self._ks))
            lenient = [each.without_generated or each for each in samples]
            tally.shares_without_generated.append(
                tally.shares[-1] if lenient == samples else _shares(task, lenient, self._ks)
            )
            for language in {each.language for each in samples if each.verdict is not Verdict.MISSING}:
                own = _samples_for(language, samples)
                shares = tally.shares[-1] if own == samples else _shares(task, own, self._ks)
                tally.shares_by_language.setdefault(language, {})[self.tasks] = shares
            _count(tally, samples, self._options.margin)
            tally.counts.update(without_a_reference=sum(_lacks_a_reference(task, each) for each in samples))
        for breakdown, groups in self._groups.items():
            if label := getattr(task, breakdown):
                groups[label].append(self.tasks)
        self._test_groups.add(task.test_groups)
        self._stress.update(
            tasks_without=len(task.unusable_stress_tests) == task.stress_tests,
            unusable=len(task.unusable_stress_tests),
            references_at_the_cap=any(reference.capped for reference in task.references.values()),
            tasks_with_own_cap=task.cap is not None,
            validated=task.validated_stress_tests,
        )
        self.unchecked_tests += task.unchecked_tests
        if task.several_answers:
            self.several_answers[task.task_id] = task.several_answers
        if task.unpassable:
            self.unpassable[task.task_id] = task.unpassable
        self.ids.append(task.task_id)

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
        present = _present(tally.shares)
        kinds = ["pass", "efficient", "clearly_efficient", *(["method_pass"] if "method_pass@1" in present else [])]
        original = [[name for name in groups if name != GENERATED] for groups in self._test_groups]
        firsts = {"".join(groups[:1]) for groups in original}
        if len(firsts) == 1 and all(firsts) and any(groups[1:] for groups in original):
            kinds.append(f"{firsts.pop()}_pass")
        ranks = RANKS if "dps" in present else ()
        return [*(f"{kind}@{k}" for kind in kinds for k in ks), *FASTER, "speedup", _GEOMETRIC, *ranks]

    def _scores(self, names: Sequence[str], shares: Sequence[dict[str, Share]]) -> Scores:
        present = _present(shares)
        scores = {
            name: _score(name, _column(shares, name)) if self._is_measured(name, present) else None for name in names
        }
        bounds = {
            name: bound
            for name, (higher, lower) in _BOUNDED_BY.items()
            if scores.get(name) is not None and (bound := Bound.of(higher in present, lower in present))
        }
        return Scores(tasks=len(shares), scores=scores, bounds=bounds)

    def _is_measured(self, name: str, present: set[str]) -> bool:
        if "pass@" in name:
            return True
        if _UNCOMPARED in present and "speedup" not in present:  # No sample that passed had a reference.
            return False
        if name == "speedup" and len(present.intersection(_COSTED_IN.values())) > 1:  # Its sums would mix languages.
            return False
        return self._options.measures_losers if name in SPEEDUPS else self._stress["tasks_without"] < self.tasks

    def _with_intervals(self, names: Sequence[str], shares: Sequence[dict[str, Share]]) -> ScoresWithIntervals:
        plain = self._scores(names, shares)
        known = [name for name, score in plain.scores.items() if score is not None]
        bounds = zip(known, intervals([_column(shares, name) for name in known]), strict=True)
        scaled = {name: (_scaled(name, ends[0]), _scaled(name, ends[1])) for name, ends in bounds if ends}
        return ScoresWithIntervals(**vars(plain), intervals=scaled)

    def _model(self, tally: _Tally) -> ModelSummary:
        names = self._names(tally)
        overall = self._with_intervals(names, tally.shares)
        breakdowns = {
            breakdown: {
                label: self._scores(names, [tally.shares[index] for index in groups[label]])
                for label in sorted(groups, key=_order)
            }
            for breakdown, groups in self._groups.items()
        }
        costliest, without_generated = _costliest(self.ids, _column(tally.shares, "speedup")), None
        if GENERATED in self.test_groups() or self._stress["validated"]:
            without_generated = self._with_intervals(names, tally.shares_without_generated)
        return ModelSummary(
            **vars(overall),
            without_generated=without_generated,
            costliest_task=costliest if overall.scores["speedup"] else None,
            samples_per_task=(min(tally.sizes, default=0), max(tally.sizes, default=0)),
            **{name: int(count) for name, count in tally.counts.items()},  # type: ignore[arg-type]
            verdicts=dict(sorted(tally.verdicts.items())),
            missing_packages=dict(sorted(tally.missing_packages.items())),
            stress=dict(sorted(tally.standings.items())),
            by_difficulty=breakdowns["difficulty"],
            by_month=breakdowns["month"],
            by_language=self._by_language(names, tally),
        )

    def _by_language(self, names: Sequence[str], tally: _Tally) -> dict[str, ScoresWithIntervals]:
        """Each over all tasks, of which one with no sample in that language fails."""
        if tally.shares_by_language.keys() <= {Language.PYTHON}:
            return {}
        found = {}
        for language, by_task in sorted(tally.shares_by_language.items()):
            possible = [name for name in names if "@" not in name or all(name in each for each in by_task.values())]
            failed = {name: (0.0, 1.0) for name in possible if "@" in name or name in FASTER}
            shares = [by_task.get(number, failed) for number in range(self.tasks)]
            found[language.value] = self._with_intervals(possible, shares)
        return found

    def _compare(self, first: str, second: str) -> Iterable[PairedComparison]:
        one, other = self._tallies[first], self._tallies[second]
        for name in self._names(one):
            is_measured = all(self._is_measured(name, _present(tally.shares)) for tally in (one, other))
            if name.startswith(_COMPARED) and is_measured and name in self._names(other):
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
    hits = {
        "pass": [sum(each.passed for each in samples)],
        "efficient": [sum(each.efficient for each in samples)],
        "clearly_efficient": [sum(each.clearly_efficient for each in samples)],
    }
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
    shares |= {name: (fmean(_is_faster(each, factor) for each in samples), 1) for name, factor in FASTER.items()}
    if costed := [(each, ratio) for each in samples if (ratio := each.cost_ratio)]:
        shares["speedup"] = sum(e.reference_cost or 0 for e, _ in costed), sum(e.cost or 0 for e, _ in costed)
        shares[_GEOMETRIC] = -sum(math.log(ratio) for _, ratio in costed), len(costed)
    marks = {
        _CUT_OFF: any(each.cost_is_lower_bound for each, _ in costed),
        _REFERENCE_CUT_OFF: any(each.reference_cost_is_lower_bound for each, _ in costed),
        _UNCOMPARED: any(_lacks_a_reference(task, each) for each in samples),
        _WINNER_CUT_OFF: any(each.cost_is_lower_bound and each.efficient for each in samples),
        _RANKED_CUT_OFF: any(each.cost_is_lower_bound and each.dps for each in samples),
        **{_COSTED_IN[each.language]: True for each, _ in costed},
    }
    shares |= {mark: _NOTHING for mark, holds in marks.items() if holds}
    for name in RANKS:
        if values := [value for each in samples if (value := getattr(each, name)) is not None]:
            shares[name] = fmean(values), 1
    return shares


def _passes_group(sample: SampleResult, first_group: str) -> bool:
    """Judging stops at the first failure, and the first group's tests come first."""
    return sample.passed or (sample.failure is not None and sample.failure.group != first_group)


def _count(tally: _Tally, samples: Sequence[SampleResult], margin: float) -> None:
    wins, ties = sum(each.clearly_efficient for each in samples), sum(_ties(each, margin) for each in samples)
    unanswered = len(samples) == 1 and samples[0].verdict is Verdict.MISSING
    tally.sizes.update([] if unanswered else [len(samples)])
    tally.verdicts.update(each.verdict.value for each in samples)
    tally.standings.update(each.stress.value for each in samples if each.stress)
    tally.missing_packages.update(filter(None, (each.failure.missing_package for each in samples if each.failure)))
    tally.counts.update(
        samples=0 if unanswered else len(samples),
        tasks_without_prediction=unanswered,
        within_1_percent=sum(map(_is_within_1_percent, samples)),
        failed_on_stress_tests=sum(bool(each.failure and each.failure.group == STRESS) for each in samples),
        capped_runs=sum(run.capped and run.cost is not None for each in samples for run in each.runs),
        wins=wins,
        ties=ties,
        losses=sum(each.stress is not None for each in samples) - wins - ties,
        dps_tasks=any(each.dps is not None for each in samples),
    )


def _samples_for(language: Language, samples: Sequence[SampleResult]) -> list[SampleResult]:
    """A sample that was not meant for another language is an attempt at this one too, and there it has failed."""
    return [
        each
        if each.language is language
        else SampleResult(model=each.model, task_id=each.task_id, sample=each.sample, verdict=Verdict.MISSING)
        for each in samples
        if each.language is language or not each.language_is_stated
    ]


def _lacks_a_reference(task: TaskFacts, sample: SampleResult) -> bool:
    has_tests = task.stress_tests > len(task.unusable_stress_tests)
    return has_tests and sample.passed and sample.language not in task.references


def _ties(sample: SampleResult, margin: float) -> bool:
    if sample.stress is Standing.COSTLIER:
        return (sample.cost_ratio or 0) <= 1 + margin
    return sample.stress in (Standing.CHEAPER, Standing.TIE) and not sample.clearly_efficient


def _is_within_1_percent(sample: SampleResult) -> bool:
    is_exact = not (sample.cost_is_lower_bound or sample.reference_cost_is_lower_bound)
    return is_exact and sample.cost_ratio is not None and abs(sample.cost_ratio - 1) <= 0.01 + 1e-12


def _is_faster(sample: SampleResult, factor: float) -> bool:
    return sample.efficient and factor * (sample.cost or 0) <= (sample.reference_cost or 0)


def _costliest(ids: Sequence[str], shares: Sequence[Share]) -> CostliestTask | None:
    reference_cost, cost = (sum(column) for column in zip(*shares, strict=True))
    if not (reference_cost and cost):
        return None
    index = max(range(len(ids)), key=lambda at: max(shares[at][0] / reference_cost, shares[at][1] / cost))
    return CostliestTask(
        task_id=ids[index],
        share_of_reference_cost=shares[index][0] / reference_cost,
        share_of_cost=shares[index][1] / cost,
        speedup_without=_score("speedup", [*shares[:index], *shares[index + 1 :]]),
    )


def _order(label: str) -> tuple[int, str]:
    """Difficulties from easy to hard, and numbers by size."""
    known = label.casefold() in _LEVELS
    return _LEVELS.index(label.casefold()) if known else len(_LEVELS), label.zfill(9) if label.isdecimal() else label


def _present(shares: Sequence[dict[str, Share]]) -> set[str]:
    """The scores and marks that any task has."""
    return {name for each in shares for name in each}


def _column(shares: Sequence[dict[str, Share]], name: str) -> list[Share]:
    return [each.get(name, _NOTHING) for each in shares]


def _score(name: str, shares: Sequence[Share]) -> float | None:
    weight = math.fsum(share[1] for share in shares)
    return _scaled(name, math.fsum(share[0] for share in shares) / weight) if weight else None


def _scaled(name: str, ratio: float) -> float:
    return math.exp(ratio) if name == _GEOMETRIC else ratio
