"""Tables and plots, in which names stay text and what the cap decided is a bound."""

import csv
import io
import shutil
import subprocess
from pathlib import Path

import pytest

from coffe_eval import EvaluateOptions, evaluate, read_samples, read_summary
from coffe_eval.reporting.plots import profiles_of
from tests.eval.samples import BUILTIN, CAP, FORMULA, LOOP, case, total_task, write_dataset, write_predictions
from tests.support import command, unavailable

NAMES = ["a_b & 100%", "[x]\\input{/etc/passwd} $~^# <b>|*--é中", "=1+1"]


@pytest.fixture(scope="module")
def results(bench, scored, tmp_path_factory):
    out = tmp_path_factory.mktemp("paper")
    files = dict(zip(NAMES, [bench / "keen.jsonl", bench / "lazy.jsonl", bench / "keen.jsonl"], strict=True))
    evaluate(bench / "tiny", out, files, options=EvaluateOptions(cap=CAP, cap_multiple=3))
    return out


def text_of(pdf):
    if not shutil.which("pdftotext"):
        unavailable("install poppler-utils")
    return subprocess.run(["pdftotext", "-layout", pdf, "-"], capture_output=True, text=True, check=True).stdout


def test_a_speedup_that_the_cap_decided_is_a_bound_everywhere(results):
    models = read_summary(results)["models"]
    assert [models[name]["bounds"].get("speedup") for name in NAMES] == [None, "at_most", None]
    assert models[NAMES[1]]["by_difficulty"]["easy"]["bounds"]["speedup"] == "at_most"
    assert [row.model for row in read_samples(results) if row.cost_is_lower_bound] == [NAMES[1]]
    page = (results / "report.html").read_text()
    assert "≤ 0.33" in page and "≥ 3×" in page
    assert "≤ 0.33" in command("coffe-eval", "table", results).stdout


def test_the_latex_table_compiles(results, tmp_path):
    if not shutil.which("pdflatex"):
        unavailable("install texlive-latex-base")
    chosen = "--scores", "pass@1,speedup"
    command("coffe-eval", "table", results, "--format", "latex", *chosen, "--out", tmp_path / "scores.tex")
    (tmp_path / "paper.tex").write_text("\\documentclass{article}\\begin{document}\\input{scores}\\end{document}")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    printed = text_of(tmp_path / "paper.pdf")
    assert "b & 100%" in printed and "input{/etc/passwd}" in printed and "62.50%" in printed and "≤ 0.33" in printed


def test_csv_and_markdown(results):
    rows = list(csv.DictReader(io.StringIO(command("coffe-eval", "table", results, "--format", "csv").stdout)))
    assert [row["model"] for row in rows] == [NAMES[0], "'=1+1", NAMES[1]]
    assert (rows[0]["pass@1"], rows[2]["speedup_bound"]) == ("0.625", "at_most")
    assert float(rows[0]["pass@1_low"]) <= 0.625 <= float(rows[0]["pass@1_high"])
    lines = command("coffe-eval", "table", results).stdout.splitlines()[:5]
    assert len({line.replace("\\|", "").count("|") for line in lines}) == 1 and "a\\_b \\& 100%" in lines[2]
    assert "no score pass@7" in command("coffe-eval", "table", results, "--scores", "pass@7", status=2).stderr


def test_a_profile_has_only_what_was_counted_to_its_end(results):
    keen, lazy, _ = profiles_of(read_samples(results)).values()
    assert keen.share_within(0.999) == read_summary(results)["models"][NAMES[0]]["efficient@1"]
    assert (keen.share_within(1), lazy.share_within(1e9), round(lazy.exact_below)) == (0.5, 0, 3)


def test_the_plot_is_a_file_of_each_type_and_never_replaces_one_unasked(results, tmp_path):
    for name, start in {"a.pdf": b"%PDF", "a.png": b"\x89PNG", "a.svg": b"<?xml"}.items():
        command("coffe-eval", "plot", results, "--out", tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    assert NAMES[0] in text_of(tmp_path / "a.pdf")
    for name, words in {"a.pdf": "exists already", "a.gif": "must end in"}.items():
        assert words in command("coffe-eval", "plot", results, "--out", tmp_path / name, status=2).stderr


def test_results_of_the_first_version_give_a_table_and_a_plot(tmp_path):
    old = Path(__file__).with_name("results_v1")
    assert "| keen |" in command("coffe-eval", "table", old).stdout
    command("coffe-eval", "plot", old, "--out", tmp_path / "old.svg")


def test_a_rank_and_a_share_that_the_cap_decided_are_bounds(tmp_path):
    endless = "def total(n):\n    while n > 10:\n        pass\n    return sum(range(n))\n"
    ranked = total_task(FORMULA, BUILTIN, endless.replace("while n > 10", "for _ in range(n * 100)"), sizes=[3000])
    beyond_the_cap = total_task(ranked.solutions[2].code, sizes=[3000], id="slow")
    write_dataset(tmp_path / "set", [ranked, beyond_the_cap])
    stopped = write_predictions(tmp_path / "stopped.jsonl", {ranked.id: [endless]})
    against = write_predictions(tmp_path / "against.jsonl", {"slow": [LOOP, endless]})
    options = EvaluateOptions(cap=10**7, all_ground_truths=True, patience=0.1)
    models = evaluate(tmp_path / "set", tmp_path / "out", [stopped, against], options=options)["models"]
    assert models["stopped"]["dps"] > 0 and models["stopped"]["bounds"]["dps"] == "at_most"
    assert models["against"]["bounds"]["faster_10x"] == "at_least" and models["against"]["within_1_percent"] == 0


def test_the_name_of_a_group_of_tests_stays_text_in_a_heading(tmp_path):
    write_dataset(tmp_path / "set", [total_task(BUILTIN, sizes=(), tests=[case([4], 6, "=a|b"), case([1], 0, "c")])])
    evaluate(tmp_path / "set", tmp_path / "out", write_predictions(tmp_path / "m.jsonl", {"sum/below": [FORMULA]}))
    assert "| =a\\|b_pass" in command("coffe-eval", "table", tmp_path / "out").stdout
    assert ",'=a|b_pass@1," in command("coffe-eval", "table", tmp_path / "out", "--format", "csv").stdout
