"""Small inputs on which the other ground truths outvote one."""

from collections.abc import Iterator

from coffe_core.execution.jobs import Limits
from coffe_core.judging.consensus import Member, Role
from coffe_core.judging.stress import settle
from coffe_core.judging.verdicts import VOTERS, job_for
from coffe_core.model.tasks import Recipe
from stgen.reporting.evidence import Counterexample
from stgen.search.bench import Bench
from stgen.search.generators import Candidate
from stgen.search.suite import Search
from stgen.search.trials import Trial

_SHRUNK_SIZES = (1, 2, 3, 4, 6, 9, 14, 25, 60, 150)
_SEEDS_PER_SIZE = 3
_SHOWN_CHARACTERS = 2000


def counterexamples(search: Search) -> Iterator[tuple[Member, Counterexample, Recipe | None]]:
    for member in (*search.bench.truths, *search.bench.voters):
        blaming = [trial for trial in search.trials if trial.is_valid and member in trial.consensus.blamed]
        if blaming:
            trial = _shrunk(search.bench, min(blaming, key=lambda trial: trial.size), member)
            existing = trial.candidate.generator.existing
            recipe = existing.recipe if existing else trial.candidate.recipe(trial.size)
            yield member, _described(search.bench, trial, member), recipe


def _shrunk(bench: Bench, trial: Trial, suspect: Member) -> Trial:
    """The smallest input from the same generator on which the witnesses still agree against the suspect."""
    witnesses = [member for member in trial.consensus.agreeing if member.role is Role.TRUSTED][:VOTERS]
    smaller = [(size, seed) for size in _SHRUNK_SIZES if size < trial.size for seed in range(_SEEDS_PER_SIZE)]
    for size, seed in smaller:
        made = bench.made(Candidate(trial.candidate.generator, trial.candidate.setting, seed), size)
        if made.is_valid and made.input:
            consensus = settle(bench.runner, bench.task, made.input, members=[*witnesses, suspect])
            if consensus.blamed == (suspect,):
                return Trial(made.candidate, size, made.input, consensus=consensus)
    return trial


def _described(bench: Bench, trial: Trial, suspect: Member) -> Counterexample:
    case = trial.case
    outcome = bench.runner.run(job_for(bench.task, suspect.solution, (case.input,), limits=Limits()))
    return Counterexample(
        solution=suspect.name,
        input=case.input.preview(_SHOWN_CHARACTERS),
        expected=case.output.preview(_SHOWN_CHARACTERS) if case.output else "",
        actual=outcome.outputs[0].preview(_SHOWN_CHARACTERS) if outcome.ok else outcome.error,
        size=trial.size,
    )
