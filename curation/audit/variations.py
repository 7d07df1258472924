"""Running a ground truth against its own tests while one thing at a time is varied."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator

from coffe_core.harnesses import harness_job
from coffe_core.jobs import Limits
from coffe_core.model import Kind
from coffe_core.runner import Runner
from curation.audit.clocks import check_clock, check_time_zone
from curation.audit.findings import Finding, listed
from curation.audit.trials import Trial, prelude

_MAY_DRAW = re.compile(r"random|secrets|uuid|shuffle|rand(?:int|range|b)|(?:sample|choices?|uniform|gauss)\(", re.I)
_MAY_USE_HASH_ORDER = re.compile(r"set\b|hash|\.keys\(\)|\{[^:{}]*\}")
_FEW_SEEDS = 2
_HASH_SEEDS = 8
_PROCESSES_FOR_SEEDS = 1000
_CLASSEVAL_SECONDS = 5
"""What ClassEval's own scorer allows a test class. We allow more, but a reference should suit that scorer too."""


def check_random_seed(trial: Trial) -> Iterator[Finding]:
    """The first check, since a test that fails by chance would be blamed on whatever else was varied."""
    seeds = _FEW_SEEDS
    if _MAY_DRAW.search(trial.source):
        processes = len(trial.task.tests) if trial.task.kind is Kind.STDIN else 1
        seeds = min(trial.bench.seeds, max(5, _PROCESSES_FOR_SEEDS // processes))
    yield from _by_chance(trial, "random_seed", seeds, "flaky", "random seeds")


def check_hash_seed(trial: Trial) -> Iterator[Finding]:
    seeds = _HASH_SEEDS if _MAY_USE_HASH_ORDER.search(trial.source) else _FEW_SEEDS
    yield from _by_chance(trial, "hash_seed", seeds, "hash_order", "hash seeds")


def _by_chance(trial: Trial, condition: str, seeds: int, kind: str, noun: str) -> Iterator[Finding]:
    def faults(seed: int) -> dict[str, str]:
        result = trial.run(None, None, **{condition: seed})
        return {name: error for name, error in result.faults.items() if name not in trial.unsteady}

    def unsteady() -> dict[str, str]:
        failures = Counter(name for run in runs for name in run)
        return {name: error for run in reversed(runs) for name, error in run.items() if failures[name] < len(runs)}

    runs = [faults(seed) for seed in range(seeds)]
    if unsteady() or trial.unexplained:  # Worth a better estimate, or a longer search for a seed that passes.
        runs += map(faults, range(seeds, _HASH_SEEDS))
    if tests := unsteady():
        trial.explain(tests)
        trial.unsteady |= tests.keys()
        bad = [seed for seed, run in enumerate(runs) if tests.keys() & run.keys()]
        rate = f"fails on {len(bad)} of {len(runs)} {noun} ({len(bad) / len(runs):.0%}), first on seed {bad[0]}"
        yield trial.finding(kind, condition, f"{rate}: {listed(tests)}")


def check_order(trial: Trial) -> Iterator[Finding]:
    if trial.task.kind is Kind.CLASS:
        yield from _unit_test_order(trial)
    elif trial.task.kind is Kind.FUNCTION and len(trial.task.tests) > 1:
        yield from _call_order(trial)


def _unit_test_order(trial: Trial) -> Iterator[Finding]:
    steps = trial.usual.steps
    if not steps:
        return
    backwards = trial.broken_by(trial.run([(name, tests[::-1]) for name, tests in reversed(steps)]))
    alone: dict[str, str] = {}
    only_alone: dict[str, str] = {}
    for name, tests in steps:
        for test in tests:
            result, key = trial.run([(name, (test,))]), f"{name.strip()}.{test}"
            alone |= trial.broken_by(result)
            only_alone |= {key: trial.unexplained[key]} if key in trial.unexplained and not result.faults else {}
    trial.explain(only_alone)
    ways = {"fails when run alone": alone, "fails in reverse order": backwards, "passes only when alone": only_alone}
    if evidence := [f"{way}: {listed(tests)}" for way, tests in ways.items() if tests]:
        yield trial.finding("test_order", "order", ". It ".join(evidence))


def _call_order(trial: Trial) -> Iterator[Finding]:
    """A function gets many tests in one process, so one that keeps state between calls depends on their order."""
    tests = trial.task.tests
    backwards = trial.on(tests[::-1])
    if not trial.usual.faults and (broken := trial.broken_by(backwards)):
        yield trial.finding("test_order", "order", f"fails in reverse order, counting from the end: {listed(broken)}")
    elif trial.unexplained and trial.usual.failed_test and not trial.on([tests[trial.usual.failed_test]]).faults:
        faults = dict(trial.unexplained)
        trial.explain(faults)
        yield trial.finding("test_order", "order", f"passes only when alone: {listed(faults)}")


def check_host(trial: Trial) -> Iterator[Finding]:
    if broken := trial.broken_by(trial.run(prelude=prelude("call_host", "another-host", False))):
        yield trial.finding("host_dependent", "host", f"fails under another host and user name: {listed(broken)}")
    if trial.unexplained:
        faults = trial.run(prelude=prelude("call_host", "another-host", True)).faults
        tests = {name: error for name, error in trial.unexplained.items() if "another-" in faults.get(name, "another-")}
        if tests:
            trial.explain(tests)
            yield trial.finding("host_dependent", "host", f"expects the name of some other host: {listed(tests)}")


def check_interpreter(trial: Trial) -> Iterator[Finding]:
    if trial.bench.second is None:
        return
    result, name = trial.run(runner=trial.bench.second), version_of(trial.bench.second)
    if result.missing_package and not _is_standard(trial.bench.runner, result.missing_package):
        return  # That is a gap in its environment, and says nothing about the task.
    if mended := trial.mended_by(result):
        trial.explain(mended)
        evidence = f"fails on {version_of(trial.bench.runner)}, but passes on {name}: {listed(mended)}"
        yield trial.finding("fails", "interpreter", evidence)
    if broken := trial.broken_by(result):
        evidence = f"passes on {version_of(trial.bench.runner)}, but fails on {name}: {listed(broken)}"
        yield trial.finding("interpreter", "interpreter", evidence)


def _is_standard(runner: Runner, module: str) -> bool:
    outcome = runner.run(harness_job("curation.harnesses.inspection", "is_standard", module))
    return outcome.ok and outcome.outputs[0].get() is True


def version_of(runner: Runner) -> str:
    return runner.fingerprint(counted=False)["interpreter"].rpartition(" ")[0]


def check_time_limit(trial: Trial) -> Iterator[Finding]:
    limit = trial.task.time_limit or (_CLASSEVAL_SECONDS if trial.task.kind is Kind.CLASS else Limits().cpu_seconds)
    if trial.usual.seconds > limit / 2 and not trial.usual.timed_out:
        what = "test class" if trial.task.kind is Kind.CLASS else "test"
        evidence = f"its slowest {what} takes {trial.usual.seconds:.1f} s of CPU time, against a limit of {limit:g} s"
        yield trial.finding("near_time_limit", "time_limit", evidence)


VARIATIONS: dict[str, Callable[[Trial], Iterator[Finding]]] = {
    "random_seed": check_random_seed,
    "hash_seed": check_hash_seed,
    "clock": check_clock,
    "time_zone": check_time_zone,
    "order": check_order,
    "host": check_host,
    "interpreter": check_interpreter,
    "time_limit": check_time_limit,
}


def vary(trial: Trial, names: Collection[str]) -> Iterator[Finding]:
    """The findings of these checks, then the failures that none of them explains."""
    if missing := trial.usual.missing_package:
        evidence = f"needs {missing}, which the environment lacks: {listed(trial.usual.faults)}"
        yield trial.finding("missing_dependency", "run", evidence)
        return
    for name, check in VARIATIONS.items():
        # Each variation of a run that never ends would cost the whole time limit again.
        if name in names and not trial.usual.timed_out:
            yield from check(trial)
    if trial.unexplained and "run" in trial.bench.checks:
        yield trial.finding("fails", "run", listed(trial.unexplained))
