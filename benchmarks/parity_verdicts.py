"""Our verdicts beside those of EvalPlus, LiveCodeBench and ClassEval. See `docs/results/parity.md`."""

import argparse
import os
from functools import partial
from pathlib import Path

from coffe_core.runner import RunOptions
from coffe_core.storage.reading import read_json
from coffe_core.terminal.printing import say, show_table
from coffe_eval import evaluate, read_samples

# Tasks, samples that pass the base tests, and samples that pass all.
MEASURED_WITH_EVALPLUS = {"humaneval": (164, 119, 105), "mbpp": (378, 289, 238)}
PUBLISHED_FOR_CLASSEVAL = {
    "GPT-4-Turbo_class_H_greedy": {"pass@1": 38.0, "method_pass@1": 67.53},
    "GPT-3.5-Turbo_class_H_t0.2": {"pass@1": 26.2, "method_pass@1": 57.77, "pass@5": 36.0, "method_pass@5": 67.13},
}


def evalplus(name: str, data: Path, out: Path, run: RunOptions) -> None:
    stem = data / f"evalplus/samples/starcoder2-15b-instruct_{name}"
    (scores,) = evaluate(f"{name}-plus", out, f"{stem}.jsonl", run=run)["models"].values()
    ours = [scores["tasks"], *(round(scores[score] * scores["tasks"]) for score in ("base_pass@1", "pass@1"))]
    rows = [["EvalPlus 0.3.1", *MEASURED_WITH_EVALPLUS[name]], ["ours", *ours]]
    show_table([f"{name}-plus", "tasks", "pass the base tests", "pass all"], rows)
    stored = read_json(Path(f"{stem}_eval_results.json"))["eval"]
    for sample in read_samples(out):
        (theirs,) = stored[sample.task_id]
        if sample.passed != (theirs["base_status"] == theirs["plus_status"] == "pass"):
            say(f"{sample.task_id}: {sample.verdict}, unlike the verdict stored with the samples")


def livecodebench(data: Path, out: Path, run: RunOptions) -> None:
    file = data / "livecodebench/O1-Mini-2024-09-12_eval_all.json"
    evaluate("livecodebench", out, file, run=run)
    official = {record["question_id"]: record for record in read_json(file)}
    pairs = [(sample, official[sample.task_id]) for sample in read_samples(out)]
    rows = [
        [
            label,
            len(part := [sample for sample, record in pairs if record["graded_list"][0] is verdict]),
            sum(each.passed for each in part),
        ]
        for label, verdict in (("officially pass", True), ("officially fail", False))
    ]
    show_table(["LiveCodeBench", "samples", "we pass"], rows)
    say(f"Extracted as LiveCodeBench did: {sum(s.code.strip() == r['code_list'][0].strip() for s, r in pairs)}")
    for sample, record in pairs:
        if record["graded_list"][0] and not sample.passed:
            say(f"{sample.task_id}: {sample.verdict}, {sample.failure}")


def classeval(data: Path, out: Path, run: RunOptions) -> None:
    files = [data / f"classeval/{name}.json" for name in PUBLISHED_FOR_CLASSEVAL]
    models = evaluate("classeval", out, files, run=run)["models"]
    rows = [
        [model, name, published, f"{100 * models[model][name]:.2f}"]
        for model, figures in PUBLISHED_FOR_CLASSEVAL.items()
        for name, published in figures.items()
    ]
    show_table(["ClassEval", "score", "published", "ours"], rows)
    for model, scores in models.items():
        passes = [
            verdict == "pass"
            for sample in read_samples(out)
            for name, verdict in sample.test_classes.items()
            if sample.model == model and name != name.strip()
        ]
        say(f"{model}: the entry with a leading space passes in {sum(passes)} of {len(passes)} samples")
        say(f"{model}: samples that lack a package: {scores['missing_packages']}")


if __name__ == "__main__":
    benchmarks = {f"{name}-plus": partial(evalplus, name) for name in MEASURED_WITH_EVALPLUS}
    benchmarks |= {"livecodebench": livecodebench, "classeval": classeval}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a folder for the results")
    parser.add_argument("--dataset", choices=benchmarks, action="append")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    for name in arguments.dataset or benchmarks:
        say()
        benchmarks[name](Path(os.environ["COFFE_DATA"]), arguments.out / name, RunOptions(workers=arguments.workers))
