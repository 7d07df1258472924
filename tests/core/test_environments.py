"""Environments are built by the real uv, from a wheel that the test makes."""

import zipfile

import pytest
from pydantic import ValidationError

from coffe_core.errors import MachineError
from coffe_core.execution.jobs import Job
from coffe_core.model.info import DataFiles, DatasetInfo, Environment
from coffe_core.model.values import Value
from coffe_core.runner import RunOptions, open_runner

WORDS = "import os\ndef first(): return open(os.environ['WORDS_DATA'] + '/lists/english/a.txt').read()\n"


@pytest.fixture
def index(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "words-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("words.py", WORDS)
        wheel.writestr("words-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: words\nVersion: 1.0\n")
        wheel.writestr("words-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("words-1.0.dist-info/RECORD", "")
    settings = {"UV_FIND_LINKS": tmp_path, "UV_OFFLINE": 1, "UV_CACHE_DIR": tmp_path / "uv", "COFFE_DATA": tmp_path}
    for name, value in {**settings, "COFFE_CACHE": tmp_path / "cache"}.items():
        monkeypatch.setenv(name, str(value))
    return tmp_path


def run(code, *packages):
    data = DataFiles(
        package="words", variable="WORDS_DATA", parts={"lists/english": "https://unused.invalid"}, local="w.zip"
    )
    info = DatasetInfo(name="x", environment=Environment(packages=packages, data=[data]))
    with open_runner(RunOptions(workers=1), info) as runner:
        outcome = runner.run(Job(code, None, (Value.of(""),)))
    return outcome.outputs[0].get().strip() if outcome.ok else outcome.error


def test_the_sandbox_has_exactly_the_declared_packages_and_data(index):
    with zipfile.ZipFile(index / "w.zip", "w") as archive:
        archive.writestr("top/lists/english/a.txt", "aardvark")
    pins = "words==1.0", "absent==1 ; python_version < '3'"
    assert run("import words; print(words.first())", *pins) == "aardvark"
    for file in ("w.zip", "words-1.0-py3-none-any.whl"):
        (index / file).unlink()  # Built once, so neither is needed again.
    assert "No module named 'numpy'" in run("import words, numpy", *pins)


def test_the_users_own_data_folder_is_honoured(index, monkeypatch):
    (index / "mine/lists/english").mkdir(parents=True)
    (index / "mine/lists/english/a.txt").write_text("abacus")
    (index / "mine/lists/english/a.txt").chmod(0o600)
    monkeypatch.setenv("WORDS_DATA", f"{index}/absent:{index}/mine")
    assert run("import words; print(words.first())", "words==1.0") == "abacus"
    with pytest.raises(MachineError, match="cannot install the dataset's packages"):
        run("", "words==2.0")


def test_a_package_whose_data_cannot_be_had_counts_as_missing(index, monkeypatch, capsys):
    def unreachable(url, path):
        raise MachineError("no network")

    monkeypatch.setattr("coffe_core.execution.environments.fetch_file", unreachable)
    assert "No module named 'words'" in run("import words", "words==1.0")
    assert "Set WORDS_DATA" in capsys.readouterr().err


@pytest.mark.parametrize("pin", ["words", "-e .", "words @ file:///x", "words==1\n--index-url x", "./words==1"])
def test_a_pin_is_only_a_name_and_a_version(pin):
    with pytest.raises(ValidationError):
        Environment(packages=[pin])
