"""One sample in full: what `coffe-eval show` prints."""

from collections.abc import Iterable
from pathlib import Path

from coffe_core.errors import InputError
from coffe_core.terminal.printing import one_line, say, show_table
from coffe_eval.reporting.display import format_bytes
from coffe_eval.results.folder import read_memory, read_samples, read_summary, read_tasks
from coffe_eval.results.rows import Baseline, Run, SampleResult, Standing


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


def print_sample(out: Path, sample: SampleResult) -> None:
    say(f"{sample.task_id}, {one_line(sample.model)}, sample {sample.sample}: {sample.verdict}")
    _section("Extracted code" + (f" (we call {sample.entry_point})" if sample.entry_point else ""), sample.code)
    for label, text in sample.failure.lines(sample.passed) if sample.failure else ():
        _section(label, text)
    if sample.test_classes:
        say()
        show_table(["test class", "verdict"], sample.test_classes.items())
    task = next(task for task in read_tasks(out) if task.task_id == sample.task_id)
    if task.reference and sample.runs:
        say()
        title = f"Costs in {read_summary(out)['unit']}: {sample.stress}"
        show_table(
            ["stress test", "verdict", "cost", "reference", "module body's part"], _costs(sample, task.reference), title
        )
    if task.several_answers:
        say(f"\nThis task seems to have several right answers, and has no checker: {task.several_answers}.")
    for index, reason in task.unusable_stress_tests.items():
        say(f"Stress test {index} was left out: {reason}")
    peaks = read_memory(out).get(sample.model, {}).get("samples", {}).get(sample.task_id, [])
    if any(peaks[sample.sample : sample.sample + 1]):
        say(f"\nPeak memory: {format_bytes(peaks[sample.sample])}")


def _section(title: str, text: str) -> None:
    if text:
        say(f"\n{title}:\n" + "\n".join(f"    {line}" for line in text.rstrip("\n").split("\n")))


def _costs(sample: SampleResult, reference: Baseline) -> Iterable[list[object]]:
    for ours, theirs in zip(sample.runs, reference.runs, strict=False):
        yield [ours.test, ours.verdict, _cost(ours), _cost(theirs), _number(ours.setup_cost)]
    is_cut_off = sample.stress is Standing.CAPPED or any(run.capped for run in sample.runs)
    totals = _total(sample.cost, is_cut_off), _total(sample.reference_cost, any(run.capped for run in reference.runs))
    yield ["all", "", *totals, _number(sample.setup_cost)]


def _total(cost: int | None, is_a_bound: bool) -> str:
    return (">= " if is_a_bound and cost else "") + _number(cost)


def _cost(run: Run) -> str:
    readings = f" ({min(run.repetitions):,} to {max(run.repetitions):,})" if run.repetitions else ""
    return (">= " if run.capped else "") + _number(run.cost) + readings


def _number(value: int | None) -> str:
    return "-" if value is None else f"{value:,}"
