"""Thousands of cheap runs on small inputs, to find the settings that are worth counting."""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

from coffe_core.execution.jobs import Job, Limits
from coffe_core.inputs.programs import Choice, Range
from coffe_core.judging.batches import BATCH_HARNESS, program_of
from coffe_core.judging.consensus import Member, Role
from coffe_core.judging.harnesses import harness_job, module_source
from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import StressCase
from coffe_core.model.values import Value
from stgen.search.bench import Bench
from stgen.search.contracts import binding
from stgen.search.effort import Effort
from stgen.search.generators import Generator
from stgen.search.series import Series

_SIZE = 48
_WHOLE_SIZE = 200
"""A generator with a limit this low is explored at its limit, where an edited input can be kept as it is."""
_SOLUTIONS, _CONSTANTS = 5, 60
_BATCH_IMPORT = f"from {BATCH_HARNESS} import InProcess\n"


def explore(bench: Bench, defaults: Sequence[Series], panel: Sequence[Member], guided: bool) -> list[Series]:
    """Series that have not been tried yet, the most promising first. `defaults` has one for each generator."""
    members = sorted(panel, key=lambda member: member.role is not Role.SLOW)[:_SOLUTIONS]
    settings = [
        [_described(bench, series.generator) for series in defaults],
        [program_of(bench.task, member.solution) for member in members],
        _constants(member.solution.code for member in bench.pool),
        bench.seed,
    ]
    outcome = bench.runner.run(explorer_job(settings, bench.effort, guided))
    if not outcome.ok:
        bench.notes.append(f"exploring failed ({outcome.verdict}: {outcome.error})")
        return []
    return [_series(defaults[number], *draw) for number, *draw in outcome.outputs[0].get()]


def explorer_job(settings: list[Any], effort: Effort, guided: bool) -> Job:
    limits = Limits(cpu_seconds=effort.seconds)  # Lines do not bound work in C.
    job = harness_job("stgen.harnesses.explorer", "explore", settings, effort.explored_lines, guided, limits=limits)
    return replace(job, code=module_source(BATCH_HARNESS) + job.code.replace(_BATCH_IMPORT, ""))


def _described(bench: Bench, generator: Generator) -> dict[str, Any]:
    spaces = generator.parameters.items()
    return {
        "source": generator.source,
        "contracts": [contract.source for contract in binding(bench.contracts, generator.origin)],
        "parameters": {name: asdict(each) if isinstance(each, Range) else list(each) for name, each in spaces},
        "defaults": generator.defaults,
        "size": generator.max_size if generator.max_size <= _WHOLE_SIZE else _SIZE,
        "max_size": generator.max_size,
    }


def _series(default: Series, parameters: dict[str, Choice], seed: int, edited: Any) -> Series:
    generator = default.generator
    if edited is None:
        return Series(generator, generator.setting(parameters), seed, default.ceiling, default)
    test = StressCase(input=Value.of(edited))
    fixed = Generator(f"{generator.name}, edited", generator.origin, has_limits=generator.has_limits, fixed=test)
    return Series(fixed, (), seed, 1)


def _constants(codes: Iterable[str]) -> list[int | str]:
    nodes = (node for code in codes if (tree := parse_quietly(code)) for node in ast.walk(tree))
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    short = (value for value in values if isinstance(value, int | str) and len(ascii(value)) <= 20)
    return list(dict.fromkeys(value for value in short if not isinstance(value, bool)))[:_CONSTANTS]
