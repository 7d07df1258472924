"""What the `Scorer` costs. Needs $COFFE_DATA.

python benchmarks/scorer.py one                        # CPU seconds for a new right sample of Mbpp/11
python benchmarks/scorer.py rates DATASET PREDICTIONS  # samples a CPU second, once the tasks are prepared
python benchmarks/scorer.py bounded [SAMPLES]          # memory and cache over 10,000 different samples
"""

import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from coffe_core.catalogue import load_dataset
from coffe_core.errors import TaskError
from coffe_core.runner import RunOptions
from coffe_eval import Scorer, evaluate, read_samples

ONE_CORE = RunOptions(workers=1)
REMOVE_OCCURRENCES = """
def remove_Occ(s, ch):
    s = s.replace(ch, "", 1)
    return s[::-1].replace(ch, "", 1)[::-1] if len(s) != -{number} else None
"""


def family(process):
    """Sandboxes stay alive, so their time is in no `getrusage`."""
    yield process
    for children in Path(f"/proc/{process}/task").glob("*/children"):
        for child in children.read_text().split():
            yield from family(child)


def status_of_all():
    return [Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split() for each in family(os.getpid())]


def cpu_seconds():
    return sum(int(ticks) for fields in status_of_all() for ticks in fields[11:15]) / os.sysconf("SC_CLK_TCK")


def one():
    with Scorer("function", run=ONE_CORE) as scorer:
        times = []
        for number in range(1, 22):
            before = cpu_seconds()
            score = scorer.score("Mbpp/11", REMOVE_OCCURRENCES.format(number=number))
            assert score.passed and score.cost, score
            times.append(cpu_seconds() - before)
    first, *later = times
    print(f"first call {first:.2f} CPU seconds; then median {median(later):.2f}, most {max(later):.2f}")


def rates(dataset, predictions):
    with tempfile.TemporaryDirectory() as folder:
        evaluate(dataset, folder, predictions.split(","))
        rows = [row for row in read_samples(folder) if row.code]
    print(len(rows), "samples of", load_dataset(dataset).size(), "tasks;", sum(row.passed for row in rows), "pass")
    for counts in (False, True):
        with Scorer(dataset, run=ONE_CORE, counts=counts) as scorer:
            times = []
            for row in sorted(rows, key=lambda row: row.task_id):
                try:
                    scorer.score(row.task_id, "")
                except TaskError:
                    continue
                before = cpu_seconds()
                scorer.score(row.task_id, row.code)
                times.append(cpu_seconds() - before)
        print(f"counts={counts}: {len(times) / sum(times):.2f} samples a CPU second; median {median(times):.2f} s")


def bounded(samples="10000"):
    """Nine of ten are wrong, as early in training."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["COFFE_CACHE"] = cache
        with Scorer("function", run=ONE_CORE) as scorer:
            for number in range(1, int(samples) + 1):
                wrong = f"def remove_Occ(s, ch):\n    return {number}\n"
                scorer.score("Mbpp/11", REMOVE_OCCURRENCES.format(number=number) if number % 10 == 1 else wrong)
                if number % (int(samples) // 5) == 0:
                    memory = sum(int(fields[21]) for fields in status_of_all()) * os.sysconf("SC_PAGESIZE")
                    disk = sum(path.stat().st_size for path in Path(cache).rglob("*") if path.is_file())
                    print(f"{number} samples: {memory >> 20} MiB resident, {disk:,} bytes of cache", flush=True)


if __name__ == "__main__":
    checks = {"one": one, "rates": rates, "bounded": bounded}
    if len(sys.argv) < 2 or sys.argv[1] not in checks:
        sys.exit(__doc__)
    checks[sys.argv[1]](*sys.argv[2:])
