"""The `coffe-eval` command."""

import os
import re
import shlex
from dataclasses import replace
from datetime import datetime
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coffe_core.errors import InputError
from coffe_core.terminal.commands import DATASET_HELP, Shared, comma_list, new_app, run_app, runs_code
from coffe_eval.model_flags import MODEL_PANEL, Asking, asks_model

if TYPE_CHECKING:
    from coffe_eval.options import EvaluateOptions, Selection

app = new_app("Score a model's code for correctness and efficiency.")


class Final(StrEnum):
    EFFICIENT_AT_1 = "efficient_at_1"
    SPEEDUP = "speedup"


class Metric(StrEnum):
    COMPILABLE_RATE = "compilable_rate"
    CORRECTNESS = "correctness"
    INSTR_COUNT = "instr_count"
    TIME = "time"


def _day(help: str) -> typer.models.OptionInfo:
    return typer.Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help=help)  # type: ignore[no-any-return]


DatasetName = Annotated[str, typer.Argument(metavar="DATASET", help=DATASET_HELP)]
Out = Annotated[Path, typer.Argument(metavar="OUT", help="The folder of results.")]
_FILES = typer.Option(
    "--prediction", "--predictions", "-p", metavar="FILE,FILE", help="One file for each model, which is named after it."
)
FinalOption = Annotated[
    Final | None,
    typer.Option(
        "--final-metric",
        "--final_metric",
        "-f",
        metavar="SCORE",
        help="efficient_at_1 or speedup, for COFFE's file.",
    ),
]
Force = Annotated[
    bool, typer.Option("--force", help="Replace other files of the same names, and results that do not fit.")
]
StartDate = Annotated[datetime | None, _day("Only tasks from this day on.")]
EndDate = Annotated[datetime | None, _day("Only tasks up to the end of this day.")]
Release = Annotated[str | None, typer.Option(metavar="NAME", help="Only this LiveCodeBench release: release_v2, v5.")]
Tasks = Annotated[str | None, typer.Option(metavar="ID,ID", help="Only these tasks.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Only the first N tasks.")]
Asked = Annotated[str | None, typer.Option(help="The language to ask for: python or cpp.")]
Replace = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
_DEFAULT_CAP = 1e10


@app.command()
@runs_code(("-n", "--parallel_num"))
@asks_model()
def pipe(
    dataset: DatasetName,
    out: Out,
    predictions: Annotated[list[str] | None, _FILES] = None,
    model: Annotated[
        str | None,
        typer.Option(rich_help_panel=MODEL_PANEL, help="Sample it into OUT/predictions, and score it."),
    ] = None,
    final: FinalOption = None,
    k: Annotated[
        str | None,
        typer.Option("-k", "--k", metavar="K,K", help="The k of pass@k. Default: 1,5,10,100 as samples allow."),
    ] = None,
    cap: Annotated[
        str,
        typer.Option(
            metavar="N|Nx",
            help="Stop counting a run at N instructions, or a sample at N times the reference's cost, as in 30x.",
        ),
    ] = f"{_DEFAULT_CAP:g}",
    margin: Annotated[float, typer.Option(help="How much cheaper a clearly efficient sample must be.")] = 0.05,
    all_ground_truths: Annotated[
        bool, typer.Option("--all-ground-truths", help="Count every ground truth, as EvalPerf's score DPS needs.")
    ] = False,
    peak_memory: Annotated[
        bool, typer.Option("--peak-memory", help="Run each correct sample once more, for its memory on a stress test.")
    ] = False,
    start_date: StartDate = None,
    end_date: EndDate = None,
    release: Release = None,
    force: Force = False,
    *,
    asking: Asking,
    shared: Shared,
) -> None:
    """Score prediction files or a model: pass@k, efficient@k and speedup. `-p demo` is the demo's own file."""
    from coffe_core.formats.predictions import read_predictions
    from coffe_core.storage.outputs import Output
    from coffe_core.storage.writing import json_text
    from coffe_core.terminal.printing import say
    from coffe_eval.coffe_steps import FINAL_SCORES, final_file
    from coffe_eval.evaluation import evaluate, named_files, results_output
    from coffe_eval.reporting.display import print_summary
    from coffe_eval.results.folder import REPORT, read_memory, read_samples
    from coffe_eval.results.summary import Summary

    selection = _selection(shared.tasks, shared.limit, shared.language, start_date, end_date, release)
    settings = {"margin": margin, "all_ground_truths": all_ground_truths, "peak_memory": peak_memory}
    options = _for_final(final, _options(cap, k, **settings))
    files = named_files(_files(predictions or [])) if predictions or not model else {}
    if final:
        final_output = Output(out, [final_file(final)], inputs=[*files.values()], force=force, repeatable=True)
    if model:
        _check_before_sampling(model, files, options, asking)
        chosen = selection.open(dataset)
        results_output(chosen, out, files.values(), force)
        for name, file in files.items():  # A fault in one must show before any reply is paid for.
            read_predictions(file, name, one_model=True, dataset=chosen)
        files[model] = out / "predictions" / (re.sub(r"[^\w.-]", "_", model) + ".jsonl")
        asking.run(model, dataset, files[model], selection)
        if asking.dry_run:
            return
    elif asking.dry_run or asking.base_url:
        raise InputError("--dry-run and --base-url go with --model. Prediction files are scored without a model.")
    summary = evaluate(dataset, out, files, selection=selection, options=options, run=shared.run, force=force)
    if final:
        final_output.write(json_text({name: each[FINAL_SCORES[final]] for name, each in summary["models"].items()}))
    print_summary(Summary.model_validate(summary), read_memory(out))
    # A slow sample has the most to show.
    first = max(islice(read_samples(out), 1000), key=lambda sample: sample.cost_ratio or 0)
    example = shlex.join(["coffe-eval", "show", str(out), first.task_id, "--model", first.model])
    example += f" --sample {first.sample}" if first.sample else ""
    say(f"\nThe results are in {out}. Open {out / REPORT}, or see one sample:\n  {example}")


@app.command()
@runs_code(selects=False)
def show(
    out: Out,
    task: Annotated[str, typer.Argument(metavar="TASK", help="The task's id.")],
    model: Annotated[str | None, typer.Option("--model", "-m", help="Needed if there are several.")] = None,
    sample: Annotated[int, typer.Option("--sample", "-s", help="The sample's number.")] = 0,
    dataset: Annotated[str | None, typer.Option(help="The dataset that was scored, if it has moved since.")] = None,
    *,
    shared: Shared,
) -> None:
    """One scored sample: why it fails, or why it is slow."""
    from coffe_eval.inspection import find_sample, print_sample

    print_sample(out, find_sample(out, task, model, sample), dataset, shared.run)


@app.command()
def table(
    results: Out,
    layout: Annotated[str, typer.Option("--format", help="markdown, csv or latex.")] = "markdown",
    scores: Annotated[str | None, typer.Option(metavar="NAME,NAME", help="Only these, such as pass@1,speedup.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: print it.")] = None,
    force: Replace = False,
) -> None:
    """The scores with their intervals, as a table for a paper."""
    from coffe_core.storage.outputs import Output
    from coffe_core.terminal.printing import say
    from coffe_eval.reporting.tables import score_table
    from coffe_eval.results.folder import FILES, checked_summary

    text = score_table(checked_summary(results), layout, comma_list(scores))
    if out:
        Output.file(out, inputs=[results / name for name in FILES], force=force).write(text)
    say(f"Wrote {out}." if out else text.removesuffix("\n"))


@app.command()
def plot(
    results: Out,
    out: Annotated[Path, typer.Option(metavar="FILE", help="It ends in .pdf, .svg or .png.")],
    force: Replace = False,
) -> None:
    """Draw the share of tasks that each model solves within a factor of the reference's cost."""
    from coffe_core.terminal.printing import say
    from coffe_eval.reporting.plots import write_plot

    write_plot(results, out, force)
    say(f"Wrote {out}.")


@app.command()
def prompts(
    dataset: DatasetName,
    trainer: Annotated[str, typer.Option("--format", help="trl or verl.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="It ends in .parquet or .jsonl.")],
    tasks: Tasks = None,
    limit: Limit = None,
    language: Asked = None,
    force: Replace = False,
) -> None:
    """Write a dataset's prompts and ids as a trainer reads them."""
    from coffe_core.messages import counted
    from coffe_core.terminal.printing import say
    from coffe_eval.training import write_training_rows

    rows = write_training_rows(dataset, trainer, out, _selection(comma_list(tasks), limit, language), force)
    say(f"Wrote the prompts of {counted(rows, 'task')} to {out}.")


@app.command()
@asks_model("-n")
def sample(
    dataset: DatasetName,
    model: Annotated[str, typer.Option("--model", "-m", help="The model's name at the endpoint.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The JSON Lines file to write, or to resume.")],
    tasks: Tasks = None,
    limit: Limit = None,
    language: Asked = None,
    start_date: StartDate = None,
    end_date: EndDate = None,
    release: Release = None,
    *,
    asking: Asking,
) -> None:
    """Ask an OpenAI-compatible endpoint for predictions. The key is in $OPENAI_API_KEY, or see --api-key-env."""
    asking.run(model, dataset, out, _selection(comma_list(tasks), limit, language, start_date, end_date, release))


@app.command("eval")
@runs_code(("-n", "--parallel_num"))
def evaluate_step(
    dataset: DatasetName,
    out: Out,
    predictions: Annotated[list[str], _FILES],
    metric: Annotated[Metric, typer.Option("--metric", "-m", help="The step to take.")],
    final: FinalOption = None,
    cap: Annotated[float, typer.Option(metavar="N", help="Cut a run off after N instructions.")] = _DEFAULT_CAP,
    force: Force = False,
    *,
    shared: Shared,
) -> None:
    """One of COFFE's four steps, with its files. `pipe` does them all at once."""
    from coffe_core.terminal.printing import one_line, say
    from coffe_eval.coffe_steps import Steps
    from coffe_eval.evaluation import named_files

    if shared.language not in (None, "python"):
        raise InputError(f"COFFE's files hold only Python. Use `coffe-eval pipe --language {shared.language}`.")
    files = list(named_files(_files(predictions)).values())
    steps = Steps(_selection(shared.tasks, shared.limit).open(dataset), shared.run, _options(str(cap)), force)
    if metric in (Metric.INSTR_COUNT, Metric.TIME):
        scores, written = steps.final(files, metric, final, out) if final else steps.costs(files, metric.value)
    elif final:
        raise InputError(f"-f goes with -m instr_count or -m time, not with -m {metric}.")
    else:
        scores, written = (steps.correctness if metric is Metric.CORRECTNESS else steps.compilable_rate)(files)
    for model, score in scores.items():
        label = final or ("pass@1" if metric is Metric.CORRECTNESS else metric)
        say(f"{one_line(model)}: {label} {'-' if score is None else f'{score:.4f}'}")
    for path in written:
        say(f"Wrote {path}")


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
@runs_code()
def init(context: typer.Context, *, shared: Shared) -> None:
    """Start the sandbox and build the counter now. Optional: the first run does the same."""
    from coffe_core.errors import MachineError
    from coffe_core.execution.jobs import Job
    from coffe_core.messages import warn
    from coffe_core.model.values import Value
    from coffe_core.runner import open_runner
    from coffe_core.storage.paths import cache_folder
    from coffe_core.terminal.printing import say

    if context.args:
        warn(
            f"ignored {' '.join(context.args)}: init keeps no settings. $COFFE_DATA and $COFFE_CACHE name the folders."
        )
    with open_runner(shared.run) as runner:
        outcome = runner.run(Job("pass", None, (Value.of(""),), counted=True), cache=False)
        if outcome.cost is None:
            raise MachineError(f"an empty program could not be counted: {outcome.error}. Run `coffe-eval doctor`.")
        say(f"Ready: costs will come from {runner.fingerprint()['counter']}, and be kept in {cache_folder()}.")


def main() -> None:
    run_app(app)


def _files(given: list[str]) -> list[str]:
    """A name that holds a comma is one file, if there is such a file."""
    return [name for text in given for name in ([text] if os.path.isfile(text) else comma_list(text))]


def _selection(
    tasks: tuple[str, ...],
    limit: int | None,
    language: str | None = None,
    start: datetime | None = None,
    end: datetime | None = None,
    release: str | None = None,
) -> "Selection":
    from coffe_eval.options import Selection

    first, last = (day.date() if day else None for day in (start, end))
    return Selection(tasks=tasks, limit=limit, start_date=first, end_date=last, release=release, language=language)


def _options(cap: str, k: str | None = None, **others: Any) -> "EvaluateOptions":
    from coffe_eval.options import EvaluateOptions

    try:
        ks = tuple(map(int, comma_list(k)))
    except ValueError as error:
        raise InputError("-k takes whole numbers, such as 1,10.") from error
    caps: dict[str, Any] = {}
    try:
        for part in cap.lower().split(","):
            if part.strip().endswith("x"):
                caps["cap_multiple"] = float(part.strip()[:-1])
            else:
                caps["cap"] = int(float(part))
    except (ValueError, OverflowError) as error:
        raise InputError(f"--cap takes a finite number such as 2e9, or a multiple such as 30x, not {cap}.") from error
    return EvaluateOptions(k=ks, **caps, **others)


def _for_final(final: Final | None, options: "EvaluateOptions") -> "EvaluateOptions":
    """Who asks for efficient@1 under a multiple pays for no run of a sample that has lost."""
    if final is Final.SPEEDUP and not options.measures_losers:
        raise InputError("--cap 1x cuts off every slower sample, so it gives no speedup. Raise it.")
    return replace(options, cap_multiple=1) if final is Final.EFFICIENT_AT_1 and options.cap_multiple else options


def _check_before_sampling(model: str, files: dict[str, Path], options: "EvaluateOptions", asking: Asking) -> None:
    if model in files:
        raise InputError(f"{files[model]} and --model would both be the model {model}. Rename the file.")
    if (most := max(options.k, default=1)) > asking.sample_settings["n"]:
        raise InputError(f"-k {most} needs {most} samples a task. Pass --samples {most}.")
