"""The `stgen harden` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from coffe_core.errors import InputError
from coffe_core.terminal.commands import DATASET_HELP, Shared, runs_code
from stgen.flags import ModelFlags, asks_a_model, default_folder, paths

_MOST_NOTES = 20


@runs_code()
@asks_a_model
def harden(
    shared: Shared,
    asking: ModelFlags,
    dataset: Annotated[str, Option(help=DATASET_HELP)] = "demo",
    out: Annotated[Path | None, Option(help="The folder to write. Default: out/NAME-hardened.")] = None,
    solutions: Annotated[
        str | None,
        Option(metavar="FILE,FILE", help="Models' predictions. The new tests aim at the wrong ones that pass the old."),
    ] = None,
    spec: Annotated[Path | None, Option(metavar="FILE", help="Your own input specification, for one task.")] = None,
    num: Annotated[int, Option(min=1, help="The most tests to add to a task.")] = 40,
    seed: Annotated[int, Option(help="The same seed gives the same tests.")] = 0,
    force: Annotated[bool, Option("--force", help="Replace output that exists.")] = False,
) -> None:
    """Add small correctness tests that expose wrong solutions."""
    from coffe_core.formats.findings import FINDINGS
    from coffe_core.messages import counted
    from coffe_core.terminal.printing import one_line, say
    from stgen.hardening import api
    from stgen.options import HardenOptions

    options = HardenOptions(
        num=num,
        seed=seed,
        language=shared.language,
        solutions=paths(solutions),
        specification=spec,
        force=force,
        **asking,
    )
    out = out or default_folder(dataset, "-hardened")
    results = api.harden(dataset, out, options, shared.run, tasks=shared.tasks, limit=shared.limit)
    if not results:
        return
    noted = sorted((each for each in results if each.notes), key=lambda each: each.tests > 0)
    for result in noted[:_MOST_NOTES]:
        say(one_line(f"{result.task_id}: {'' if result.tests else 'no tests: '}{'; '.join(result.notes)[:500]}"))
    if len(noted) > _MOST_NOTES:
        say(f"{len(noted) - _MOST_NOTES} more tasks have notes. Select one with --tasks to see them.")

    def total(name: str) -> int:
        return sum(getattr(each, name) for each in results)

    if findings := sum(len(each.findings) for each in results):
        say(f"{out / FINDINGS} has {counted(findings, 'finding')} to look at.")
    if not total("tests") and not options.export_prompts:
        raise InputError(f"no task got a new test, for the reasons above. {out} has the tasks as they were.")
    hardened = sum(each.tests > 0 for each in results)
    say(f"Added {counted(total('tests'), 'test')} to {hardened} of {counted(len(results), 'task')}.")
    if total("solutions"):
        passed = counted(total("solutions"), "solution")
        say(f"Of {passed} that passed the old tests and may be wrong, the new tests fail {total('solutions_exposed')}.")
    if total("mutants"):
        say(
            f"Of {counted(total('mutants'), 'mutant')} (slightly changed ground truths) that passed the old tests, "
            f"the new tests fail {total('mutants_exposed')}. A mutant that still passes is often right."
        )
    say(f"Wrote {out}. Next, `stgen generate --dataset {out}` adds stress tests.")
