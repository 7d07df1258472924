"""The `Scorer` as TRL and verl call it, and a dataset's prompts as they read them. Neither is imported."""

import json
import os
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from coffe_core.errors import InputError, TaskError
from coffe_core.execution.machine import usable_cores
from coffe_core.judging.jury import UncheckableAnswer
from coffe_core.messages import warn
from coffe_core.model.dataset import Dataset
from coffe_core.model.languages import Language, chosen_language
from coffe_core.runner import RunOptions
from coffe_core.storage.outputs import Output
from coffe_eval.options import ALL_TASKS, Selection
from coffe_eval.prompts import usual_prompt
from coffe_eval.scorer import Score, Scorer

TRAINERS = ("trl", "verl")
_VERL_PROCESSES = 8

_scorers: dict[tuple[str, Selection, RunOptions], Scorer] = {}
_opening = threading.Lock()


class TrlReward:
    """For `GRPOTrainer(reward_funcs=...)`. The training set needs the column `task_id`."""

    __name__ = "coffe_reward"

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self._reported: set[str] = set()

    def __call__(
        self, prompts: Sequence[Any], completions: Sequence[Any], completion_ids: Any = None, **columns: Any
    ) -> list[float | None]:
        """None, which leaves a sample out, where its task cannot judge. A fault of the machine ends the training."""
        if "task_id" not in columns:
            raise InputError("the training set has no column task_id. `training_rows` gives rows that have it.")
        languages = columns.get("language") or [None] * len(completions)
        results = self.scorer.score_batch(zip(columns["task_id"], map(_text_of, completions), languages, strict=True))
        return list(map(self._reward_for, results))

    def _reward_for(self, result: Score | TaskError) -> float | None:
        if isinstance(result, Score):
            return result.reward
        if isinstance(result, UncheckableAnswer):  # Or a model would learn to escape a zero in this way.
            return 0.0
        if str(result) not in self._reported:
            self._reported.add(str(result))
            warn(f"{result} Its samples get no reward.")
        return None


def verl_reward(
    data_source: str,
    solution_str: str,
    ground_truth: str,
    extra_info: dict[str, Any] | None = None,
    *,
    dataset: str | None = None,
    workers: int | None = None,
    runtime: str | None = None,
    cluster: str | None = None,
    **others: Any,
) -> dict[str, float]:
    """`ground_truth` is the task's id, and `data_source` its dataset unless `dataset` names that.

    verl cannot leave a sample out, so a task that cannot judge raises. A release has no such task.
    """
    selection = Selection(language=(extra_info or {}).get("language") or None)
    own_share = None if cluster else max(1, usable_cores() // _VERL_PROCESSES)
    key = dataset or data_source, selection, RunOptions(workers=workers or own_share, runtime=runtime, cluster=cluster)
    with _opening:
        if key not in _scorers:
            _scorers[key] = Scorer(key[0], selection=selection, run=key[2])
    try:
        result = _scorers[key].score(ground_truth, solution_str)
    except UncheckableAnswer:
        return {"score": 0.0, "acc": 0.0, "clearly_efficient": 0.0}
    # Not `passed`, which forgives a wrong answer on a stress test that no validator has seen.
    is_right = result.reward > 0
    return {"score": result.reward, "acc": float(is_right), "clearly_efficient": float(result.clearly_efficient)}


def training_rows(
    dataset: Dataset | str | Path, trainer: str = "trl", *, selection: Selection = ALL_TASKS
) -> Iterator[dict[str, Any]]:
    """A row for each task, with the prompt that `coffe-eval sample` sends, and the language that this asks for."""
    if trainer not in TRAINERS:
        raise InputError(f"--format {trainer} is unknown. Choose from {', '.join(TRAINERS)}.")
    chosen, language = selection.open(dataset), chosen_language(selection.language) or Language.PYTHON
    source = chosen.catalogue_name or os.path.abspath(chosen.path or "")
    for index, task in enumerate(chosen.tasks()):
        prompt = [{"role": "user", "content": usual_prompt(chosen.info, task, language)}]
        if trainer == "trl":
            yield {"prompt": prompt, "task_id": task.id, "language": str(language)}
        else:
            yield {
                "data_source": source,
                "prompt": prompt,
                "ability": "code",
                "reward_model": {"style": "rule", "ground_truth": task.id},
                "extra_info": {"index": index, "language": str(language)},
            }


def write_training_rows(dataset: str, trainer: str, out: Path, selection: Selection, force: bool) -> int:
    """As Parquet, or as JSON Lines. Returns their number."""
    if out.suffix not in (".parquet", ".jsonl"):
        raise InputError(f"--out must end in .parquet or .jsonl, and {out} does not.")
    chosen = selection.open(dataset)
    output = Output.file(out, inputs=chosen.files, force=force)
    rows = list(training_rows(chosen, trainer, selection=Selection(language=selection.language)))
    with output.draft() as draft:
        if out.suffix == ".parquet":
            import pyarrow.parquet  # type: ignore[import-untyped]

            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), draft / out.name)
        else:
            (draft / out.name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return len(rows)


def _text_of(completion: Any) -> str:
    """A completion is text, or a conversation whose last word from the model counts."""
    if isinstance(completion, str):
        return completion
    said = [message.get("content") or "" for message in completion if message.get("role", "assistant") == "assistant"]
    content = said[-1] if said else ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
