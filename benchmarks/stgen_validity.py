"""Are the stress tests of 20 APPS tasks valid? `apps_jury.py`, which `stgen` never sees, says.

    python benchmarks/stgen_validity.py FOLDER    # written by `stgen generate` for the tasks that it has

A test is valid if the validator accepts its input, and most of the sound ground truths that finish it give a right
answer: the stored one, or one that the jury's checker accepts. Sound are all that pass the correctness tests.
A checker that a model proposed is held against the jury's, on every output of a ground truth.
"""

import sys
from collections import Counter
from pathlib import Path

from apps_jury import CHECKERS, VALIDATORS

from coffe_core.catalogue import load_dataset
from coffe_core.formats.findings import FINDINGS, read_findings
from coffe_core.judging.consensus import Vote, ground_truths
from coffe_core.judging.verdicts import accepts, job_for, with_outputs
from coffe_core.runner import RunOptions, open_runner


def passes(rule, *values):
    try:
        rule(*(value.get() for value in values))
    except Exception:
        return False
    return True


def score(runner, task, proposed_checker):
    tally, remarks = Counter(tasks=1, covered=bool(task.stress_tests)), []
    checked = task.replace(comparison=task.comparison.replace(checker=proposed_checker))

    def run(member, case):
        return Vote.of(member, runner.run(job_for(task, member.solution, (case.input,))))

    def is_right(case, output):
        if output is None:
            return False
        if task.id not in CHECKERS:
            return accepts(runner, task, case, output)
        verdict = passes(CHECKERS[task.id], case.input, output)
        if proposed_checker:
            judged = "accepted" if accepts(runner, checked, case, output) else "rejected"
            tally[f"{'right' if verdict else 'wrong'} outputs {judged} by a proposed checker"] += 1
        return verdict

    examples = with_outputs(runner, task).tests
    for number, case in enumerate(examples):
        if not (passes(VALIDATORS[task.id], case.input) and is_right(case, case.output)):
            remarks.append(f"the jury rejects correctness test {number}")
    sound = [each for each in ground_truths(task) if all(is_right(case, run(each, case).output) for case in examples)]
    tally["sound ground truths"] = len(sound)
    for number, test in enumerate(task.stress_tests):
        finished = [ballot for member in sound if not (ballot := run(member, test)).ran_out]
        dissent = [ballot for ballot in finished if not is_right(test, ballot.output)]
        keeps_bounds = passes(VALIDATORS[task.id], test.input)
        is_valid = keeps_bounds and is_right(test, test.output) and 2 * len(dissent) < len(finished)
        tally.update(tests=1, within_bounds=keeps_bounds, valid=is_valid, unanimous=is_valid and not dissent)
        if not is_valid:
            remarks.append(f"test {number} is invalid: {test.input.preview(60)}")
        remarks += [f"test {number}: {each.member.name} {each.error or 'answers otherwise'}" for each in dissent]
    return tally, [f"{task.id}: {remark}" for remark in remarks]


def main(folder):
    dataset, total = load_dataset(folder).select(list(VALIDATORS), None), Counter()
    proposed = {row.task_id: row.checker for row in read_findings(folder / FINDINGS) if row.checker}
    with open_runner(RunOptions(), dataset.info) as runner:
        scores = runner.map_tasks(lambda task: score(runner, task, proposed.get(task.id)), dataset.tasks())
        for tally, remarks in scores:
            total.update(tally)
            for remark in remarks:
                print(remark, flush=True)
    print(dict(total))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
