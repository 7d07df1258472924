"""Sets generated tests beside a contest jury's own, on Kattis packages that you supply.

    python benchmarks/packages.py hide PACKAGES SEEN
    stgen generate --dataset SEEN --out MADE [--model NAME]
    python benchmarks/packages.py judge PACKAGES MADE

`hide` keeps only statements, samples, checkers and accepted programs. `judge` asks what was hidden: the jury's
validators, and its slow and wrong programs. MADE may also come from `stgen harden`. No count takes part in the judging.
"""

import json
import shutil
import sys
from collections import Counter
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.execution.jobs import BY_THE_CLOCK, Limits
from coffe_core.judging.jury import jury_objections
from coffe_core.judging.verdicts import job_for, judge, with_outputs
from coffe_core.model.tasks import GENERATED
from coffe_core.runner import RunOptions, open_runner

SHOWN = (
    "problem.yaml",
    "problem_statement/problem*",
    "statement/problem*",
    "data/sample",
    "output_validator*",
    "submissions/accepted",
)
# A slow program is exposed if it takes this many times the fastest accepted one's CPU time, and the margin more.
FACTOR, MARGIN_SECONDS = 2, 0.5
LONGEST_SECONDS = 10
ACCEPTED_TIMED, JURY_TESTS_TRIED = 2, 45


def hide(packages, seen):
    for settings in sorted(Path(packages).glob("*/problem.yaml")):
        for path in (path for pattern in SHOWN for path in settings.parent.glob(pattern)):
            copy = Path(seen, path.relative_to(packages))
            copy.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                shutil.copytree(path, copy, ignore_dangling_symlinks=True)
            else:
                shutil.copy(path, copy)


def seconds_of(runner, task, solution, given, limit):
    """None if it crashes."""
    outcome = runner.run(job_for(task, solution, (given,), limits=Limits(cpu_seconds=limit), keep_output=False))
    if outcome.ok:
        return outcome.seconds[0]
    return limit if outcome.cause in BY_THE_CLOCK else None


def exposes(runner, task, inputs, slow):
    accepted = [each for each in task.solutions if each.language is slow.language][:ACCEPTED_TIMED]
    for given in sorted(inputs, key=lambda each: -each.size)[:JURY_TESTS_TRIED]:
        times = [seconds_of(runner, task, each, given, LONGEST_SECONDS) for each in accepted]
        fastest = min((each for each in times if each is not None), default=LONGEST_SECONDS)
        bar = round(FACTOR * fastest + MARGIN_SECONDS, 2)
        if bar < LONGEST_SECONDS and (seconds_of(runner, task, slow, given, bar) or 0) >= bar:
            return True
    return False


def working_validators(runner, task):
    """One that rejects the samples does not work here."""
    samples = [case.input for case in task.tests if case.group == "sample"]
    runnable = (each for each in task.input_validators if each.language)
    return [each for each in runnable if not any(jury_objections(runner, [each], samples))]


def score(runner, task, made, is_hardened):
    small = [case for case in made.tests if case.group == GENERATED] if made else []
    inputs = [case.input for case in (*small, *(made.stress_tests if made else ()))]
    if not (validators := working_validators(runner, task)):
        print(task.id, "has no validator that runs here, and is left out", flush=True)
        return Counter()
    objections = jury_objections(runner, validators, inputs)
    valid = [given for given, objection in zip(inputs, objections, strict=True) if not objection]
    tally = Counter(tasks=1, tasks_with_tests=int(bool(valid)), tests=len(inputs), valid=len(valid))
    if is_hardened:
        to_expose, missed = wrong_programs(runner, task, [case for case in small if case.input in valid])
        tally.update(wrong=len(to_expose), wrong_exposed=len(to_expose) - len(missed))
    else:
        secret = [case.input for case in task.tests if case.group == "secret"]
        to_expose = [each for each in task.slow_solutions if exposes(runner, task, secret, each)]
        missed = [each for each in to_expose if not exposes(runner, task, valid, each)]
        tally.update(slow=len(to_expose), slow_exposed=len(to_expose) - len(missed))
    first_objection = next(filter(None, objections), "")
    print(task.id, dict(tally), "missed:", [each.label for each in missed], first_objection, flush=True)
    return tally


def wrong_programs(runner, task, tests):
    """Those that pass the samples, and those of them that pass these tests too."""
    samples = with_outputs(runner, task.replace(tests=tuple(case for case in task.tests if case.group == "sample")))
    passing = [each for each in task.wrong_solutions if judge(runner, samples, each).passed]
    hardened = samples.replace(tests=(*samples.tests, *tests))
    return passing, [each for each in passing if judge(runner, hardened, each).passed]


def judge_all(packages, made, *ids):
    generated = {task.id: task for task in load_dataset(made).tasks()}
    tasks = (task for task in load_dataset(packages).tasks() if task.id in ids or not ids)
    is_hardened = not any(task.stress_tests for task in generated.values())
    total = Counter()
    with open_runner(RunOptions()) as runner:
        for tally in runner.map_tasks(lambda task: score(runner, task, generated.get(task.id), is_hardened), tasks):
            total.update(tally)
    print(json.dumps(total))


if __name__ == "__main__":
    if len(sys.argv) < 4 or sys.argv[1] not in ("hide", "judge"):
        sys.exit(__doc__)
    {"hide": hide, "judge": judge_all}[sys.argv[1]](*sys.argv[2:])
