"""Running a ground truth against its own tests while one thing at a time is varied."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator

from coffe_core.judging.harnesses import harness_job
from coffe_core.judging.verdicts import limits_for
from coffe_core.model.tasks import Kind
from coffe_core.runner import Runner
from curation.audit.clocks import check_clock, check_time_zone
from curation.audit.findings import Finding, listed
from curation.audit.subjects import VARIED_TESTS, Subject, prelude

_MAY_DRAW = re.compile(
    r"random|secrets|uuid|shuffle|rand(?:int|range|b)|(?:rand|sample|choices?|uniform|gauss)\(", re.IGNORECASE
)
_MAY_USE_HASH_ORDER = re.compile(r"set\b|hash|\.keys\(\)|\{[^:{}]*\}")
_FEW_SEEDS = 2
_HASH_SEEDS = 8
_PROCESSES_FOR_SEEDS = 300
_CLASSEVAL_SECONDS = 5
"""What ClassEval's own scorer allows a test class. We allow more, but a reference should suit that scorer too."""


def check_random_seed(subject: Subject) -> Iterator[Finding]:
    """The first check, since a test that fails by chance would be blamed on whatever else was varied."""
    seeds = _FEW_SEEDS
    if _MAY_DRAW.search(subject.source):
        processes = min(len(subject.task.tests), VARIED_TESTS) if subject.task.kind is Kind.STDIN else 1
        seeds = min(subject.auditor.seeds, max(5, _PROCESSES_FOR_SEEDS // processes))
    yield from _by_chance(subject, "random_seed", seeds, "flaky", "random seeds")


def check_hash_seed(subject: Subject) -> Iterator[Finding]:
    seeds = _HASH_SEEDS if _MAY_USE_HASH_ORDER.search(subject.source) else _FEW_SEEDS
    yield from _by_chance(subject, "hash_seed", seeds, "hash_order", "hash seeds")


def _by_chance(subject: Subject, condition: str, seeds: int, kind: str, noun: str) -> Iterator[Finding]:
    def faults(seed: int) -> dict[str, str]:
        result = subject.run(None, None, **{condition: seed})
        return {name: error for name, error in result.faults.items() if name not in subject.unsteady}

    def unsteady() -> dict[str, str]:
        failures = Counter(name for run in runs for name in run)
        return {name: error for run in reversed(runs) for name, error in run.items() if failures[name] < len(runs)}

    runs = [faults(seed) for seed in range(seeds)]
    if unsteady() or subject.unexplained:  # Worth a better estimate, or a longer search for a seed that passes.
        runs += map(faults, range(seeds, _HASH_SEEDS))
    if tests := unsteady():
        subject.explain(tests)
        subject.unsteady |= tests.keys()
        bad = [seed for seed, run in enumerate(runs) if tests.keys() & run.keys()]
        rate = f"fails on {len(bad)} of {len(runs)} {noun} ({len(bad) / len(runs):.0%}), first on seed {bad[0]}"
        yield subject.finding(kind, condition, f"{rate}: {listed(tests)}")


def check_order(subject: Subject) -> Iterator[Finding]:
    if subject.task.kind is Kind.CLASS:
        yield from _unit_test_order(subject)
    elif subject.task.kind is Kind.FUNCTION and len(subject.task.tests) > 1:
        yield from _call_order(subject)


def _unit_test_order(subject: Subject) -> Iterator[Finding]:
    steps = subject.usual.steps
    if not steps:
        return
    backwards = subject.broken_by(subject.run([(name, tests[::-1]) for name, tests in reversed(steps)]))
    alone: dict[str, str] = {}
    only_alone: dict[str, str] = {}
    for name, tests in steps:
        for test in tests:
            result, key = subject.run([(name, (test,))]), f"{name.strip()}.{test}"
            alone |= subject.broken_by(result)
            only_alone |= {key: subject.unexplained[key]} if key in subject.unexplained and not result.faults else {}
    subject.explain(only_alone)
    ways = {"fails when run alone": alone, "fails in reverse order": backwards, "passes only when alone": only_alone}
    if evidence := [f"{way}: {listed(tests)}" for way, tests in ways.items() if tests]:
        yield subject.finding("test_order", "order", ". It ".join(evidence))


def _call_order(subject: Subject) -> Iterator[Finding]:
    """A function gets many tests in one process, so one that keeps state between calls depends on their order."""
    tests = subject.task.tests
    backwards = subject.on(tests[::-1])
    if not subject.usual.faults and (broken := subject.broken_by(backwards)):
        yield subject.finding("test_order", "order", f"fails in reverse order, counting from the end: {listed(broken)}")
    elif (
        subject.unexplained and subject.usual.failed_test and not subject.on([tests[subject.usual.failed_test]]).faults
    ):
        faults = dict(subject.unexplained)
        subject.explain(faults)
        yield subject.finding("test_order", "order", f"passes only when alone: {listed(faults)}")


def check_host(subject: Subject) -> Iterator[Finding]:
    if broken := subject.broken_by(subject.run(prelude=prelude("call_host", "another-host", False))):
        yield subject.finding("host_dependent", "host", f"fails under another host and user name: {listed(broken)}")
    if subject.unexplained:
        faults = subject.run(prelude=prelude("call_host", "another-host", True)).faults
        tests = {
            name: error for name, error in subject.unexplained.items() if "another-" in faults.get(name, "another-")
        }
        if tests:
            subject.explain(tests)
            yield subject.finding("host_dependent", "host", f"expects the name of some other host: {listed(tests)}")


def check_interpreter(subject: Subject) -> Iterator[Finding]:
    if subject.auditor.second is None:
        return
    result, name = subject.run(runner=subject.auditor.second), version_of(subject.auditor.second)
    if result.missing_package and not _is_standard(subject.auditor.runner, result.missing_package):
        return  # That is a gap in its environment, and says nothing about the task.
    if mended := subject.mended_by(result):
        subject.explain(mended)
        evidence = f"fails on {version_of(subject.auditor.runner)}, but passes on {name}: {listed(mended)}"
        yield subject.finding("fails", "interpreter", evidence)
    if broken := subject.broken_by(result):
        evidence = f"passes on {version_of(subject.auditor.runner)}, but fails on {name}: {listed(broken)}"
        yield subject.finding("interpreter", "interpreter", evidence)


def _is_standard(runner: Runner, module: str) -> bool:
    outcome = runner.run(harness_job("curation.harnesses.inspection", "is_standard", module))
    return outcome.ok and outcome.outputs[0].get() is True


def version_of(runner: Runner) -> str:
    return runner.fingerprint(counted=False)["interpreter"].rpartition(" ")[0]


def check_time_limit(subject: Subject) -> Iterator[Finding]:
    limit = limits_for(subject.task, subject.solution).cpu_seconds
    if subject.task.kind is Kind.CLASS:
        limit = subject.task.time_limit or _CLASSEVAL_SECONDS
    if subject.usual.seconds > limit / 2 and not subject.usual.timed_out:
        what = "test class" if subject.task.kind is Kind.CLASS else "test"
        evidence = f"its slowest {what} takes {subject.usual.seconds:.1f} s of CPU time, against a limit of {limit:g} s"
        yield subject.finding("near_time_limit", "time_limit", evidence)


VARIATIONS: dict[str, Callable[[Subject], Iterator[Finding]]] = {
    "random_seed": check_random_seed,
    "hash_seed": check_hash_seed,
    "clock": check_clock,
    "time_zone": check_time_zone,
    "order": check_order,
    "host": check_host,
    "interpreter": check_interpreter,
    "time_limit": check_time_limit,
}


def vary(subject: Subject, names: Collection[str]) -> Iterator[Finding]:
    """The findings of these checks, then the failures that none of them explains."""
    if missing := subject.usual.missing_package:
        evidence = f"needs {missing}, which the environment lacks: {listed(subject.usual.faults)}"
        yield subject.finding("missing_dependency", "run", evidence)
        return
    if subject.solution.language.row.is_compiled:
        names = {*names} & {"random_seed", "time_limit"}  # The others work from inside the interpreter.
    for name, check in VARIATIONS.items():
        # Each variation of a run that never ends would cost the whole time limit again.
        if name in names and not subject.usual.timed_out:
            yield from check(subject)
    if subject.unexplained and "run" in subject.auditor.checks:
        yield subject.finding("fails", "run", listed(subject.unexplained))
