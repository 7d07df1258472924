"""Work that does not grow with the pool of ground truths, and long runs that lose nothing."""

import json
import shutil
import time
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import pytest

import stgen.pipeline
from coffe_core import messages
from coffe_core.catalogue import load_dataset
from coffe_core.errors import InputError, MachineError
from coffe_core.execution import machine
from coffe_core.execution.executor import LocalExecutor
from coffe_core.execution.jobs import conditions_on
from coffe_core.judging.racing import EXAMINED
from coffe_core.model.tasks import GENERATED, Solution, StressCase
from coffe_core.model.values import Value
from coffe_core.storage.cache import Cache
from coffe_core.terminal.pages import MOST_SECTIONS
from coffe_eval import EvaluateOptions, Selection, evaluate, read_samples
from curation import AuditOptions, audit_dataset, merge, release, verify
from curation.audit import auditing
from curation.cli import app
from stgen.reporting.evidence import read_evidence
from stgen.reporting.report import TaskPage, write_report
from tests.core.running import program
from tests.curation.samples import QUICK, SLOW, case, dataset_of, folder_of, function_task, generated_task
from tests.eval.samples import write_predictions
from tests.support import ROOT, command, unavailable

LOOPS = [f"def total(numbers):\n    return sum(x for _ in range({n}) for x in numbers) // {n}\n" for n in range(1, 31)]
CHEAT = "def total(numbers):\n    return sum(numbers) if len(numbers) < 999 else 0\n"
BROKEN = "def total(numbers):\n    return None\n"


def crowded(name="total"):
    tests = [StressCase(input=Value.of([list(range(size))])) for size in (100, 3000)]
    return function_task(name, *LOOPS[:20], CHEAT, QUICK, *LOOPS[20:], BROKEN, stress_tests=tests)


@pytest.fixture
def jobs(monkeypatch, tmp_path):
    """All that is really run, with the cache of single runs empty."""
    ran, execute = [], LocalExecutor.execute
    monkeypatch.setattr(LocalExecutor, "execute", lambda self, job: ran.append(job) or execute(self, job))
    with closing(Cache("results")) as results:
        results.prune(0)
    return ran


def test_a_release_races_its_ground_truths_and_says_which_it_checked(tmp_path, jobs):
    manifest = release(dataset_of(crowded()), "1.0.0", tmp_path / "out")
    (task,) = load_dataset(tmp_path / "out").tasks()
    assert task.solutions[task.reference.solution].code == QUICK and len(task.checked_solutions) <= EXAMINED
    assert [remark.reason for remark in manifest.dataset.left_out] == ["number 20 fails stress test 1"]
    assert task.solutions[-1].code == BROKEN and "that it checked" in (tmp_path / "out/README.md").read_text()
    assert len({job.code for job in jobs if job.inputs[0].size > 9999}) <= EXAMINED
    assert verify(tmp_path / "out", rerun=True).faults == []


def test_a_short_cut_on_the_largest_test_does_not_make_the_reference(tmp_path):
    lucky = f"{LOOPS[9].replace('total', 'work')}def total(numbers):\n    return numbers[0] and work(numbers)\n"
    tests = [StressCase(input=Value.of([numbers])) for numbers in ([0] * 9000, [1] * 3000)]
    task = function_task("total", lucky, QUICK, *LOOPS[:9], stress_tests=tests)
    review = generated_task().review.replace(reason="ground truth 10 costs more than ground truth 1", counted=True)
    release(dataset_of(task.replace(review=review)), "1.0.0", tmp_path / "out")
    (task,) = load_dataset(tmp_path / "out").tasks()
    assert task.solutions[task.reference.solution].code == QUICK
    assert [task.solutions[int(word)].code for word in task.review.reason.split() if word.isdigit()] == [
        LOOPS[8],
        QUICK,
    ]


def test_all_ground_truths_can_be_asked_for(tmp_path):
    release(dataset_of(crowded()), "1.0.0", tmp_path / "out", all_ground_truths=True)
    (task,) = load_dataset(tmp_path / "out").tasks()
    assert (len(task.solutions), task.unchecked_solutions, len(task.reference.pool)) == (31, 0, 31)
    evaluate(tmp_path / "out", tmp_path / "scores", write_predictions(tmp_path / "m.jsonl", {"total": [QUICK]}))
    assert next(read_samples(tmp_path / "scores")).dps == 100
    found = [
        audit_dataset(dataset_of(crowded()), AuditOptions(checks=["run"], all_ground_truths=wanted))
        for wanted in (False, True)
    ]
    assert [(each.run, each.not_run, len(each.findings)) for each in found] == [(3, 30, 0), (33, 0, 1)]


def test_the_evaluator_finds_the_same_best_and_then_counts_only_the_sample(tmp_path, jobs):
    source, predictions = (
        folder_of(tmp_path / "raw", crowded()),
        write_predictions(tmp_path / "m.jsonl", {"total": [SLOW]}),
    )
    evaluate(source, tmp_path / "of-raw", predictions)
    release(load_dataset(source), "1.0.0", tmp_path / "release")
    with closing(Cache("results")) as results:
        results.prune(0)
    jobs.clear()
    evaluate(tmp_path / "release", tmp_path / "of-release", predictions)
    raw, released = (next(read_samples(tmp_path / name)) for name in ("of-raw", "of-release"))
    assert raw == released and released.reference_cost and {job.code.strip() for job in jobs} == {SLOW.strip()}
    assert sum(job.inputs[0].size > 99 for job in jobs) == 2


def test_a_run_of_today_serves_a_step_that_wants_a_fresh_one(runner, jobs):
    def on(day):
        runner.run(replace(program("print(7)"), conditions=conditions_on(day)))

    runner.run(program("print(7)", cpu_seconds=3))
    on(date.today() - timedelta(1))
    assert len(jobs) == 1
    on(date.today() + timedelta(2))
    assert len(jobs) == 2


def test_a_log_gets_lines_of_progress_with_the_time_left(monkeypatch, capsys):
    monkeypatch.setattr(messages, "LINE_SECONDS", 0.05)
    printed = ""
    for number in messages.progress(range(4), "Testing", lambda: 4):
        while number == 1 and "left" not in printed:
            time.sleep(0.01)
            printed += capsys.readouterr().err
    assert "Testing: 2 of 4 in " in printed


def test_a_fault_of_ours_in_one_task_does_not_end_the_run(tmp_path, monkeypatch):
    def prepare(runner, task, *others, real=stgen.pipeline.prepare, **settings):
        return 1 / 0 if task.id == "bad" else real(runner, task, *others, **settings)

    monkeypatch.setattr("stgen.pipeline.prepare", prepare)
    typo = function_task("typo", specification="numbers: lst(1..9)", specification_origin="user")
    source = folder_of(tmp_path / "source", function_task("bad"), typo, function_task("good"))
    bad, typo, good = stgen.generate(source, tmp_path / "out", stgen.GenerateOptions(effort="quick", num=1))
    assert "ZeroDivisionError" in bad.reason and "line 1" in typo.reason and good.tests


def test_an_audit_that_is_stopped_keeps_its_findings(tmp_path, monkeypatch, capsys):
    def examine(auditor, task, real=auditing.examine):
        if task.id == "second":
            raise KeyboardInterrupt
        return real(auditor, task)

    monkeypatch.setattr(auditing, "examine", examine)
    source = folder_of(tmp_path / "source", function_task("first", BROKEN), function_task("second"))
    (tmp_path / "found.json").write_text('[{"task_id": "second", "kind": "flaky", "evidence": "found earlier"}]')
    with pytest.raises(SystemExit) as stop:
        app(["audit", str(source), "--checks", "run", "--json", str(tmp_path / "found.json")])
    assert stop.value.code == 130 and "was stopped" in capsys.readouterr().out
    rows = [(row["task_id"], row["kind"]) for row in json.loads((tmp_path / "found.json").read_text())]
    assert rows == [("first", "fails"), ("second", "flaky"), ("", "unfinished")]


def test_a_full_disk_is_a_fault_of_the_machine(tmp_path, monkeypatch):
    monkeypatch.setattr("coffe_core.formats.folder.gzip.compress", lambda *_, **__: Path("/dev/full").write_text("x"))
    with pytest.raises(MachineError, match="No space"):
        merge(dataset_of(crowded()), [], tmp_path / "out")


def test_merge_keeps_the_generated_tests_that_a_replacement_lacks(tmp_path):
    plain, hardened = function_task(), function_task()
    hardened = hardened.replace(tests=(*plain.tests, case([[9]], 9).replace(group=GENERATED)))
    result = merge(dataset_of(generated_task()), [dataset_of(hardened), dataset_of(plain)], tmp_path / "out")
    (task,) = load_dataset(tmp_path / "out").tasks()
    assert task == generated_task().replace(tests=hardened.tests) and result.kept_tests == {"total": 4}


def test_merge_keeps_them_beside_a_replacements_own_but_does_not_undo_a_drop(tmp_path):
    def version(*numbers, **fields):
        added = [case([[number]], number).replace(group=GENERATED) for number in numbers]
        return generated_task(**fields).replace(tests=(*function_task().tests, *added))

    other = version(9, stress_tests=[StressCase(input=Value.of([[1] * 99]))])
    merge(dataset_of(version(6, 7, 8)), [dataset_of(other)], tmp_path / "other")
    (task,) = load_dataset(tmp_path / "other").tasks()
    assert [each.output.get() for each in task.tests[3:]] == [9, 6, 7, 8] and task.stress_tests == other.stress_tests
    assert [each.input for each in task.spare_stress_tests] == [each.input for each in generated_task().stress_tests]
    merge(dataset_of(version(6, 7, 8)), [dataset_of(version(7))], tmp_path / "patched")
    assert list(load_dataset(tmp_path / "patched").tasks()) == [version(7)]


@pytest.mark.parametrize(("gibibytes", "workers"), [(1, 1), (7, 4), (500, 64)])
def test_the_number_of_workers_heeds_the_memory(monkeypatch, gibibytes, workers):
    monkeypatch.setattr(machine, "usable_cores", lambda: 64)
    monkeypatch.setattr(machine, "usable_memory", lambda: gibibytes << 30)
    assert machine.usual_workers(2 << 30) == workers


def test_the_cache_is_shown_and_pruned_by_last_use(tmp_path, monkeypatch):
    monkeypatch.setenv("COFFE_CACHE", str(tmp_path))
    with closing(Cache("results")) as results, closing(Cache("replies")) as paid:
        with monkeypatch.context() as earlier:
            earlier.setattr("coffe_core.storage.cache._today", lambda: date.today().toordinal() - 40)
            for cache, key in (results, "forgotten"), (results, "used"), (paid, "reply"):
                cache.put(key, 1)
        results.get("used")
        assert "single runs" in command("curate", "cache", "--prune", 30).stdout
        assert (results.get("forgotten"), results.get("used"), paid.get("reply")) == (None, 1, 1)


def test_a_dry_run_reads_its_files_and_runs_nothing(tmp_path):
    source = folder_of(tmp_path / "source", crowded())
    done = command("curate", "release", source, "--version", "1.0.0", "--out", tmp_path / "out", "--dry-run")
    assert "6 of their 33 ground truths" in done.stdout and not (tmp_path / "out").exists()
    command("curate", "release", source, "--version", "banana", "--out", tmp_path / "out", "--dry-run", status=2)
    (tmp_path / "bad").write_text("{1}")
    command("stgen", "generate", "--dataset", source, "--generator", tmp_path / "bad", "--dry-run", status=2)
    flags = "-p", tmp_path / "bad", "--model", "m", "--dry-run"
    command("coffe-eval", "pipe", source, tmp_path / "out", *flags, status=2)
    for flag in ("--solutions", "--references", "--generator", "--spec"):
        assert (
            "absent" in command("stgen", "generate", "--dataset", source, flag, "absent", "--dry-run", status=2).stderr
        )


def test_shipped_patches_are_named_before_the_work(data):
    done = command("stgen", "generate", "--dataset", "deepmind/code_contests", "--dry-run")
    assert "we ship 30 patches" in done.stderr and "curate apply-patches" in done.stderr


def test_another_models_results_go_beside_the_first(tmp_path):
    source, out = folder_of(tmp_path / "source", generated_task()), tmp_path / "out"
    one, other = (
        write_predictions(tmp_path / f"{name}.jsonl", {"total": [code]}) for name, code in (("a", BROKEN), ("b", SLOW))
    )
    evaluate(source, tmp_path / "together", [one, other])
    evaluate(source, out, one)
    evaluate(source, out, other)
    for name in ("summary.json", "samples.jsonl", "tasks.jsonl"):
        assert (out / name).read_text() == (tmp_path / "together" / name).read_text()
    changed = folder_of(tmp_path / "changed", generated_task(solutions=[Solution(code=SLOW)]))
    for dataset, options, words in (source, {"margin": 0.2}, "--margin"), (changed, {}, "dataset"):
        with pytest.raises(InputError, match=f"results of a with another {words}"):
            evaluate(dataset, out, other, options=EvaluateOptions(**options))
    assert list(evaluate(changed, out, [one, other])["models"]) == ["a", "b"]
    assert list(evaluate(source, out, other, force=True)["models"]) == ["b"]


def test_scoring_again_loses_no_results(tmp_path):
    source, out = folder_of(tmp_path / "source", function_task(), function_task("more")), tmp_path / "out"
    (tmp_path / "elsewhere").mkdir()
    first = write_predictions(tmp_path / "a.jsonl", {"total": [QUICK, QUICK, BROKEN]})
    namesake = write_predictions(tmp_path / "elsewhere/a.jsonl", {"total": [BROKEN]})
    other = write_predictions(tmp_path / "b.jsonl", {"total": [QUICK]})
    evaluate(source, out, first, options=EvaluateOptions(k=(1, 3)))
    assert "pass@3" in evaluate(source, out, other)["models"]["a"]
    with pytest.raises(InputError, match="another file that is also called a"):
        evaluate(source, out, namesake)
    with pytest.raises(InputError, match="not selected now, such as more"):
        evaluate(source, out, [first, other], selection=Selection(limit=1))
    assert evaluate(source, out, write_predictions(first, {"total": [QUICK]}))["models"]["a"]["pass@1"] == 0.5
    (out / "summary.json").unlink()
    with pytest.raises(InputError, match="summary is missing"):
        evaluate(source, out, other)


def test_the_report_of_ten_thousand_tasks_opens_in_a_browser(tmp_path):
    if not shutil.which("chromium"):
        unavailable("install chromium")
    from playwright.sync_api import sync_playwright

    shutil.copy(ROOT / "tests/stgen/evidence-v3.jsonl", tmp_path / "evidence.jsonl")
    (evidence,) = read_evidence(tmp_path)
    pages = [TaskPage(function_task(f"task {at}"), evidence.replace(task_id=f"task {at}")) for at in range(10_000)]
    write_report(tmp_path / "report.html", "many", pages)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((tmp_path / "report.html").as_uri(), timeout=200_000)
        assert (page.locator("#overview tr").count(), page.locator("section").count()) == (10_001, MOST_SECTIONS)
