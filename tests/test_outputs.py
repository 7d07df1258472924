"""The one rule for outputs, held to every command that writes."""

import json
import shutil

import pytest

from coffe_core.catalogue import load_dataset
from curation import export, release
from tests.curation.samples import QUICK, files_of, folder_of, function_task, stress
from tests.eval.samples import write_predictions
from tests.support import command

COFFE = "-l func -t {coffe}/testcases.json -s {coffe}/best_solutions.json --effort quick -n 1"
WRITERS = {
    "stgen generate": "--dataset {source} --effort quick --num 1 --out {out} --force",
    "stgen pipe": COFFE + " -o {out} --force",
    "stgen contract": COFFE + " -o {out} --force",
    "stgen st": COFFE + " -o {out} --force",
    "curate apply-patches": "{source} --out {out} --force",
    "curate export": "{source} --format coffe --out {out} --force",
    "curate audit": "{source} --checks metadata --json {out}/findings.json",
    "curate new-patch": "{source} --task total --kind fails --reason why --patches {out}",
    "curate release": "{source} --version 1.0.0 --out {out}",
    "curate unpack": "{source} --task total --out {out}",
    "coffe-eval pipe": "{source} {out} -p {predictions} -f speedup --force",
    "coffe-eval eval": "{source} {out} -p {steps}/source_all_indexes.json,{steps}/costs.json -m instr_count -f speedup",
    "coffe-eval sample": "{source} --model m --base-url {url} --out {out}/samples.jsonl",
}
NEED_AN_EMPTY_FOLDER = {"curate release", "curate unpack"}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    task = function_task(stress_tests=[stress("[list(range(999))]")])
    source = folder_of(folder / "source", task)
    export(load_dataset(source), "coffe", folder / "coffe")
    release(load_dataset(source), "1.0.0", folder / "release")
    (folder / "source_all_indexes.json").write_text(json.dumps({task.prompt: ["gt", "m"]}))
    (folder / "costs.json").write_text(json.dumps({"instr_count": {task.prompt: [[2], [1]]}}))
    predictions = write_predictions(folder / "m.jsonl", {"total": [QUICK]})
    return {"source": source, "coffe": folder / "coffe", "predictions": predictions, "steps": folder}


@pytest.mark.parametrize("name", WRITERS)
def test_a_command_writes_its_own_files_and_touches_no_others(name, inputs, server, tmp_path):
    def run(out, status):
        return command(
            *f"{name} {WRITERS[name]}".format(**inputs, out=out, url=server.url).split(), status=status, cwd=here
        )

    here = tmp_path / "here"
    (here / "lost+found").mkdir(parents=True)
    inode = here.stat().st_ino
    run(".", 0)
    assert files_of(here) and here.stat().st_ino == inode

    shutil.copytree(inputs["steps"] / "release", here / "release")
    (here / "blobs").mkdir(exist_ok=True)
    theirs = {"thesis.tex": b"years of work", "blobs/photo.gz": b"a picture"}
    for file, content in theirs.items():
        (here / file).write_bytes(content)
    theirs |= {f"release/{file}": content for file, content in files_of(here / "release").items()}
    run(".", 2 if name in NEED_AN_EMPTY_FOLDER else 0)
    for out in ("release", "release/inner"):
        assert "is a release" in run(out, 2).stderr
    assert theirs.items() <= files_of(here).items()
    assert files_of(here / "release") == files_of(inputs["steps"] / "release")


@pytest.mark.parametrize(
    "words",
    [
        "curate export {source} --format evalplus --out {source}/tasks.jsonl --force",
        "curate export {coffe} --format coffe --out {coffe} --force",
        "curate apply-patches {source} --out {source} --force",
        "stgen generate --dataset {source} --out {source} --force",
        "stgen generate --dataset {source} --model m --solutions {predictions} --export-prompts {predictions} --force",
        "stgen st " + COFFE + " -o {coffe}/testcases.json --force",
        "coffe-eval pipe {source} {source} -p {predictions} --force",
    ],
)
def test_no_command_replaces_its_input(words, inputs, tmp_path):
    before = files_of(inputs["steps"])
    command(*words.format(**inputs).split(), status=2, cwd=tmp_path)
    assert files_of(inputs["steps"]) == before


def test_another_programs_manifest_is_no_proof_that_a_folder_is_ours(inputs, tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    command("curate", "apply-patches", inputs["source"], "--out", tmp_path, "--force", status=2)
    assert files_of(tmp_path) == {"manifest.json": b"{}"}
