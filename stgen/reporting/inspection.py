"""One task's tests in full: what `stgen show` prints."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from coffe_core.errors import InputError
from coffe_core.model.dataset import Dataset
from coffe_core.model.syntax import literal
from coffe_core.model.tasks import Kind, Task
from coffe_core.storage.outputs import Output
from coffe_core.terminal.printing import say, show_table
from stgen.reporting.evidence import Evidence, Funnel, KeptTest, SolutionReport, Status, read_evidence
from stgen.reporting.report import TaskPage, cost_on, needs_a_look, show, size_of, suite_cost, write_report
from stgen.reporting.review import factor_in_words


def show_all(dataset: Dataset, report: Path | None, force: bool = False) -> None:
    """A task with no evidence, as in a release, has only its stored review."""
    output = Output.file(report, inputs=dataset.files, force=force) if report else None
    known = {each.task_id: each for each in read_evidence(dataset.path)} if dataset.path else {}
    pages = []
    for task in dataset.tasks():
        review = task.review and task.review.as_counted()
        bare = Evidence(task_id=task.id, status=Status.NONE, reason="stgen has not reviewed it", review=review)
        pages.append(TaskPage.of(task, known.get(task.id, bare.replace(funnel=Funnel(kept=len(task.stress_tests))))))
    show([page.evidence for page in pages])
    if output and report:
        with output.draft() as draft:
            write_report(draft / report.name, dataset.info.name, pages)


def show_task(dataset: Dataset, task_id: str) -> None:
    task = next(dataset.select([task_id]).tasks())
    stored = read_evidence(dataset.path) if dataset.path else ()
    evidence = next((each for each in stored if each.task_id == task.id), None)
    name = f"{task.id} ({task.title})" if task.title else task.id
    review = task.review.as_counted() if task.review else evidence and evidence.review
    say(f"{name}: {review.quality}. {review.reason}" if review else f"{name} has no verdict.")
    _section("The suite reaches", "\n".join(map(str, review.limits)) if review else None)
    _section(f"Input specification ({task.specification_origin})", task.specification)
    _section(f"Contract ({task.contract_origin or 'dataset'})", task.contract)
    for key, source in task.generators.items():
        _section(f"Generator {key}", source if source != task.specification else None)
    for number, test in enumerate(task.stress_tests):
        known = (
            each for each in (evidence.tests if evidence else ()) if test.input and each.digest == test.input.digest
        )
        _section(f"Test {number}", "\n".join(_lines(task, number, next(known, None))))
    if evidence and evidence.solutions:
        rows = (_row(solution, evidence.tests) for solution in evidence.solutions)
        say()
        show_table(("solution", f"{evidence.unit} on the suite", "times the best", "tests counted to the end"), rows)
    if evidence and evidence.spread_after is not None:
        numbers = ", ".join(map(str, evidence.spread_tests))
        say(f"\nThe spread is {evidence.spread_after:.2f}, on the tests that all solutions were counted on: {numbers}.")
    if task.spare_stress_tests:
        say(f"\nEarlier tests that are kept as spares, and are not scored: {len(task.spare_stress_tests)}.")
    _section("Needs a look", "\n".join(needs_a_look(evidence)) if evidence else None)
    _section("Notes", "\n".join(evidence.notes) if evidence else None)


def write_input(dataset: Dataset, task_id: str, number: int, path: Path, force: bool = False) -> None:
    """A program's input as it is, and a function's arguments as a Python list."""
    task = next(dataset.select([task_id]).tasks())
    if not 0 <= number < len(task.stress_tests):
        raise InputError(f"{task.id} has {len(task.stress_tests)} stress tests, counted from 0. Check --test.")
    if (given := task.stress_tests[number].input) is None:
        raise InputError(f"stress test {number} of {task.id} has only a recipe. `curate release` builds its input.")
    text = given.get() if task.kind is Kind.STDIN else literal(given.get()) + "\n"
    Output.file(path, inputs=dataset.files, force=force).write(text)


def _lines(task: Task, number: int, kept: KeptTest | None) -> Iterator[str]:
    test = task.stress_tests[number]
    if recipe := test.recipe:
        settings = "".join(f", {name}={value}" for name, value in recipe.parameters.items())
        name, author = recipe.generator or recipe.kind, recipe.origin or "user"
        source = "our reading of the statement" if author == "inferred" else f"{name}, written by {author}"
        yield f"from    {source}, size {recipe.size:,}, seed {recipe.seed}{settings}"
    elif kept:
        yield f"from    {kept.generator}"
    yield f"input   {test.input.preview(160) if test.input else 'not built yet'}"
    yield f"answer  {test.output.preview(160) if test.output else 'left to the ground truths'}"
    yield f"valid   {test.validity}"
    if kept:
        yield from [f"reach   {size_of(kept)}"] if kept.reach else []
        yield from (f"cost    {cost_on(kept, name):>24}  {name}" for name in [*kept.costs, *kept.lower_bounds])
    elif task.reference and number < len(task.reference.costs):
        yield f"cost    {task.reference.costs[number]:,}  the reference"


def _row(solution: SolutionReport, tests: Sequence[KeptTest]) -> tuple[str, str, str, str]:
    # That a solution costs at least a tenth of the best says nothing.
    is_telling = solution.factor and (solution.factor >= 1 or not solution.capped)
    factor = factor_in_words(solution.factor or 0, solution.capped) if is_telling else ""
    exposure = {True: ", exposed", False: ", NOT exposed", None: ""}[solution.exposed]
    finished = sum(solution.name in test.costs for test in tests)
    return solution.name, suite_cost(solution), factor + exposure, f"{finished} of {len(tests)}"


def _section(title: str, text: str | None) -> None:
    if text:
        say(f"\n{title}:\n" + textwrap.indent(text.rstrip(), "    "))
