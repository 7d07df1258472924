"""What has been released keeps working: the names in docs/api.md, and every command's flags."""

import importlib
import inspect
import json
import re

import pytest
import typer

from tests.support import ROOT

PACKAGES = {"stgen": "stgen", "curate": "curation", "coffe-eval": "coffe_eval"}
RELEASED_NAMES = {
    "coffe_eval": "evaluate sample read_summary read_samples Selection EvaluateOptions SampleOptions",
    "stgen": "generate GenerateOptions",
    "curation": "audit_dataset AuditOptions read_series apply_patches release verify diff export",
    "coffe_core": "catalogue.load_dataset runner.RunOptions llm.Endpoint.from_environment errors.CoffeError",
}


def documented():
    for section in (ROOT / "docs/api.md").read_text().split("\n## ")[1:]:
        package = re.search(r"`(\w+)`", section)[1]
        for cell in re.findall(r"^\| (`.*?`) \|", section, re.MULTILINE):
            for name, parameters in re.findall(r"`([\w.]+)(?:\((.*?)\))?`", cell):
                yield package, name, set(re.findall(r"\w+", parameters))


@pytest.mark.parametrize(("package", "name", "parameters"), [pytest.param(*row, id=row[1]) for row in documented()])
def test_each_documented_name_takes_its_documented_parameters(package, name, parameters):
    found = importlib.import_module(f"{package}.{name.partition('.')[0]}" if package == "coffe_core" else package)
    for part in name.split(".")[package == "coffe_core" :]:
        found = getattr(found, part)
    assert callable(found)
    if parameters:
        assert parameters <= set(inspect.signature(found).parameters)


def test_no_released_name_has_left_the_docs():
    released = {(package, name) for package, names in RELEASED_NAMES.items() for name in names.split()}
    assert released <= {(package, name) for package, name, _ in documented()}


def test_every_released_flag_is_still_taken():
    for name, flags in json.loads((ROOT / "tests/released_flags.json").read_text()).items():
        tool, command = name.split()
        app = typer.main.get_command(importlib.import_module(f"{PACKAGES[tool]}.cli").app)
        assert set(flags.split()) <= {flag for each in app.commands[command].params for flag in each.opts}, name
