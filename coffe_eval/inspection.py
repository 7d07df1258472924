"""One sample in full: what `coffe-eval show` prints."""

from collections.abc import Iterable
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.errors import CoffeError, InputError
from coffe_core.messages import note
from coffe_core.model.dataset import task_digest
from coffe_core.runner import RunOptions, open_runner
from coffe_core.terminal.printing import one_line, say, show_table
from coffe_eval.reporting.display import cost_text, format_bytes
from coffe_eval.results.folder import (
    checked_summary,
    read_dataset_place,
    read_memory,
    read_samples,
    read_summary,
    read_tasks,
)
from coffe_eval.results.rows import Baseline, Run, SampleResult, Standing, TaskFacts
from coffe_eval.results.summary import Summary
from coffe_eval.scoring.diagnosis import Diagnosis, diagnose
from coffe_eval.scoring.feedback import feedback_text


def find_sample(out: Path, task_id: str, model: str | None = None, number: int = 0) -> SampleResult:
    models = list(read_summary(out)["models"])
    if model and model not in models:
        model = one_line(model)
    if model not in models and (model or len(models) > 1):
        raise InputError(f"{out} has the models {', '.join(models)}. Choose one with --model.")
    wanted = model or models[0], task_id.casefold()
    samples = [each for each in read_samples(out) if (each.model, each.task_id.casefold()) == wanted]
    samples = [each for each in samples if each.task_id == task_id] or samples
    if len(ids := dict.fromkeys(each.task_id for each in samples)) > 1:
        raise InputError(f"{task_id} could be {' or '.join(ids)}. Give the id in its own letter case.")
    if not samples:
        raise InputError(f"{out} has no task {task_id}. Its ids look like {next(read_tasks(out)).task_id}.")
    if not 0 <= number < len(samples):
        raise InputError(f"{wanted[0]} has the samples 0 to {len(samples) - 1} for {task_id}. Check --sample.")
    return samples[number]


def print_sample(out: Path, sample: SampleResult, dataset: str | None = None, run: RunOptions = RunOptions()) -> None:
    """`dataset` is the one that was scored, if it has moved since."""
    task = next(task for task in read_tasks(out) if task.task_id == sample.task_id)
    name = f"{task.task_id} ({task.title})" if task.title else task.task_id
    say(f"{name}, {one_line(sample.model)}, sample {sample.sample}: {sample.verdict}")
    _section("Extracted code" + (f" (we call {sample.entry_point})" if sample.entry_point else ""), sample.code)
    if sample.failure and sample.stress is not Standing.CAPPED:
        for label, text in sample.failure.lines(sample.passed):
            _section(label, text)
    if sample.test_classes:
        say()
        show_table(["test class", "verdict"], sample.test_classes.items())
    if (reference := task.references.get(sample.language)) and sample.runs:
        summary = checked_summary(out)
        sample = sample.beside(reference)
        _section(f"The reference (ground truth {reference.solution})", reference.code)
        say()
        headings = ["stress test", "verdict", "cost", "reference", "what it is"]
        show_table(headings, _costs(sample, task, reference), f"Costs in {summary.unit}")
        if sample.setup_cost:
            say(f"Of the sample's cost, {sample.setup_cost:,} went into the module's body, before the call.")
        diagnosis = _diagnosis(dataset or read_dataset_place(out), summary, task, sample, run)
        say(f"\n{feedback_text(sample, task, diagnosis, summary.unit)}")
    if task.several_answers:
        say(f"\nThis task seems to have several right answers, and has no checker: {task.several_answers}.")
    for index, reason in task.unusable_stress_tests.items():
        say(f"Stress test {index} was left out: {reason}")
    peaks = read_memory(out).get(sample.model, {}).get("samples", {}).get(sample.task_id, [])
    if any(peaks[sample.sample : sample.sample + 1]):
        say(f"\nPeak memory: {format_bytes(peaks[sample.sample])}")


def _diagnosis(
    place: str | Path | None, summary: Summary, facts: TaskFacts, sample: SampleResult, run: RunOptions
) -> Diagnosis | None:
    """The stored results are shown even where nothing can be run."""
    if not sample.cost_ratio:
        return None
    try:
        if place is None:
            raise InputError("these results do not say where their dataset is.")
        dataset = load_dataset(place, summary.dataset.selection.get("language"))
        task, reference = next(dataset.select([facts.task_id]).tasks()), facts.references[sample.language]
        has_it = reference.code in (each.code for each in task.solutions[reference.solution :][:1])
        if not has_it or len(task.stress_tests) != facts.stress_tests or facts.digest not in ("", task_digest(task)):
            raise InputError(f"{facts.task_id} in {place} is not the task that was scored.")
        with open_runner(run, dataset.info) as runner:
            return diagnose(runner, task, sample, reference)
    except CoffeError as error:
        note(f"Growth and hot lines were not measured: {error} --dataset names the dataset that was scored.")
        return None


def _section(title: str, text: str) -> None:
    if text:
        say(f"\n{title}:\n" + "\n".join(f"    {line}" for line in text.rstrip("\n").split("\n")))


def _costs(sample: SampleResult, task: TaskFacts, reference: Baseline) -> Iterable[list[object]]:
    own, notes = {run.test: run for run in sample.runs}, dict(enumerate(task.stress_test_notes))
    for theirs in reference.runs:
        ours = own.get(theirs.test)
        cells = ["cut off" if ours.capped else ours.verdict, _cost(ours)] if ours else ["not counted", "-"]
        yield [theirs.test, *cells, _cost(theirs), notes.get(theirs.test, "")]
    totals = cost_text(sample.cost, sample.cost_is_lower_bound), cost_text(reference.cost, reference.capped)
    yield ["all", "", *totals, ""]


def _cost(run: Run) -> str:
    readings = f" ({min(run.repetitions):,} to {max(run.repetitions):,})" if run.repetitions else ""
    return cost_text(run.cost, run.capped) + readings
