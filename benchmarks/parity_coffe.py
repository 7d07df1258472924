"""COFFE's example predictions under our judge and counter, beside the published figures."""

import argparse
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from statistics import mode

from coffe_core.catalogue import load_dataset
from coffe_core.judging.verdicts import run_on
from coffe_core.model.tasks import Solution
from coffe_core.model.values import Value
from coffe_core.runner import RunOptions, open_runner
from coffe_core.storage.reading import read_json
from coffe_core.terminal.printing import show_table
from coffe_eval import EvaluateOptions, evaluate, read_samples
from coffe_eval.results.rows import SampleResult

MODELS = "GPT-4o", "Llama3.1_405B"
PASSED_BY_COFFE = {"function": (313, 271), "deepmind/code_contests": (32, 40)}
PUBLISHED_EFFICIENT_AT_1 = 44.59, 39.58
CAP = 2 * 10**9


def is_cheaper(sample: SampleResult) -> bool:
    return sample.cost is not None and sample.reference_cost is not None and sample.cost < sample.reference_cost


def is_close(sample: SampleResult) -> bool:
    return abs((sample.cost_ratio or 0) - 1) <= 0.01


def loses_by_its_module_body(sample: SampleResult, empty_body: int) -> bool:
    """In these replies that is the data of a usage example."""
    if sample.stress != "costlier" or sample.cost is None or sample.reference_cost is None:
        return False
    body = sum(run.setup_cost - empty_body for run in sample.runs if run.setup_cost)
    return sample.cost - body <= sample.reference_cost


KINDS: dict[str, Callable[[SampleResult], bool]] = {
    "pass": lambda sample: sample.passed,
    "efficient": lambda sample: sample.efficient,
    "clearly efficient": lambda sample: sample.clearly_efficient,
    "efficient by under 1%": lambda sample: sample.efficient and is_close(sample),
    "not efficient, within 1%": lambda sample: not sample.efficient and is_close(sample),
    "exact ties": lambda sample: sample.stress == "tie",
    "wrong stress output": lambda sample: sample.stress == "wrong_output",
    "wrong stress output, and cheaper": lambda sample: sample.stress == "wrong_output" and is_cheaper(sample),
    "crashed on a stress test": lambda sample: sample.stress == "crashed",
    "at the cap, unlike the reference": lambda sample: sample.stress == "capped",
    "correct, with no cost to compare": lambda sample: sample.passed and sample.stress in (None, "uncounted"),
}


def passes_that_need_our_rules(dataset: str, samples: list[SampleResult], run: RunOptions) -> list[SampleResult]:
    """Those that fail under Python's `==` on the tests as COFFE stores them, where every tuple became a list."""
    stored = read_json(Path(os.environ["COFFE_DATA"], "coffe/datasets", dataset, "testcases.json"))
    tasks = {task.id: task for task in load_dataset(dataset).tasks()}

    def fails(sample: SampleResult) -> bool:
        task, solution = tasks[sample.task_id], Solution(code=sample.code, entry_point=sample.entry_point)
        tests = stored[task.prompt]
        results = run_on(runner, task, solution, [Value.of(test["input"]) for test in tests])
        return any(not got or [got.get()] != test["output"] for test, (got, _) in zip(tests, results, strict=True))

    passing = [sample for sample in samples if sample.passed]
    with open_runner(run) as runner:
        return list(compress(passing, runner.map_tasks(fails, passing)))


def examples(dataset: str) -> list[Path]:
    folder = Path(os.environ["COFFE_DATA"], "coffe/examples", dataset.replace("/", "_"))
    return [folder / f"{model}.json" for model in MODELS]


def function_level(dataset: str, out: Path, run: RunOptions) -> None:
    summary = evaluate(dataset, out, examples(dataset), options=EvaluateOptions(cap=CAP), run=run)
    scores, samples = summary["models"].values(), list(read_samples(out))
    extra = [sample.model for sample in passes_that_need_our_rules(dataset, samples, run)]
    empty_body = mode(each.setup_cost for sample in samples for each in sample.runs if each.setup_cost)
    kinds = KINDS | {"costlier only by its module body": partial(loses_by_its_module_body, empty_body=empty_body)}
    rows = [
        ["COFFE's judge passes", *PASSED_BY_COFFE[dataset]],
        ["published efficient@1", *PUBLISHED_EFFICIENT_AT_1],
        ["efficient@1", *(f"{100 * each['efficient@1']:.2f}" for each in scores)],
        [
            "its interval",
            *(" to ".join(f"{100 * end:.1f}" for end in each["intervals"]["efficient@1"]) for each in scores),
        ],
        *([name, *(f"{each[name]:.2f}" for each in scores)] for name in ("speedup", "geometric_speedup")),
        *(
            [kind, *(sum(fits(each) for each in samples if each.model == model) for model in MODELS)]
            for kind, fits in kinds.items()
        ),
        ["pass, but not with == on the stored tests", *map(extra.count, MODELS)],
    ]
    show_table([dataset, *MODELS], rows, f"\n{summary['fingerprint']}\nstress tests: {summary['stress_tests']}")


def passes_only(dataset: str, out: Path, run: RunOptions) -> None:
    """Nobody has published an efficient@1 for this part alone."""
    whole = load_dataset(dataset)
    tasks = [task.replace(stress_tests=()) for task in whole.tasks()]
    evaluate(replace(whole, read=lambda: iter(tasks)), out, examples(dataset), run=run)
    passed = [sample.model for sample in read_samples(out) if sample.passed]
    rows = [["COFFE's judge passes", *PASSED_BY_COFFE[dataset]], ["pass", *map(passed.count, MODELS)]]
    show_table([dataset, *MODELS], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a folder for the results")
    parser.add_argument("--dataset", choices=PASSED_BY_COFFE, action="append")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    for name in arguments.dataset or PASSED_BY_COFFE:
        compare = function_level if name == "function" else passes_only
        compare(name, arguments.out / name.replace("/", "_"), RunOptions(workers=arguments.workers))
