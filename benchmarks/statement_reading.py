"""How many of a statement's bounds and tolerances are read rightly, with no model.

    python benchmarks/statement_reading.py PROBLEMS TACO [--misses]

PROBLEMS is `problems_original/` of justinchiu-test/codecontests-repo, and TACO a checkout of FlagOpen/TACO. Only the
statements whose names have an even first byte of MD5 are scored: the rules were written against the others.
`statement_labels.json` has their bounds and tolerances, model-labelled. Those for letter case are by TACO's people.
"""

import argparse
import hashlib
import json
import math
from collections import Counter
from pathlib import Path

from coffe_core.formats.comparisons import with_comparison
from coffe_core.inputs.harnesses.expressions import Invalid, evaluate, variables
from coffe_core.inputs.harnesses.tree import types_in, walk
from coffe_core.inputs.inference import infer
from coffe_core.inputs.specification import parse
from coffe_core.model.tasks import Case, Kind, Solution, Task
from coffe_core.model.values import Value

ANY_CASE = 2
"""Of the kinds of special judge that TACO tells apart."""


def is_held_out(name):
    return hashlib.md5(name.encode()).digest()[0] % 2 == 0


def contest_tasks(folder):
    for problem in sorted(path for path in folder.glob("*/*/") if is_held_out(path.name)):
        inputs = sorted(problem.glob("tests/input_*.txt"), key=lambda path: int(path.stem.partition("_")[2]))
        pairs = ((path, path.with_name(path.name.replace("input", "output"))) for path in inputs)
        tests = [Case(input=Value.of(one.read_text()), output=Value.of(other.read_text())) for one, other in pairs]
        prompt, code = (problem / "PROBLEM.md").read_text(), (problem / "main.py").read_text()
        yield Task(id=problem.name, kind=Kind.STDIN, prompt=prompt, tests=tests, solutions=[Solution(code=code)])


def taco_tasks(folder):
    for row in json.loads((folder / "taco_generation_example.json").read_text()):
        if is_held_out(str(row["task_id"])):
            yield Task(id=str(row["task_id"]), kind=Kind.STDIN, prompt=row["prompt"])


def constants(bound):
    if isinstance(bound, tuple) and bound[0] == "min":
        return {value for part in bound[1:] for value in constants(part)}
    try:
        return set() if bound is None or variables(bound) else {evaluate(bound, {})}
    except Invalid:
        return set()


def upper_bounds(text):
    """By field. Those that inference only guessed are left out."""
    fields = [entry for entry, _ in walk(parse(text, Kind.STDIN).body)]
    stated = {entry.name: [node for node in types_in(entry.type) if "guessed" not in node.flags] for entry in fields}
    return {name: {value for node in nodes for value in constants(node.span.high)} for name, nodes in stated.items()}


def score_bounds(task, labelled):
    inference = infer(task)
    found = upper_bounds(inference.nearest) if inference.nearest else {}
    for name, bound in labelled.items():
        own = found.get(name, set())
        # A field may have got another name than the statement's.
        if bound in (own or set().union(*found.values())):
            yield "right", name
        elif own:
            yield "wrong", f"{name}: {own}, not {bound}"
        else:
            yield "not read, and inputs are drawn" if inference.is_whole else "not read, and no input is drawn", name


def score_tolerance(task, labelled):
    comparison = with_comparison(task).comparison
    read = comparison.allowed_errors if comparison.reals and not comparison.only_rounding else None
    if labelled and read:
        yield "right" if all(map(math.isclose, read, labelled)) else "wrong", f"{read}, labelled {labelled}"
    elif labelled or read:
        yield "not read" if labelled else "read where none is stated", f"{read}, labelled {labelled}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("problems", type=Path)
    parser.add_argument("taco", type=Path)
    parser.add_argument("--misses", action="store_true")
    given = parser.parse_args()
    labels = json.loads(Path(__file__).with_name("statement_labels.json").read_text())
    cases = {str(row["idx"]): row["case"] for row in map(json.loads, (given.taco / "output_spj.jsonl").open())}
    tallies = {name: Counter() for name in ("statements", "bounds", "tolerances", "any letter case")}

    def count(what, task, results):
        for result, detail in results:
            tallies[what][result] += 1
            if given.misses and result != "right":
                print(what, task.id, result, detail)

    for source, tasks in (("CodeContests", contest_tasks(given.problems)), ("TACO", taco_tasks(given.taco))):
        for task in tasks:
            tallies["statements"][source] += 1
            count("bounds", task, score_bounds(task, labels["bounds"][task.id]) if task.id in labels["bounds"] else ())
            count("tolerances", task, score_tolerance(task, labels["tolerances"].get(task.id)))
            is_free = cases[task.id] == ANY_CASE if source == "TACO" else None
            if is_free is not None and (is_free, is_read := with_comparison(task).comparison.any_case) != (
                False,
                False,
            ):
                result = "right" if is_free == is_read else "not read" if is_free else "read, and not labelled"
                count("any letter case", task, [(result, "")])
    for name, tally in tallies.items():
        print(name, dict(tally))


if __name__ == "__main__":
    main()
