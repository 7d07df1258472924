"""Which of a jury's slow and wrong submissions the problem's tests let through."""

from collections.abc import Iterator

from coffe_core.execution.jobs import Cause
from coffe_core.judging.time_limits import under_jury_limit
from coffe_core.judging.verdicts import judge, with_outputs
from coffe_core.model.tasks import Case, Task
from curation.audit.findings import Auditor, Finding


def check_submissions(auditor: Auditor, task: Task) -> Iterator[Finding]:
    """On all that an export would hold: the stress tests are secret tests there."""
    if not (task.jury_limits and task.tests and (task.slow_solutions or task.wrong_solutions)):
        return
    runner = auditor.runner
    stress = (Case(input=test.input, output=test.output) for test in task.stress_tests if test.input)
    task = with_outputs(runner, task.replace(tests=(*task.tests, *stress)))
    for kind, solutions in (("slow", task.slow_solutions), ("wrong", task.wrong_solutions)):
        for number, solution in enumerate(solutions):
            limited = under_jury_limit(runner, task, solution.language)
            judgement, name = judge(runner, limited, solution), solution.label or number
            if judgement.cause is Cause.SYNTAX:
                yield Finding(task.id, "fails", f"{name} does not compile: {judgement.error:.300}", "submissions")
            elif judgement.passed and kind == "wrong":
                evidence = f"its tests let the wrong submission {name} through. `stgen harden` adds tests"
                yield Finding(task.id, "weak_tests", evidence, "submissions")
            elif judgement.passed and not solution.origin:  # Nobody has said that a model's must miss the limit.
                limit = f", and the limit is {limited.time_limit:g} s" if limited.time_limit else ""
                evidence = (
                    f"its tests let the slow submission {name} through: it takes at most "
                    f"{judgement.slowest_seconds:.2f} s here{limit}. `stgen generate` adds large tests"
                )
                yield Finding(task.id, "weak_tests", evidence, "submissions")
