"""Scoring one reply with one call, as a trainer or an agent needs it."""

import os
import threading
import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Self

from coffe_core.errors import InputError, TaskError, one_task
from coffe_core.judging.consensus import ground_truths
from coffe_core.messages import warn
from coffe_core.model.dataset import Dataset
from coffe_core.model.index import TaskIndex
from coffe_core.model.languages import Language, chosen_language
from coffe_core.model.tasks import Solution
from coffe_core.runner import Runner, RunOptions, open_runner
from coffe_core.storage.reading import well_formed
from coffe_eval.options import ALL_TASKS, EvaluateOptions, Selection
from coffe_eval.results.rows import Baseline, SampleResult
from coffe_eval.reward import Reward, default_reward
from coffe_eval.scoring.diagnosis import diagnose
from coffe_eval.scoring.feedback import feedback_text
from coffe_eval.scoring.prepared import PreparedTask
from coffe_eval.scoring.samples import facts_of, with_stated_language

TRAINING_OPTIONS = EvaluateOptions(cap_multiple=30, patience=0.5)
"""A slow sample costs little more time than 30 runs of the reference."""
_TASKS_KEPT, _SAMPLES_KEPT = 32, 256

Arguments = tuple[str, str] | tuple[str, str, str | None]


class Score(SampleResult):
    """The fields of a row of `samples.jsonl`, and the reward."""

    reward: float


@dataclass(frozen=True)
class _Settings:
    dataset: Dataset | str | Path
    selection: Selection
    options: EvaluateOptions
    run: RunOptions
    counts: bool


class Scorer:
    """Safe in threads. A copy in another process, by a fork or by pickling, starts sandboxes of its own.

    A fault of the machine raises MachineError, and a task that cannot judge raises TaskError. Neither is a score.
    """

    def __init__(
        self,
        dataset: Dataset | str | Path,
        *,
        selection: Selection = ALL_TASKS,
        options: EvaluateOptions = TRAINING_OPTIONS,
        run: RunOptions = RunOptions(),
        reward: Reward = default_reward,
        counts: bool = True,
    ) -> None:
        """Without `counts` it runs only the correctness tests."""
        self._settings, self._reward = _Settings(dataset, selection, options, run, counts), reward
        self._by_process = {os.getpid(): _Session(self._settings)}

    def score(self, task_id: str, reply: str, language: str | None = None) -> Score:
        """`reply` is a model's raw answer, or bare code."""
        row = self._session().row(task_id, reply, language)
        return Score(**vars(row), reward=self._reward(row))

    def score_batch(self, samples: Iterable[Arguments]) -> list[Score | TaskError]:
        """The arguments of `score` for each, in parallel. A task that cannot judge gives its error in its place."""

        def attempt(sample: Arguments) -> Score | TaskError:
            try:
                return self.score(*sample)
            except TaskError as error:
                return error

        return list(self._session().runner.map_tasks(attempt, samples))

    def feedback(self, task_id: str, reply: str, language: str | None = None, *, with_reference: bool = False) -> str:
        """Why it fails, or why it is slow, in a few lines that hold no expected output."""
        session = self._session()
        row, prepared = session.row(task_id, reply, language), session.prepared(task_id)
        reference = session.reference(task_id, row.language)
        diagnosis = diagnose(session.fresh, prepared.task, row, reference) if reference and row.cost_ratio else None
        facts = facts_of(prepared.task, prepared, self._settings.options)
        text = feedback_text(row, facts, diagnosis, session.runner.counter.unit)
        return f"{text}\nThe reference:\n{reference.code}" if with_reference and reference else text

    def close(self) -> None:
        if session := self._by_process.get(os.getpid()):
            session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        if isinstance(self._settings.dataset, Dataset):
            raise InputError("a Scorer can be pickled only if it was given its dataset's name or path.")
        return {**vars(self), "_by_process": {}}

    def _session(self) -> "_Session":
        if (session := self._by_process.get(os.getpid())) is None:
            session = self._by_process.setdefault(os.getpid(), _Session(self._settings))
        if not session.close.alive:
            raise InputError("this Scorer has been closed.")
        return session


class _Session:
    """What one process holds. A task's own runs go into the cache. A sample's do not, so that the cache stays small."""

    def __init__(self, settings: _Settings) -> None:
        self._settings, self._dataset = settings, settings.selection.open(settings.dataset)
        self.runner = open_runner(settings.run, self._dataset.info)
        self.fresh, self._index = self.runner.uncached(), TaskIndex(self._dataset)
        self.close = weakref.finalize(self, _close, os.getpid(), self.runner, self._index)
        self._turns: weakref.WeakValueDictionary[object, threading.Semaphore] = weakref.WeakValueDictionary()
        self._lock = threading.Lock()
        self._prepared = lru_cache(_TASKS_KEPT)(self._prepare)
        self._scored = lru_cache(_SAMPLES_KEPT)(self._score)
        self._warn_once = cache(warn)

    def prepared(self, task_id: str) -> PreparedTask:
        with self._turn(task_id):
            return self._prepared(task_id)

    def reference(self, task_id: str, language: Language) -> Baseline | None:
        prepared = self.prepared(task_id)
        return prepared.costs(language).baseline() if prepared.task.stress_tests else None

    def row(self, task_id: str, reply: str, language: str | None) -> SampleResult:
        if not (isinstance(task_id, str) and isinstance(reply, str)):
            raise InputError(f"a task's id and a reply must be text, not {task_id!r:.40} and {reply!r:.40}.")
        named = chosen_language(language or self._settings.selection.language)
        try:
            with one_task():
                solution = self.prepared(task_id).solution_in(well_formed(reply), named)
                with self._turn((task_id, solution)):  # A group of rollouts often holds one solution many times.
                    return self._scored(task_id, solution, named)
        except TaskError as error:
            raise type(error)(f"{task_id} cannot be scored: {error}.") from error

    def _prepare(self, task_id: str) -> PreparedTask:
        task = self._index.task(task_id)
        task = task if self._settings.counts else task.replace(stress_tests=())
        return PreparedTask(self.runner, task, self._dataset.info, self._settings.options)

    def _score(self, task_id: str, solution: Solution | None, named: Language | None) -> SampleResult:
        prepared = self.prepared(task_id)
        row = with_stated_language(prepared.score(self.fresh, solution).sample, named)
        if row.passed and prepared.task.stress_tests and not ground_truths(prepared.task, row.language):
            self._warn_once(
                f"some tasks have no ground truth in {row.language.row.title}, so speed earns no reward there. "
                f'If the dataset has such solutions, Selection(language="{row.language}") reads them.'
            )
        # Also for a failing sample, so that no row depends on which came before it.
        return row.beside(self.reference(task_id, row.language))

    def _turn(self, work: object) -> threading.Semaphore:
        with self._lock:
            return self._turns.setdefault(work, threading.Semaphore())


def _close(process: int, runner: Runner, index: TaskIndex) -> None:
    """A fork must leave its parent's sandboxes alone."""
    if process == os.getpid():
        runner.close()
        index.close()
