"""COFFE's four steps, joined by files beside the predictions. All knowledge of those files is here."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from coffe_core.errors import InputError, TaskError, one_task
from coffe_core.execution.jobs import Verdict
from coffe_core.formats.coffe import RENAMED
from coffe_core.formats.predictions import Predictions, model_name, read_predictions
from coffe_core.judging.consensus import Member, Role
from coffe_core.judging.costs import CostRow, CostTable, Measurement, count_row
from coffe_core.judging.stress import build_suite
from coffe_core.judging.verdicts import judge
from coffe_core.messages import progress, warn
from coffe_core.model.dataset import Dataset
from coffe_core.model.languages import Language
from coffe_core.model.tasks import Kind, Solution, Task, id_from_prompt, normal_prompt
from coffe_core.replies.extraction import extract
from coffe_core.replies.programs import Program
from coffe_core.runner import Runner, RunOptions, open_runner
from coffe_core.storage.outputs import Output
from coffe_core.storage.reading import read_json
from coffe_core.storage.writing import json_text
from coffe_eval.evaluation import refuse_only_passed
from coffe_eval.options import DEFAULT_OPTIONS, EvaluateOptions
from coffe_eval.scoring.metrics import chance_of_a_hit
from coffe_eval.scoring.prepared import keeps_unpassable, ready_to_judge
from coffe_eval.scoring.reference import best_ground_truth

FAILURE = 9999999999999999
FINAL_SCORES = {"efficient_at_1": "efficient@1", "speedup": "speedup"}
_SOLUTIONS, _PASSED, _INDEXES = "_SOLUTIONS.json", "_PASSED_SOLUTIONS.json", "_indexes.json"
_COST_FILES = {"instr_count": "_STRESSFUL_INSTRUCTION.json", "time": "_STRESSFUL_TIME.json"}
_GROUND_TRUTH = "gt"

Figures = dict[str, float | None]


@dataclass(frozen=True)
class Steps:
    """Each step returns a figure for each model, and the files that it wrote."""

    dataset: Dataset
    run: RunOptions = RunOptions()
    options: EvaluateOptions = DEFAULT_OPTIONS
    force: bool = False

    def compilable_rate(self, files: Sequence[Path]) -> tuple[Figures, list[Path]]:
        scores, documents = {}, {}
        for file in files:
            refuse_only_passed(file)
            model = read_predictions(file, one_model=True, dataset=self.dataset)
            found = {task.prompt: [_entry(task, reply) for reply in model.replies(task)] for task in self._tasks()}
            codes = [code for entries in found.values() for code, _ in entries]
            if not codes:
                raise InputError(f"no prediction in {file} matches a selected task of {self.dataset.info.name}.")
            self._check_matching(file, model, sum(not entries for entries in found.values()))
            scores[model.name] = fmean(code != -1 for code in codes)
            documents[file.with_name(model.name + _SOLUTIONS)] = found
        return dict(scores), self._write(documents, files)

    def correctness(self, files: Sequence[Path]) -> tuple[Figures, list[Path]]:
        models = [read_predictions(file, _stem(file, _SOLUTIONS, "compilable_rate")) for file in files]
        for file, model in zip(files, models, strict=True):
            refuse_only_passed(file)
            if model.name == _GROUND_TRUTH:
                raise InputError(f"COFFE's files call the ground truth {_GROUND_TRUTH}. Rename {file}.")
        stem = self.dataset.info.name.replace("/", "_") + "_all"
        own = [file.with_name(model.name + _PASSED) for file, model in zip(files, models, strict=True)]
        joined, indexes = files[0].with_name(stem + _PASSED), files[0].with_name(stem + _INDEXES)
        documents: dict[Path, dict[str, Any]] = {path: {} for path in [*own, joined, indexes]}

        def work(runner: Runner, task: Task) -> tuple[Solution | None, list[list[Solution]], list[int]]:
            replies = [model.replies(task) for model in models]
            ready = ready_to_judge(runner, task, keeps_unpassable(self.dataset.info))
            found = [[extract(reply, task, Language.PYTHON) for reply in each if reply.strip()] for each in replies]
            passed = [[solution for solution in each if judge(runner, ready, solution).passed] for each in found]
            return best_ground_truth(runner, ready, self.options), passed, [len(each) for each in replies]

        chances: dict[str, list[float]] = {model.name: [] for model in models}
        unanswered: Counter[str] = Counter()
        for task, (best, passed, sizes) in self._each_task(work, documents, files, self.run):
            listed = [(_GROUND_TRUTH, best)] if best else []
            for model, path, solutions, size in zip(models, own, passed, sizes, strict=True):
                documents[path][task.prompt] = [_stored(task, solution) for solution in solutions]
                chances[model.name].append(chance_of_a_hit(size, len(solutions), 1))
                unanswered[model.name] += not size
                listed += [(model.name, solution) for solution in solutions]
            documents[joined][task.prompt] = [_stored(task, solution) for _, solution in listed]
            documents[indexes][task.prompt] = [name for name, _ in listed]
        for file, model in zip(files, models, strict=True):
            self._check_matching(file, model, unanswered[model.name])
        return {name: fmean(each) if each else None for name, each in chances.items()}, self._write(documents, files)

    def costs(self, files: Sequence[Path], metric: str) -> tuple[Figures, list[Path]]:
        paths = [file.with_name(_stem(file, _PASSED, "correctness") + _COST_FILES[metric]) for file in files]
        lists = [read_predictions(file) for file in files]
        if metric == "instr_count" and self.run.counter == "time":
            raise InputError("-m instr_count cannot use --counter time. Pass -m time.")

        def work(runner: Runner, task: Task) -> list[list[list[float]]]:
            solutions = [[extract(code, task, Language.PYTHON) for code in each.replies(task)] for each in lists]
            cases = build_suite(runner, task).cases if any(solutions) else {}

            def costs(solution: Solution) -> list[float]:
                cells = count_row(runner, task, solution, cases, self.options.limits(task)).cells
                return [_stored_cost(cells.get(test), metric) for test in range(len(task.stress_tests))]

            return [list(map(costs, each)) for each in solutions]

        documents: dict[Path, dict[str, Any]] = {path: {metric: {}} for path in paths}
        run = replace(self.run, counter="time") if metric == "time" else self.run
        for task, tables in self._each_task(work, documents, files, run):
            for path, table in zip(paths, tables, strict=True):
                documents[path][metric][task.prompt] = table
        for file, listed in zip(files, lists, strict=True):
            self._check_matching(file, listed)
        return {}, self._write(documents, files)

    def final(self, files: Sequence[Path], metric: str, final: str, out: Path) -> tuple[Figures, list[Path]]:
        if len(files) != 2:
            raise InputError(f"-f needs -p INDEXES,COUNTS: the *{_INDEXES} and the *{_COST_FILES[metric]} file.")
        indexes, tables = _by_prompt(files[0], None), _by_prompt(files[1], metric)
        prompts = [normal_prompt(task.prompt) for task in self._tasks()]
        if (absent := sum(key not in indexes for key in prompts)) == len(prompts):
            raise InputError(f"no prompt in {files[0]} is that of a selected task of {self.dataset.info.name}.")
        if absent:
            warn(
                f"{absent} of the {len(prompts)} tasks are not in {files[0]}, and count as failed. "
                "Give every step the same --tasks and --limit."
            )
        try:
            models = dict.fromkeys(name for names in indexes.values() for name in names if name != _GROUND_TRUTH)
            pairs = {
                model: {
                    key: _pairs(_table(indexes.get(key, []), tables.get(key, []), metric), model) for key in prompts
                }
                for model in models
            }
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{files[0]} and {files[1]} do not list the same solutions. Run the steps again."
            ) from error
        scores: Figures = {}
        for model, by_task in pairs.items():
            finished = [pair for each in by_task.values() for pair in each if pair]
            if failed := sum(pair is None for each in by_task.values() for pair in each):
                warn(f"{model}: {failed} correct samples failed a stress test, reached the cap or have no reference.")
            spent = sum(cost for cost, _ in finished)
            if final == "speedup":
                scores[model] = sum(reference for _, reference in finished) / spent if spent else None
            else:
                sizes = _sample_counts(files[0].with_name(model + _SOLUTIONS), by_task)
                cheaper = {key: sum(bool(pair and pair[0] < pair[1]) for pair in each) for key, each in by_task.items()}
                scores[model] = fmean(chance_of_a_hit(sizes[key], cheaper[key], 1) for key in prompts)
        return scores, self._write({out / final_file(final): scores}, files)

    def _tasks(self) -> Iterator[Task]:
        seen: dict[str, str] = {}
        for task in self.dataset.tasks():
            if (other := seen.setdefault(id_from_prompt(task.prompt), task.id)) != task.id:
                raise InputError(
                    f"{other} and {task.id} have the same prompt, so COFFE's files cannot tell them apart. "
                    "Use `coffe-eval pipe`, or choose one with --tasks."
                )
            yield task

    def _check_matching(self, file: Path, model: Predictions, unanswered: int = 0) -> None:
        if not model.matched_any:
            raise InputError(f"no prediction in {file} matches a selected task of {self.dataset.info.name}.")
        if unmatched := model.unmatched():
            warn(f"{len(unmatched)} predictions in {file} match no selected task, such as {unmatched[0]}")
        if unanswered:
            warn(f"{unanswered} selected tasks have no prediction in {file}. They fail.")

    def _each_task(
        self, work: Callable[[Runner, Task], Any], documents: dict[Path, Any], files: Sequence[Path], run: RunOptions
    ) -> Iterator[tuple[Task, Any]]:
        self._outputs(documents, files)
        with open_runner(run, self.dataset.info) as runner:

            def attempt(task: Task) -> tuple[Task, Any] | None:
                try:
                    with one_task():
                        return task, work(runner, task)
                except TaskError as error:
                    warn(f"skipped {task.id}: {error}")
                    return None

            yield from filter(None, progress(runner.map_tasks(attempt, self._tasks()), "Running", self.dataset.size))

    def _outputs(self, paths: Iterable[Path], files: Sequence[Path]) -> list[Output]:
        inputs = [*self.dataset.files, *files]
        return [Output.file(path, inputs=inputs, force=self.force, repeatable=True) for path in paths]

    def _write(self, documents: dict[Path, Any], files: Sequence[Path]) -> list[Path]:
        with ExitStack() as drafts:
            for output, (path, document) in zip(self._outputs(documents, files), documents.items(), strict=True):
                (drafts.enter_context(output.draft()) / path.name).write_text(json_text(document))
        return list(documents)


def final_file(final: str) -> str:
    return f"{final}_results.json"


def _entry(task: Task, reply: str) -> list[Any]:
    solution = extract(reply, task, Language.PYTHON)
    program = Program.parse(solution.code)
    is_code = program and program.tree.body and not program.returns_at_top_level
    return _stored(task, solution) if is_code else [-1, task.kind is Kind.STDIN]


def _stored(task: Task, solution: Solution) -> list[Any]:
    """COFFE calls every function `solution`. A second name for it changes nothing else, as renaming might."""
    code, program = solution.code, Program.parse(solution.code)
    if task.kind is Kind.FUNCTION and program and RENAMED not in program.binds:
        entry = solution.entry_point or task.entry_point or ""
        if entry.partition(".")[0] in program.binds:
            code = f"{code.rstrip()}\n{RENAMED} = {entry.replace('.', '().')}\n"
    return [code, task.kind is Kind.STDIN]


def _stem(file: Path, suffix: str, earlier_step: str) -> str:
    name = model_name(file) + ".json"
    if not name.endswith(suffix):
        raise InputError(f"this step reads a *{suffix} file, not {file}. `-m {earlier_step}` writes one.")
    return name.removesuffix(suffix)


def _by_prompt(file: Path, metric: str | None) -> dict[str, list[Any]]:
    document = read_json(file)
    document = document.get(metric) if metric and isinstance(document, dict) else document
    if not isinstance(document, dict) or not all(isinstance(value, list) for value in document.values()):
        expected = f"the costs that -m {metric} writes" if metric else "lists by prompt, as -m correctness writes them"
        raise InputError(f"{file} does not hold {expected}. The order is -p INDEXES,COUNTS.")
    return {normal_prompt(prompt): value for prompt, value in document.items()}


def _stored_cost(cell: Measurement | None, metric: str) -> float:
    if cell is None or cell.cost is None or cell.verdict is not Verdict.PASS:
        return FAILURE
    return cell.cost / 1e9 if metric == "time" else cell.cost


def _table(names: list[str], costs: list[list[float]], metric: str) -> CostTable:
    """The files do not say why a run failed, so it is taken for a crash."""
    scale, rows = 1e9 if metric == "time" else 1, {}
    for number, (name, row) in enumerate(zip(names, costs, strict=True)):
        member = Member(name, Solution(code=""), Role.TRUSTED if name == _GROUND_TRUTH else Role.CANDIDATE, number)
        cells = (
            Measurement(Verdict.PASS, round(cost * scale))
            if cost < FAILURE
            else Measurement(Verdict.RUNTIME_ERROR, None)
            for cost in row
        )
        rows[member] = CostRow(dict(enumerate(cells)))
    if len({len(row.cells) for row in rows.values()}) > 1:
        raise ValueError("the solutions differ in their numbers of tests")
    return CostTable(rows)


def _pairs(table: CostTable, model: str) -> list[tuple[int, int] | None]:
    """Each sample's cost and the reference's, on the tests that the reference finished. None if it has no cost."""
    trusted = [row for member, row in table.rows.items() if member.role is Role.TRUSTED]
    table = table.on([test for row in trusted for test, cell in row.cells.items() if cell.is_sound])
    totals, best = table.totals(), table.best()
    samples = (member for member in table.rows if member.name == model)
    return [(totals[member], totals[best]) if best and member in totals else None for member in samples]


def _sample_counts(solutions: Path, correct: dict[str, list[Any]]) -> Counter[str]:
    """The last step's files list only the correct samples, so their number has to come from the first step's."""
    listed = _by_prompt(solutions, None) if solutions.exists() else {key: [None] for key in correct}
    sizes = Counter({key: len(entries) for key, entries in listed.items()})
    if any(len(pairs) > sizes[key] for key, pairs in correct.items()):
        raise InputError(f"efficient_at_1 needs the number of samples of each task, from {solutions}. Put it back.")
    if not solutions.exists():
        warn(f"{solutions} is missing, so we take it that each task had one sample.")
    return sizes
