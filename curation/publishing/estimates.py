"""What cutting a release would take, for `--dry-run`. It runs nothing."""

from collections.abc import Iterator

from coffe_core.judging.racing import EXAMINED
from coffe_core.messages import duration
from coffe_core.model.dataset import Dataset
from coffe_core.model.tasks import Kind, Task

# CPU seconds, as measured on the machine of docs/speed.md.
_A_TEST = {Kind.STDIN: 0.004, Kind.FUNCTION: 0.0001, Kind.CLASS: 0}
_A_GROUND_TRUTH, _A_RACE, _A_COUNTER = 0.03, 4, 5
_A_STRESS_TEST = {Kind.STDIN: 0.25, Kind.FUNCTION: 0.15, Kind.CLASS: 0}


def estimate(dataset: Dataset, all_ground_truths: bool) -> Iterator[str]:
    tasks = examined = truths = 0
    seconds, is_counted = 0.0, False
    for task in dataset.tasks():
        count = len(task.solutions) if all_ground_truths else min(len(task.solutions), EXAMINED)
        tasks, examined, truths = tasks + 1, examined + count, truths + len(task.solutions)
        seconds += _seconds(task, count)
        is_counted |= bool(task.stress_tests)
    yield f"{tasks:,} tasks. About {examined:,} of their {truths:,} ground truths would be checked."
    yield f"That takes about {duration(seconds + _A_COUNTER * is_counted)} of CPU time."
    yield "Nothing was run or written. Work that is cached already would be skipped."


def _seconds(task: Task, examined: int) -> float:
    each = _A_GROUND_TRUTH + len(task.tests) * _A_TEST[task.kind] + len(task.stress_tests) * _A_STRESS_TEST[task.kind]
    return examined * each + (_A_RACE if task.stress_tests and examined < len(task.solutions) else 0)
