"""`stgen pipe`, `stgen contract` and `stgen st`: our search, with COFFE's flags and files."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from coffe_core.errors import InputError, TaskError
from coffe_core.formats.coffe import RENAMED, CoffeFiles, read_tasks
from coffe_core.formats.coffe_stress import stress_entry
from coffe_core.inputs.programs import specified
from coffe_core.judging.validity import Authority, Validator
from coffe_core.judging.verdicts import with_outputs
from coffe_core.messages import progress, warn
from coffe_core.model.dataset import Dataset, Skipped
from coffe_core.model.info import DatasetInfo
from coffe_core.model.tasks import Kind, Task
from coffe_core.runner import Runner
from coffe_core.storage.outputs import Output
from coffe_core.storage.reading import read_json
from coffe_core.storage.writing import json_text
from coffe_core.terminal.commands import Shared
from coffe_core.terminal.printing import say
from stgen.llm.setter import Setter
from stgen.options import GenerateOptions
from stgen.preparation import prepare
from stgen.reporting import report
from stgen.search.contracts import vetted
from stgen.session import Session

_LEVELS = {"func": Kind.FUNCTION, "file": Kind.STDIN}
_FILES = {"pipe": ("contracts", "stressful_testcases"), "contract": ("contracts",), "st": ("stressful_testcases",)}

# COFFE keeps a contract as assertions inside the reference. These put ours there, and take anyone's back out.
_ACCEPTS = """\
def _accepts(*arguments):
    scope = {{}}
    exec({contract!r}, scope)
    try:
        return scope["contract"](*arguments) is not False
    except Exception:
        return False

"""
_GUARDED_FUNCTION = """
{reference}

_reference = {name}


def {renamed}(*arguments):
    global {renamed}
    assert _accepts(*arguments), "invalid input"
    guarded, {renamed} = {renamed}, _reference  # The reference's own recursive calls are no inputs.
    try:
        return _reference(*arguments)
    finally:
        {renamed} = guarded
"""
_GUARDED_PROGRAM = """
import io, sys

_text = sys.stdin.read()
assert _accepts(_text), "invalid input"
sys.stdin = io.TextIOWrapper(io.BytesIO(_text.encode()))
exec({reference!r}, {{"__name__": "__main__"}})
"""
_FUNCTION_CONTRACT = """\
def contract(*arguments):
    scope = {{"__name__": "reference"}}
    exec({source!r}, scope)
    scope[{renamed!r} if {renamed!r} in scope else {name!r}](*arguments)
"""
_PROGRAM_CONTRACT = """\
def contract(text):
    import contextlib, io, sys

    sys.stdin = io.TextIOWrapper(io.BytesIO(text.encode()))
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())), contextlib.suppress(SystemExit):
        exec({source!r}, {{"__name__": "__main__"}})
"""


def default_model() -> str | None:
    """COFFE has no flag for the model. Its scripts set a key, and mean the model of its paper."""
    return "gpt-4o" if os.environ.get("API_KEY") else None


def run_command(
    command: str,
    level: str,
    files: CoffeFiles,
    contracts: Path | None,
    out: Path,
    options: GenerateOptions,
    shared: Shared,
) -> None:
    if level not in _LEVELS:
        raise InputError(f"-l {level} is unknown. Choose func or file.")
    targets = _targets(command, level, out)
    dataset = _dataset(files, _LEVELS[level], contracts).select(shared.tasks, shared.limit)
    names = [path.name for path in targets.values()]
    output = Output(targets[_FILES[command][0]].parent, names, inputs=dataset.files, force=options.force)
    with Session(dataset, options, shared.run) as session:
        documents = _contracts_alone(session, dataset) if command == "contract" else _everything(session, dataset)
    output.write(*(json_text(documents[name]) for name in targets))
    for name, path in targets.items():
        say(f"Wrote {path} with {len(documents[name])} tasks.")


def _targets(command: str, level: str, out: Path) -> dict[str, Path]:
    names = _FILES[command]
    is_file = out.suffix == ".json" and not out.is_dir()
    targets = {name: (out.parent if is_file else out) / f"{level}_{name}.json" for name in names}
    return {**targets, names[-1]: out} if is_file else targets


def _dataset(files: CoffeFiles, kind: Kind, contracts: Path | None) -> Dataset:
    sources = read_json(contracts) if contracts else {}
    if not isinstance(sources, dict):
        raise InputError(f"{contracts} is not a file of contracts: expected an object keyed by prompt.")

    def adapted(task: Task | Skipped) -> Task | Skipped:
        if isinstance(task, Skipped):
            return task
        if task.kind is not kind:
            return Skipped(task.id, f"it is a {task.kind} task, which -l does not ask for")
        source = sources.get(task.prompt)
        if not isinstance(source, str):
            return task
        template = _PROGRAM_CONTRACT if kind is Kind.STDIN else _FUNCTION_CONTRACT
        return task.replace(contract=template.format(source=source, renamed=RENAMED, name=task.entry_point))

    pool = files.best_solutions.with_name("solutions.json")
    files = replace(files, solutions=pool if pool.exists() else None)
    inputs = [*files.paths(), contracts] if contracts else files.paths()
    return Dataset(DatasetInfo(name=str(files.best_solutions)), lambda: map(adapted, read_tasks(files)), files=inputs)


def _everything(session: Session, dataset: Dataset) -> dict[str, dict[str, Any]]:
    contracts, suites, evidence = {}, {}, []
    for task, result in session.results(dataset.tasks()):
        evidence.append(result.evidence)
        if contract := task.contract or _contract_from_specification(session.runner, task):
            contracts[task.prompt] = _guarded_reference(task, contract)
        if task.stress_tests:
            suites[task.prompt] = [stress_entry(task.kind, test) for test in task.stress_tests]
    report.show(evidence)
    return {"contracts": contracts, "stressful_testcases": suites}


def _contract_from_specification(runner: Runner, task: Task) -> str | None:
    if not task.specification:
        return None
    validator = Validator(Authority.STATEMENT, specified(task.specification))
    return vetted(runner, task, validator).accepting_all_tests(task)


def _contracts_alone(session: Session, dataset: Dataset) -> dict[str, dict[str, Any]]:
    def guarded(task: Task) -> tuple[str, str | None]:
        try:
            bench = prepare(session.runner, with_outputs(session.runner, task), session.plan)
            rules, notes = bench.rules, list(bench.rules.inference.obstacles)
            if session.reply_source:
                setter = Setter(session.reply_source, session.runner, bench.task)
                rules = rules.with_model(setter.validator(rules, [member.solution for member in bench.truths]))
                notes += setter.notes
            usable = [each for each in rules.contracts if each.validator in rules.validators and each.rejects_enough]
            if not usable:
                raise TaskError("; ".join(notes) or "none was found that rejects malformed inputs")
        except TaskError as error:
            warn(f"{task.id} has no contract: {error}")
            return task.prompt, None
        return task.prompt, _guarded_reference(task, usable[0].accepting_all_tests(bench.task))

    results = progress(session.runner.map_tasks(guarded, dataset.tasks()), "Making contracts", dataset.size)
    contracts = {prompt: source for prompt, source in results if source}
    if session.reply_source:
        session.reply_source.finish()
    return {"contracts": contracts}


def _guarded_reference(task: Task, contract: str) -> str:
    reference = task.solutions[0]
    template = _GUARDED_PROGRAM if task.kind is Kind.STDIN else _GUARDED_FUNCTION
    name = reference.entry_point or task.entry_point
    return _ACCEPTS.format(contract=contract) + template.format(reference=reference.code, name=name, renamed=RENAMED)
