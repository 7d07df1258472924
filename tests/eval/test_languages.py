"""A sample's cost is compared only with ground truths in its own language."""

import json

from coffe_core.model.tasks import Solution, StressCase, Validity
from coffe_core.model.values import Value
from coffe_eval import Selection, evaluate, read_samples
from tests.eval.samples import ECHO, TASKS, write_dataset, write_predictions
from tests.support import command

SCANF = '#include <cstdio>\nint main() { long n, s = 0; while (scanf("%ld", &n) == 1) s += n; printf("%ld\\n", s); }\n'
GETCHAR = """#include <cstdio>
int main() {
    long s = 0, sign = 1;
    for (int c; (c = getchar_unlocked()) != EOF; sign = c == '-' ? -1 : 1) s += c >= '0' ? sign * (c - '0') : 0;
    printf("%ld\\n", s);
}
"""
BOTH = TASKS[1].replace(solutions=[Solution(code=ECHO), Solution(code=SCANF, language="cpp")])


def scored(tmp_path, task, records, sources=(), **settings):
    write_dataset(tmp_path / "set", [task], sources=sources)
    (tmp_path / "m.jsonl").write_text("".join(json.dumps({"task_id": task.id, **each}) + "\n" for each in records))
    summary = evaluate(tmp_path / "set", tmp_path / "out", tmp_path / "m.jsonl", **settings)
    return summary, list(read_samples(tmp_path / "out"))


def test_each_language_has_its_reference_and_its_scores(tmp_path, capsys):
    records = [
        {"solution": f"```cpp\n{GETCHAR}```"},
        {"solution": "// the same\n" + SCANF, "language": "C++"},
        {"solution": "print(1)", "language": "cpp"},
        {"solution": ECHO},
        {"solution": "class Main {}", "language": "java"},
    ]
    summary, rows = scored(tmp_path, BOTH, records)
    assert [row.language for row in rows] == ["cpp", "cpp", "cpp", "python"]
    assert [row.stress or row.verdict for row in rows] == ["cheaper", "tie", "syntax_error", "tie"]
    assert rows[0].reference_cost == rows[1].cost != rows[3].reference_cost and "error" in rows[2].failure.error
    by_language = summary["models"]["m"]["by_language"]
    # The two replies that name no language are attempts at both.
    scores = {name: (each["pass@1"], each["efficient@1"]) for name, each in by_language.items()}
    assert scores == {"cpp": (0.5, 0.25), "python": (0.5, 0)}
    assert "cpp_compiler" in summary["fingerprint"] and "1 in Java" in capsys.readouterr().err
    assert "m (C++)" in command("coffe-eval", "table", tmp_path / "out").stdout


def test_a_cpp_ground_truth_gives_the_answers_for_python_and_no_cost(tmp_path):
    stress = StressCase(input=Value.of("7 " * 2000), validity=Validity.VALIDATED)
    task = BOTH.replace(solutions=BOTH.solutions[1:], stress_tests=[stress])
    summary, rows = scored(tmp_path, task, [{"solution": ECHO}, {"solution": ECHO.replace("split()", "split()[:9]")}])
    assert [(row.verdict, row.cost) for row in rows] == [("pass", None), ("wrong_answer", None)]
    model = summary["models"]["m"]
    assert (model["efficient@1"], model["speedup"], model["without_a_reference"]) == (None, None, 1)


def test_a_python_benchmark_takes_cpp_only_when_it_is_asked_for(tmp_path):
    records, sources = [{"solution": f"```cpp\n{SCANF}```"}], [{"format": "livecodebench"}]
    assert not scored(tmp_path, TASKS[1], records, sources)[1][0].passed
    (tmp_path / "again").mkdir()
    assert scored(tmp_path / "again", TASKS[1], records, sources, selection=Selection(language="cpp"))[1][0].passed


def test_a_release_records_the_reference_in_cpp(tmp_path):
    write_dataset(tmp_path / "set", [BOTH.replace(solutions=BOTH.solutions[::-1])])
    command("curate", "release", tmp_path / "set", "--version", "1.0.0", "--out", tmp_path / "release")
    assert "not compared" not in command("curate", "verify", tmp_path / "release", "--rerun").stdout
    reference = json.loads((tmp_path / "release/tasks.jsonl").read_text())["reference"]
    assert reference["solution"] == 0 and "cpp_compiler" in reference["fingerprint"]


def test_sample_asks_for_cpp_and_says_so_in_each_record(tmp_path, server):
    server.answer = lambda request: f"```\n{SCANF}```"
    asking = "--model", "m", "--base-url", server.url, "--language", "cpp"
    write_dataset(tmp_path / "set", [TASKS[0], BOTH])
    done = command("coffe-eval", "sample", tmp_path / "set", *asking, "--out", tmp_path / "m.jsonl")
    (record,) = map(json.loads, (tmp_path / "m.jsonl").read_text().splitlines())
    assert record["language"] == "cpp" and "skipped sum/below" in done.stderr
    assert "```cpp" in str(server.requests) and "python" not in str(server.requests).lower()


def test_no_score_mixes_languages_or_compares_what_was_not_measured(tmp_path):
    only_python = TASKS[1].replace(id="only python")
    write_dataset(tmp_path / "set", [BOTH, only_python])
    replies = {
        "mixed": {BOTH.id: [GETCHAR, ECHO]},
        "compiled": {BOTH.id: [GETCHAR]},
        "uncompared": {only_python.id: [SCANF]},
    }
    files = [write_predictions(tmp_path / f"{model}.jsonl", each) for model, each in replies.items()]
    summary = evaluate(tmp_path / "set", tmp_path / "out", files)
    mixed = summary["models"]["mixed"]
    assert (mixed["speedup"], mixed["costliest_task"]) == (None, None)
    assert mixed["by_language"]["python"]["speedup"] == 1 < mixed["by_language"]["cpp"]["speedup"]
    assert [row["score"] for row in summary["comparisons"] if "uncompared" in row["models"]] == ["pass@1"] * 2
    table = command("coffe-eval", "table", tmp_path / "out").stdout
    assert "| compiled (C++) |" in table and "| compiled |" not in table
