"""Combining runs: a dataset with some of its tasks replaced by later versions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from coffe_core.errors import InputError
from coffe_core.formats.findings import mark
from coffe_core.formats.folder import folder_output, write_manifest, write_tasks
from coffe_core.judging.drawing import own_recipe
from coffe_core.messages import warn
from coffe_core.model.dataset import SELECTION, Dataset
from coffe_core.model.info import DatasetInfo, PatchNote, Remark
from coffe_core.model.tasks import GENERATED, Case, StressCase, Task, normal_prompt
from curation.companions import Companions, companion_files
from curation.wording import some

AboutATask = TypeVar("AboutATask", PatchNote, Remark)
Test = TypeVar("Test", Case, StressCase)


@dataclass
class Merge:
    replaced: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    """Tasks that the base lacks. They come last."""
    kept: int = 0
    kept_tests: Counter[str] = field(default_factory=Counter)
    """By task: the generated tests of an earlier version that its last one lacked."""
    spare_tests: Counter[str] = field(default_factory=Counter)
    """By task: the earlier stress tests that became spares, since the last version has a suite of its own."""


class _Merging:
    def __init__(self, base: Dataset, runs: Sequence[Dataset]) -> None:
        self.base, self.runs, self.result, self.companions = base, runs, Merge(), Companions()
        self.sources = [Companions.of(dataset) for dataset in (base, *runs)]
        self.versions: dict[str, dict[int, Task]] = {}
        """Of each task in a run, by the run's number, which starts at 1."""
        for number, run in enumerate(runs, start=1):
            for task in run.tasks():
                self.versions.setdefault(task.id, {})[number] = task

    def tasks(self) -> Iterator[Task]:
        for task in self.base.tasks():
            if task.id in self.versions:
                self.result.replaced.append(task.id)
            else:
                self.result.kept += 1
            yield self._last({0: task, **self.versions.get(task.id, {})})
        dropped = {remark.task for remark in self.base.info.left_out if remark.kind == "task"}
        replaced = set(self.result.replaced)
        for task_id in [name for name in self.versions if name not in replaced]:
            if task_id in dropped:
                warn(f"{task_id} stays out, since {self.base.info.name} has left it out.")
                del self.versions[task_id]
            else:
                self.result.added.append(task_id)
                yield self._last(self.versions[task_id])

    def _last(self, versions: dict[int, Task]) -> Task:
        last = versions[max(versions)]
        for _, earlier in sorted(versions.items(), reverse=True)[1:]:
            last = self._with_generated_tests(last, earlier)
        for number, task in versions.items():
            self.companions.take(self.sources[number], task, last)
        return last

    def _with_generated_tests(self, task: Task, earlier: Task) -> Task:
        """Runs of `harden` and of `generate` on one dataset each lack what the other made."""
        hardened = _lacking(_hardened(earlier), _hardened(task))
        stress = _lacking(earlier.stress_tests, (*task.stress_tests, *task.spare_stress_tests))
        if not (hardened or stress):
            return task
        if _meaning(task) != _meaning(earlier):
            warn(f"the new {task.id} asks for something else, so its earlier generated tests are left out.")
            return task
        if hardened:
            self.result.kept_tests[task.id] += len(hardened)
            wrong = dict.fromkeys((*task.wrong_solutions, *earlier.wrong_solutions))
            task = task.replace(tests=(*task.tests, *hardened), wrong_solutions=tuple(wrong))
        if stress and task.stress_tests:
            self.result.spare_tests[task.id] += len(stress)
            task = task.replace(spare_stress_tests=(*task.spare_stress_tests, *_self_contained(earlier, stress)))
        elif stress:
            self.result.kept_tests[task.id] += len(stress)
            task = _with_stress_tests_of(task, earlier)
        return task

    def info(self) -> DatasetInfo:
        base, infos = self.base.info, [run.info for run in self.runs]
        patches = self._following_tasks(base.patches, [info.patches for info in infos])
        if lost := [note.id for note in base.patches if note not in patches]:
            warn(f"the new tasks have not had the patches {some(lost)}. Apply them to the result again.")
        left_out = self._following_tasks(base.left_out, [info.left_out for info in infos])
        if self.result.added and any(remark.kind == SELECTION for remark in left_out):
            left_out = [remark for remark in left_out if remark.kind != SELECTION]
            if all(any(remark.kind == SELECTION for remark in info.left_out) for info in infos):
                left_out.append(Remark(task="any others", kind=SELECTION, reason="in none of the merged runs"))
        return base.unreleased().replace(
            patches=patches,
            runtime=next(filter(None, (info.runtime for info in (*infos[::-1], base))), None),
            environment=next(filter(None, (info.environment for info in (base, *infos))), None),
            quirks=self._following_tasks(base.quirks, [info.quirks for info in infos]),
            left_out=(*left_out, *self.base.skipped_remarks()),
        )

    def _following_tasks(self, base: Sequence[AboutATask], runs: list[Sequence[AboutATask]]) -> list[AboutATask]:
        """What is said of a task comes from the dataset that the task comes from."""
        new: list[AboutATask] = [
            item
            for number, items in enumerate(runs, start=1)
            for item in items
            if max(self.versions.get(item.task, [0])) == number
        ]
        kept = [item for item in base if item.task not in self.versions or item in new]
        return kept + [item for item in new if item not in kept]


def merge(base: Dataset, runs: Sequence[Dataset], out: Path, *, force: bool = False) -> Merge:
    """Write `base` to `out`, with each task replaced by its last version among `runs`."""
    for run in runs:
        _require_kinship(base, run)
    companions = [path for dataset in (base, *runs) for path in companion_files(dataset)]
    names = sorted({path.name for path in companions})
    inputs = [*companions, *(path for run in runs for path in run.files)]
    output, merging = folder_output(base, out, names, inputs=inputs, force=force), _Merging(base, runs)
    with output.draft() as draft:
        count, digest = write_tasks(draft, merging.tasks())
        merging.companions.write(draft, names)
        write_manifest(draft, merging.info(), count, digest)
    return merging.result


def _meaning(task: Task) -> list[object]:
    jury = task.input_validators, task.comparison.jury_checker
    return [normal_prompt(task.prompt), task.kind, task.entry_point, task.calling, *jury]


def _lacking(earlier: Sequence[Test], new: Sequence[Test]) -> list[Test]:
    """A version that has most of them, or no others, was made from the earlier one and dropped the rest on purpose."""
    known = {test.input or mark(test) for test in new}
    lacking = [test for test in earlier if (test.input or mark(test)) not in known]
    shared = len(earlier) - len(lacking)
    return [] if shared >= len(lacking) or 0 < shared == len(known) else lacking


def _hardened(task: Task) -> list[Case]:
    return [case for case in task.tests if case.group == GENERATED]


def _self_contained(task: Task, tests: Sequence[StressCase]) -> list[StressCase]:
    """With recipes that need none of the task's generators."""
    recipes = (test.recipe and own_recipe(task, test.recipe).replace(generator="") for test in tests)
    return [test.replace(recipe=recipe) for test, recipe in zip(tests, recipes, strict=True)]


def _with_stress_tests_of(task: Task, earlier: Task) -> Task:
    """Its review holds only for the solutions that it measured."""
    tests = list(earlier.stress_tests)
    if not task.generators and task.specification in (None, earlier.specification):
        task = task.replace(**earlier.model_dump(include={"generators", "specification", "specification_origin"}))
    else:
        tests = _self_contained(earlier, tests)
    is_measured = task.solutions == earlier.solutions
    return task.replace(
        stress_tests=tests,
        spare_stress_tests=(*task.spare_stress_tests, *_self_contained(earlier, earlier.spare_stress_tests)),
        cap=earlier.cap,
        slow_solutions=task.slow_solutions or earlier.slow_solutions,
        review=earlier.review if is_measured else None,
    )


def _require_kinship(base: Dataset, run: Dataset) -> None:
    """The result has one licence and one environment, which must be true of every task."""
    for aspect in ("licence", "environment"):
        ours, theirs = (getattr(dataset.info, aspect) for dataset in (base, run))
        if ours and theirs and ours != theirs:
            raise InputError(
                f"{run.path or run.info.name} has another {aspect} than {base.path or base.info.name}. "
                "Only runs on one dataset can be merged. Nothing was written."
            )
