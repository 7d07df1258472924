"""The `stgen` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from coffe_core.errors import InputError
from coffe_core.terminal.commands import DATASET_HELP, Shared, comma_list, new_app, run_app, runs_code
from stgen.flags import MODEL_PANEL, ModelFlags, asks_a_model, default_folder, paths
from stgen.hardening.command import harden

app = new_app("Make stress tests that tell efficient solutions from inefficient ones.")

Model = Annotated[
    str | None, Option(envvar="COFFE_MODEL", rich_help_panel=MODEL_PANEL, help="Without one, generators are inferred.")
]
EffortName = Annotated[str, Option(help="How long to search: quick, normal or thorough.")]
Seed = Annotated[int, Option(help="The same seed gives the same tests.")]
Force = Annotated[bool, Option("--force", help="Replace output that exists.")]


@app.command()
@runs_code()
@asks_a_model
def generate(
    shared: Shared,
    asking: ModelFlags,
    dataset: Annotated[str, Option(help=DATASET_HELP)] = "demo",
    out: Annotated[Path | None, Option(help="The folder to write. Default: out/NAME-stress.")] = None,
    solutions: Annotated[
        str | None,
        Option(metavar="FILE,FILE", help="Models' predictions. The tests should tell the right ones apart too."),
    ] = None,
    references: Annotated[
        str | None,
        Option(metavar="FILE,FILE", help="Predictions to trust for the answers where a task has no solution."),
    ] = None,
    generator: Annotated[str | None, Option(metavar="FILE,FILE", help="Your own generators, for one task.")] = None,
    spec: Annotated[Path | None, Option(metavar="FILE", help="Your own input specification, for one task.")] = None,
    num: Annotated[int, Option(min=1, help="Tests to keep for each task.")] = 5,
    seed: Seed = 0,
    effort: EffortName = "normal",
    search: Annotated[str, Option(help="How generators' parameters are tried: guided, or random.")] = "guided",
    proposers: Annotated[
        str, Option(help="Whose generators to use: a model's, ours from the statement, the dataset's.")
    ] = "llm,inferred,imported",
    force: Force = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Estimate requests, tokens and CPU time, and do nothing.")
    ] = False,
    rounds: Annotated[
        int, Option(min=0, rich_help_panel=MODEL_PANEL, help="How often the model may improve its generators.")
    ] = 2,
) -> None:
    """Add stress tests to a dataset: large, valid inputs that tell fast solutions from slow ones."""
    from coffe_core.terminal.printing import say
    from stgen import generation
    from stgen.options import GenerateOptions
    from stgen.reporting import report

    options = GenerateOptions(
        num=num,
        seed=seed,
        language=shared.language,
        effort=effort,
        search=search,
        proposers=comma_list(proposers),
        solutions=paths(solutions),
        references=paths(references),
        generators=paths(generator),
        specification=spec,
        rounds=rounds,
        force=force,
        **asking,
    )
    if dry_run:
        from coffe_core.catalogue import load_dataset
        from stgen.estimates import estimate

        selected = load_dataset(dataset, shared.language).select(shared.tasks, shared.limit)
        say("\n".join(estimate(selected, options).lines(options)))
        return
    out = out or default_folder(dataset, "-stress")
    if evidence := generation.generate(dataset, out, options, shared.run, tasks=shared.tasks, limit=shared.limit):
        report.show(evidence)
        if not any(each.tests for each in evidence) and not options.export_prompts:
            raise InputError(f"no task got a stress test, for the reasons above. {out} has the tasks as they were.")
        say(f"Wrote {out}, with the details in {out / generation.REPORT}.")
        say("Next, `curate release` makes a benchmark of it, or `curate export --format kattis` plain test files.")


@app.command()
def show(
    dataset: Annotated[str, Argument(metavar="DIR", help="What stgen wrote, or any other dataset.")],
    task: Annotated[
        str | None, Argument(metavar="TASK", help="The task's id. Without one, a line for each task.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write the HTML report, as after a merge.")] = None,
    write_input: Annotated[Path | None, Option(metavar="FILE", help="Write the input of a test to this file.")] = None,
    test: Annotated[int, Option(help="Which test's input to write.")] = 0,
    force: Force = False,
) -> None:
    """One task's specification, generators and tests, with their sizes, answers and costs."""
    from coffe_core.catalogue import load_dataset
    from coffe_core.terminal.printing import say
    from stgen.reporting import inspection

    if task is None or report:
        if write_input:
            raise InputError("--write-input needs a TASK, and no --report.")
        inspection.show_all(load_dataset(dataset).select([task] if task else ()), report, force)
    elif write_input:
        inspection.write_input(load_dataset(dataset), task, test, write_input, force)
        say(f"Wrote the input of test {test} to {write_input}.")
    else:
        inspection.show_task(load_dataset(dataset), task)


app.command()(harden)


def _add_coffe_command(name: str, description: str) -> None:
    @app.command(name, help=description, rich_help_panel="COFFE's commands")
    @runs_code(worker_aliases=())
    def command(
        shared: Shared,
        level: Annotated[str, Option("--level", "-l", help="func or file.")],
        tests: Annotated[Path, Option("--test_file", "-t", help="testcases.json")],
        best: Annotated[Path, Option("--solution_file", "-s", help="best_solutions.json")],
        out: Annotated[Path, Option("--output_path", "-o", help="A folder, or for one result a .json file.")],
        data: Annotated[Path | None, Option("--data_file", "-d", help="data.json")] = None,
        contracts: Annotated[Path | None, Option("--contract_file", "-c", help="References with asserts.")] = None,
        num: Annotated[int, Option("--num", "-n", min=1, help="Tests to keep for each task.")] = 5,
        seed: Seed = 0,
        effort: EffortName = "normal",
        force: Force = False,
        model: Model = None,
    ) -> None:
        from coffe_core.formats.coffe import CoffeFiles
        from stgen.coffe_commands import default_model, run_command
        from stgen.options import GenerateOptions

        options = GenerateOptions(num=num, seed=seed, effort=effort, force=force, model=model or default_model())
        run_command(name, level, CoffeFiles(best, tests, rows=data), contracts, out, options, shared)


_add_coffe_command("pipe", "Write contracts and stress tests in COFFE's files.")
_add_coffe_command("contract", "Write contracts in COFFE's file.")
_add_coffe_command("st", "Write stress tests in COFFE's file.")


def main() -> None:
    run_app(app)
