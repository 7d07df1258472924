"""Predictions in, scores out: what `coffe-eval pipe` does."""

from collections import ChainMap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from coffe_core import __version__
from coffe_core.catalogue import demo_predictions
from coffe_core.errors import InputError, TaskError, one_task
from coffe_core.formats.patching import unapplied_patches
from coffe_core.formats.predictions import Predictions, model_name, read_predictions
from coffe_core.messages import progress, warn
from coffe_core.model.dataset import ContentDigest, Dataset, Skipped
from coffe_core.model.languages import Language, chosen_language
from coffe_core.model.tasks import Task
from coffe_core.runner import Runner, RunOptions, open_runner
from coffe_core.storage.outputs import Output
from coffe_core.storage.paths import cache_folder
from coffe_core.terminal.printing import one_line
from coffe_eval.options import ALL_TASKS, DEFAULT_OPTIONS, EvaluateOptions, Selection
from coffe_eval.reporting.report import write_report
from coffe_eval.results.earlier import Earlier, refuse_to_lose, write_sources
from coffe_eval.results.folder import FILES, REPORT, write_dataset_place, write_results
from coffe_eval.results.replay import Replay
from coffe_eval.results.rows import TaskResult
from coffe_eval.results.spool import Spool
from coffe_eval.results.summary import DatasetSummary, ModelSummary, Summary
from coffe_eval.scoring.samples import Prediction, score_task

PredictionFiles = Path | str | Sequence[Path | str] | Mapping[str, Path | str]
_Question = tuple[Task, dict[str, list[Prediction]]]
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

    A model is named after its file, unless `predictions` maps names to files. The results of other models in
    `out` stay beside the new ones. If they cannot, they are replaced only with `force`, as are files that are not ours.
    """
    out, files = Path(out), named_files(predictions)
    for file in files.values():
        refuse_only_passed(file)
    chosen = selection.open(dataset)
    output = results_output(chosen, out, files.values(), force)
    with open_runner(run, chosen.info) as runner, closing(Spool()) as spool, closing(Spool()) as merged:
        job = _Evaluation(runner, chosen, files, selection, options)
        job.fitting(Earlier.of(out, files), force)  # So that a refusal comes before the work.
        if not force:
            refuse_to_lose(out, files, lambda: [task.id for task in chosen.tasks()])
        # A Dataset object may have been filtered in ways that its files do not show.
        summary = job.run(spool) if isinstance(dataset, Dataset) else job.replay_or_run(spool)
        # Several runs may be scoring into this folder at once.
        with FileLock(cache_folder() / "results.lock"), output.draft() as draft:
            if earlier := job.fitting(Earlier.of(out, files), force, summary, spool):
                for result in earlier.beside(spool.results()):
                    merged.add(result.model_dump_json(exclude_defaults=True))
                summary, spool = job.with_earlier(summary, earlier, merged), merged
            write_results(draft, summary, spool.results())
            write_sources(draft, out, files)
            write_dataset_place(draft, out, chosen)
            write_report(draft / REPORT, summary, spool.results)
    return summary.document()


def results_output(dataset: Dataset, out: Path, predictions: Iterable[Path], force: bool) -> Output:
    """Raises if the results may not be written there."""
    return dataset.output(out, FILES, predictions, force=force, repeatable=True)


def named_files(predictions: PredictionFiles) -> dict[str, Path]:
    if isinstance(predictions, Mapping):
        given = list(predictions.items())
    else:
        paths = [predictions] if isinstance(predictions, str | Path) else predictions
        given = [(model_name(Path(path)), path) for path in paths]
    files: dict[str, Path] = {}
    for raw_name, path in given:
        name = one_line(raw_name)
        if name in files:
            raise InputError(f"{files[name]} and {path} would both be the model {name}. Rename one of them.")
        files[name] = demo_predictions() if path == "demo" and not Path(path).is_file() else Path(path).expanduser()
        if not files[name].is_file():
            fault = "is a folder or a pipe. Name a file" if files[name].exists() else "does not exist"
            raise InputError(f"the prediction file {path} {fault}.")
    if not files:
        raise InputError("no prediction file was given. Pass -p FILE[,FILE...], or --model NAME to sample one.")
    return files


def refuse_only_passed(file: Path) -> None:
    if model_name(file).endswith("_PASSED_SOLUTIONS"):
        raise InputError(
            f"{file} lists only correct samples, so its scores would be too high. "
            "Pass the model's own *_SOLUTIONS.json, or to `pipe` its predictions."
        )


@dataclass(frozen=True)
class _Evaluation:
    runner: Runner
    dataset: Dataset
    files: dict[str, Path]
    selection: Selection
    options: EvaluateOptions

    def replay_or_run(self, spool: Spool) -> Summary:
        machine = self.runner.fingerprint(counted=False), self.runner.counter.name, self.runner.memory_bytes
        settings = list(self.files), self.selection, self.options, machine
        with closing(Replay(self.dataset, self.files.values(), settings)) as replay:
            summary = replay.load(spool)
            if summary and summary.fingerprint == self._fingerprint_like(summary.fingerprint):
                return summary
            spool.clear()
            summary = self.run(spool)
            # Why a task was skipped has to be said each time, and may have been mended since.
            if not summary.skipped:
                replay.store(summary, spool)
            return summary

    def run(self, spool: Spool) -> Summary:
        models = [
            read_predictions(path, name, one_model=True, dataset=self.dataset) for name, path in self.files.items()
        ]
        self._require_enough_samples(models)
        digest = ContentDigest()
        unusable = self._score_all(self._questions(models, digest), spool)
        ids, scored = self._scored(list(self.files), spool)
        scores = scored.pop("models")
        return Summary(
            toolkit=__version__,
            dataset=self._describe_dataset(ids),
            digest=digest.hexdigest(),
            unit=self.runner.counter.unit,
            models={model.name: self._with_unmatched(model, scores[model.name]) for model in models},
            skipped=(*self.dataset.skipped, *unusable),
            **self._settings(),
            **scored,
        )

    def fitting(
        self, earlier: Earlier | None, force: bool, summary: Summary | None = None, spool: Spool | None = None
    ) -> Earlier | None:
        """The earlier results, if the new ones can stand beside them. Otherwise it raises, unless `force`."""
        if earlier is None or (force and summary is None):
            return None
        settings = self._settings() | {"digest": summary.digest if summary else self._digest()}
        difference = earlier.difference(settings, self._fingerprint_like(earlier.summary.fingerprint))
        if not difference and spool and earlier.task_ids() != [result.task.task_id for result in spool.results()]:
            difference = "set of tasks that could be scored"
        if difference and not force:
            raise earlier.refusal(difference)
        if difference:
            warn(f"replacing the results of {', '.join(earlier.models)}, which have another {difference}.")
        return None if difference else earlier

    def with_earlier(self, summary: Summary, earlier: Earlier, merged: Spool) -> Summary:
        _, scored = self._scored([*earlier.models, *summary.models], merged)
        models = {name: earlier.summary.models[name] for name in earlier.models} | summary.models
        return summary.model_copy(update=scored | {"models": models})

    def _settings(self) -> dict[str, Any]:
        names = "cap", "cap_multiple", "margin", "patience", "all_ground_truths"
        settings = {name: getattr(self.options, name) for name in names}
        return settings | {"memory_limit": self.runner.memory_bytes >> 20}

    def _digest(self) -> str:
        digest = ContentDigest()
        for task in self.dataset.tasks():
            digest.add(task)
        return digest.hexdigest()

    def _scored(self, models: Sequence[str], spool: Spool) -> tuple[list[str], dict[str, Any]]:
        """The tasks' ids, and the fields of the summary that follow from their results."""
        from coffe_eval.scoring.scoreboard import Scoreboard

        board, counted = Scoreboard(models, self.options), False
        for result in spool.results():
            board.add(result)
            counted = counted or result.task.reference is not None
        if not board.ids:
            raise InputError(f"none of the selected tasks of {self.dataset.info.name} can be scored.")
        return board.ids, {
            "models": board.models(),
            "fingerprint": self._fingerprint(counted, board.languages),
            "comparisons": board.comparisons(),
            "test_groups": board.test_groups(),
            "stress_tests": board.stress_tests(),
            "unchecked_tests": board.unchecked_tests,
            "several_answers": board.several_answers,
            "unpassable": board.unpassable,
        }

    def _questions(self, models: list[Predictions], digest: ContentDigest) -> Iterator[_Question]:
        for task in self.dataset.tasks():
            digest.add(task)
            yield task, {model.name: self._predictions(model, task) for model in models}

    def _predictions(self, model: Predictions, task: Task) -> list[Prediction]:
        asked = chosen_language(self.selection.language)
        return [
            (reply, named or asked) for reply, named in zip(model.replies(task), model.languages(task), strict=True)
        ]

    def _fingerprint(self, counted: bool, languages: Collection[Language]) -> dict[str, str]:
        parts = [self.runner.fingerprint(counted, language) for language in Language if language in languages]
        return dict(ChainMap(self.runner.fingerprint(counted), *parts))

    def _fingerprint_like(self, earlier: Mapping[str, str]) -> dict[str, str]:
        """This machine's, for the counter and the compilers that an earlier one has."""
        return self._fingerprint("counter" in earlier, [each for each in Language if f"{each}_compiler" in earlier])

    def _require_enough_samples(self, models: list[Predictions]) -> None:
        most = max(self.options.k, default=1)
        for task in self.dataset.tasks() if most > 1 else ():
            for model in models:
                if 0 < (count := len(model.replies(task))) < most:
                    raise InputError(
                        f"-k {most} needs {most} samples a task, but {self.files[model.name]} has {count} "
                        f"for {task.id}. Lower -k, or sample more."
                    )

    def _score_all(self, questions: Iterator[_Question], spool: Spool) -> list[Skipped]:
        unusable = []
        for result in progress(self.runner.map_tasks(self._score, questions), "Scoring", self.dataset.size):
            if isinstance(result, Skipped):
                warn(f"skipped {result.place}: {result.reason}")
                unusable.append(result)
            else:
                spool.add(result.model_dump_json(exclude_defaults=True))
        return unusable

    def _score(self, question: _Question) -> TaskResult | Skipped:
        try:
            with one_task():
                return score_task(self.runner, *question, self.dataset.info, self.options)
        except TaskError as error:
            return Skipped(question[0].id, str(error))

    def _with_unmatched(self, model: Predictions, scores: ModelSummary) -> ModelSummary:
        unmatched = model.unmatched()
        if unmatched and not model.matched_any and replace(self.selection, language=None) == ALL_TASKS:
            raise InputError(
                f"no prediction in {self.files[model.name]} matches a task of {self.dataset.info.name}: "
                f"the first is for {unmatched[0]}. Check that the file is for this dataset."
            )
        return scores.replace(unmatched_predictions=len(unmatched), unmatched_examples=unmatched[:5])

    def _describe_dataset(self, ids: list[str]) -> DatasetSummary:
        info = self.dataset.info
        return DatasetSummary(
            name=info.name,
            version=info.version,
            patches=tuple(patch.id for patch in info.patches),
            unapplied_patches=tuple(unapplied_patches(info, ids)),
            selection=self.selection.described(),
        )
