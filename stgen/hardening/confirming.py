"""Which of the chosen inputs become tests: those that real runs confirm, and that are known well enough to be valid."""

from collections.abc import Sequence

from coffe_core.judging.consensus import Member, Role, Vote, decide
from coffe_core.judging.differential import Probe
from coffe_core.judging.validity import validity
from coffe_core.judging.verdicts import comparer, run_on
from coffe_core.model.tasks import GENERATED, Case, Task, Validity
from coffe_core.runner import Runner
from stgen.hardening.candidates import Sources


def confirmed(
    runner: Runner, task: Task, probes: Sequence[Probe], witnesses: Sequence[Member], sources: Sources
) -> dict[Probe, Case]:
    inputs, rules = [probe.given for probe in probes], sources.rules

    def votes_of(member: Member) -> list[Vote]:
        results = run_on(runner, task, member.solution, inputs)
        return [Vote(member, output, outcome.cause if outcome and not output else None) for output, outcome in results]

    cases = {}
    for probe, *votes in zip(probes, *runner.map_runs(votes_of, witnesses), strict=True):
        consensus = decide(votes, comparer(runner, task, probe.given), stored=probe.answer)
        generator = sources.made_by[probe.given]
        # Where most other solutions answer otherwise, it is as likely that the input breaks a promise.
        agreeing = sum(member.role is not Role.TRUSTED for member in consensus.agreeing)
        is_wholly_read = rules.is_wholly_read(generator) and agreeing >= len(consensus.dissenting)
        level = validity(consensus, is_accepted=rules.vouches_for(generator), is_wholly_read=is_wholly_read)
        if level is not Validity.UNCHECKED:
            cases[probe] = Case(
                input=probe.given, output=probe.answer, group=GENERATED, validity=level, origin=generator.origin
            )
    return cases
