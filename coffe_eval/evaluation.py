"""Predictions in, scores out: what `coffe-eval pipe` does."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from coffe_core import __version__
from coffe_core.catalogue import demo_predictions
from coffe_core.console import progress, warn
from coffe_core.dataset import ContentDigest, Dataset, Skipped
from coffe_core.errors import InputError, TaskError
from coffe_core.model import Task
from coffe_core.patching import unapplied_patches
from coffe_core.predictions import Predictions, model_name, read_predictions
from coffe_core.runner import Runner, RunOptions, open_runner
from coffe_eval.folder import FILES, FORMAT, FORMAT_VERSION, read_summary, write_results
from coffe_eval.options import ALL_TASKS, DEFAULT_OPTIONS, EvaluateOptions, Selection
from coffe_eval.ownership import check_free, claimed
from coffe_eval.replay import Replay
from coffe_eval.results import TaskResult
from coffe_eval.scoring import score_task
from coffe_eval.spool import Spool

PredictionFiles = Path | str | Sequence[Path | str] | Mapping[str, Path | str]
_Question = tuple[Task, dict[str, list[str]]]
"""A task, and each model's replies to it."""


def evaluate(
    dataset: Dataset | str | Path,
    out: Path | str,
    predictions: PredictionFiles,
    *,
    selection: Selection = ALL_TASKS,
    options: EvaluateOptions = DEFAULT_OPTIONS,
    run: RunOptions = RunOptions(),
    force: bool = False,
) -> dict[str, Any]:
    """Score prediction files, write the results into the folder `out`, and return the summary.

    A model is named after its file, unless `predictions` maps names to files. Our own earlier results in
    `out` are replaced; other files of the same names only with `force`.
    """
    out, files = Path(out), named_files(predictions)
    for file in files.values():
        refuse_only_passed(file)
    chosen = selection.open(dataset)
    _spare_the_inputs(out, chosen, files)
    check_free(out, FILES, force)
    with open_runner(run, chosen.info) as runner, closing(Spool()) as spool:
        job = _Evaluation(runner, chosen, files, selection, options)
        # A Dataset object may have been filtered in ways that its files do not show.
        repeatable = chosen.path and not isinstance(dataset, Dataset)
        summary = job.replay_or_run(spool) if repeatable else job.run(spool)
        with claimed(out, FILES, force):
            _say_what_is_replaced(out, summary)
            write_results(out, summary, spool.results)
    return summary


def named_files(predictions: PredictionFiles) -> dict[str, Path]:
    if isinstance(predictions, Mapping):
        given = list(predictions.items())
    else:
        paths = [predictions] if isinstance(predictions, str | Path) else predictions
        given = [(model_name(Path(path)), path) for path in paths]
    files: dict[str, Path] = {}
    for name, path in given:
        if name in files:
            raise InputError(f"{files[name]} and {path} would both be the model {name}. Rename one of them.")
        files[name] = demo_predictions() if path == "demo" and not Path(path).is_file() else Path(path).expanduser()
        if not files[name].is_file():
            fault = "is a folder or a pipe. Name a file" if files[name].exists() else "does not exist"
            raise InputError(f"the prediction file {path} {fault}.")
    if not files:
        raise InputError("no prediction file was given. Pass -p FILE[,FILE...].")
    return files


def refuse_only_passed(file: Path) -> None:
    if model_name(file).endswith("_PASSED_SOLUTIONS"):
        raise InputError(
            f"{file} lists only correct samples, so its scores would be too high. "
            "Pass the model's own *_SOLUTIONS.json, or to `pipe` its predictions."
        )


def _spare_the_inputs(out: Path, dataset: Dataset, files: dict[str, Path]) -> None:
    targets = {(out / name).resolve() for name in FILES}
    for file in files.values():
        if file.resolve() in targets:
            raise InputError(f"{file} is a prediction file, and the results would replace it. Choose another OUT.")
    if dataset.path and dataset.path.resolve() in {*targets, out.resolve()}:
        raise InputError(f"{dataset.path} is the dataset that is being read. Choose another OUT.")


def _say_what_is_replaced(out: Path, summary: dict[str, Any]) -> None:
    with suppress(InputError, LookupError, TypeError):
        earlier = read_summary(out)
        if earlier["digest"] != summary["digest"] or earlier["models"].keys() - summary["models"].keys():
            what = f"{', '.join(earlier['models'])} on {earlier['dataset']['name']}"
            warn(f"replacing the earlier results in {out} ({what}). The cache still has their runs.")


@dataclass(frozen=True)
class _Evaluation:
    runner: Runner
    dataset: Dataset
    files: dict[str, Path]
    selection: Selection
    options: EvaluateOptions

    def replay_or_run(self, spool: Spool) -> dict[str, Any]:
        settings = list(self.files), self.selection, self.options, self.runner.fingerprint(counted=False)
        with closing(Replay(self.dataset, self.files.values(), (settings, self.runner.counter.name))) as replay:
            summary = replay.load(spool)
            if summary and summary["fingerprint"] == self.runner.fingerprint("counter" in summary["fingerprint"]):
                return summary
            spool.clear()
            summary = self.run(spool)
            # Why a task was skipped has to be said each time, and may have been mended since.
            if not summary["skipped"]:
                replay.store(summary, spool)
            return summary

    def run(self, spool: Spool) -> dict[str, Any]:
        from coffe_eval.summary import Scoreboard

        models = [read_predictions(path, name, one_model=True) for name, path in self.files.items()]
        digest = ContentDigest()
        unusable = self._score_all(self._questions(models, digest), spool)
        board, ids, counted = Scoreboard(list(self.files), self.options.k), [], False
        for result in spool.results():
            board.add(result)
            ids.append(result.task.task_id)
            counted = counted or result.task.reference is not None
        if not ids:
            raise InputError(f"none of the selected tasks of {self.dataset.info.name} can be scored.")
        scores = board.summary()
        for model in models:
            self._note_unmatched(model, scores["models"][model.name])
        return {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "toolkit": __version__,
            "dataset": self._describe_dataset(ids),
            "digest": digest.hexdigest(),
            "fingerprint": self.runner.fingerprint(counted),
            "unit": self.runner.counter.unit,
            "cap": self.options.cap,
            **scores,
            "skipped": [asdict(each) for each in [*self.dataset.skipped, *unusable]],
        }

    def _questions(self, models: list[Predictions], digest: ContentDigest) -> Iterator[_Question]:
        most = max(self.options.k, default=1)
        for task in self.dataset.tasks():
            digest.add(task)
            replies = {model.name: model.replies(task) for model in models}
            for name, given in replies.items():
                if 0 < len(given) < most:
                    raise InputError(
                        f"-k {most} needs {most} samples a task, but {self.files[name]} has {len(given)} "
                        f"for {task.id}. Lower -k, or sample more."
                    )
            yield task, replies

    def _score_all(self, questions: Iterator[_Question], spool: Spool) -> list[Skipped]:
        unusable = {}
        finished = _in_any_order(self._score, questions, self.runner.workers + 1)
        for position, result in progress(finished, "scoring", self.selection.limit):
            if isinstance(result, Skipped):
                warn(f"skipped {result.place}: {result.reason}")
                unusable[position] = result
            else:
                spool.put(position, result.model_dump_json(exclude_defaults=True))
        return [unusable[position] for position in sorted(unusable)]

    def _score(self, question: _Question) -> TaskResult | Skipped:
        try:
            return score_task(self.runner, *question, self.options)
        except TaskError as error:
            return Skipped(question[0].id, str(error))

    def _note_unmatched(self, model: Predictions, scores: dict[str, Any]) -> None:
        unmatched = model.unmatched()
        scores["unmatched_predictions"], scores["unmatched_examples"] = len(unmatched), unmatched[:5]
        if unmatched and not model.matched_any and self.selection == ALL_TASKS:
            raise InputError(
                f"no prediction in {self.files[model.name]} matches a task of {self.dataset.info.name}: "
                f"the first is for {unmatched[0]}. Check that the file is for this dataset."
            )

    def _describe_dataset(self, ids: list[str]) -> dict[str, Any]:
        info = self.dataset.info
        return {
            "name": info.name,
            "version": info.version,
            "patches": [patch.id for patch in info.patches],
            "unapplied_patches": list(unapplied_patches(info, ids)),
            "selection": self.selection.described(),
        }


def _in_any_order(
    work: Callable[[_Question], TaskResult | Skipped], questions: Iterator[_Question], threads: int
) -> Iterator[tuple[int, TaskResult | Skipped]]:
    """With each result's position. Under `Runner.map`, which keeps the order, one slow task would hold up the rest."""
    pool, numbered = ThreadPoolExecutor(threads), enumerate(questions)
    running: dict[Future[TaskResult | Skipped], int] = {}
    try:
        while True:
            running |= {
                pool.submit(work, each): position for position, each in islice(numbered, 2 * threads - len(running))
            }
            if not running:
                return
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(done), done.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
