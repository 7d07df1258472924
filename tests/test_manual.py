"""The manual's links lead somewhere, and its flags exist."""

import importlib
import re

import pytest
import typer

from tests.manual import PAGES
from tests.support import ROOT

PACKAGES = {"stgen": "stgen", "curate": "curation", "coffe-eval": "coffe_eval"}
# Of Docker, pytest, pip, Valgrind and the Hub's client.
OTHER_PROGRAMS_FLAGS = {"--privileged", "--tool", "--repo-type", "--nthreads", "--host", "--fix", "--whole-process"}
FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]*")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links_of(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.fixture(scope="module")
def flags_by_command():
    apps = {tool: typer.main.get_command(importlib.import_module(f"{name}.cli").app) for tool, name in PACKAGES.items()}
    return {
        (tool, name): {"--help", *(flag for parameter in command.params for flag in parameter.opts)}
        for tool, app in apps.items()
        for name, command in app.commands.items()
    }


@each_page
def test_links_lead_somewhere(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert not broken


def test_every_page_is_linked_from_the_readme():
    assert set(PAGES) - {ROOT / "README.md"} <= {target for target, _ in links_of(ROOT / "README.md")}


def test_pages_that_the_code_names_exist():
    sources = (
        path for name in ("coffe_core", *PACKAGES.values(), "benchmarks") for path in (ROOT / name).rglob("*.py")
    )
    named = {page for path in sources for page in re.findall(r"docs/[\w/-]+\.md", path.read_text())}
    assert named and all((ROOT / page).exists() for page in named)


@each_page
def test_a_command_takes_the_flags_that_it_is_shown_with(page, flags_by_command):
    commands = re.findall(r"(?m)(?:^|`)(stgen|curate|coffe-eval) +([a-z][\w-]*)((?:\\\n|[^`\n#])*)", page.read_text())
    for tool, name, arguments in commands:
        assert set(FLAG.findall(arguments)) <= flags_by_command[tool, name], f"{tool} {name}{arguments}"


@each_page
def test_each_flag_exists(page, flags_by_command):
    scripts = "".join(path.read_text() for path in (*ROOT.glob("scripts/*"), *ROOT.glob("benchmarks/*.py")))
    known = set().union(*flags_by_command.values(), FLAG.findall(scripts), OTHER_PROGRAMS_FLAGS)
    assert set(FLAG.findall(page.read_text())) <= known
