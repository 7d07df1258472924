"""Finding contracts and generators in a reply. The code is parsed here and runs only in the sandbox."""

import ast
import re
from contextlib import suppress
from typing import Any

from coffe_core.llm import Reply
from coffe_core.model.syntax import parse_quietly
from coffe_core.replies.extraction import code_blocks
from stgen.search.generators import Choices, Generator

_MAX_GENERATORS = 6
_DEFAULT_MAX_SIZE = 100_000


def programs(reply: Reply, function: str) -> list[tuple[str, ast.Module]]:
    """The blocks that define the function. The last of a reply that was cut off may parse and still lack its end."""
    blocks = code_blocks(reply.text) or [reply.text]
    if reply.cut_off and reply.text.count("```") % 2:
        blocks = blocks[:-1]
    trees = ((block, parse_quietly(block)) for block in blocks)
    return [
        (block, tree)
        for block, tree in trees
        if tree and any(isinstance(node, ast.FunctionDef) and node.name == function for node in tree.body)
    ]


def why_nothing(reply: Reply, function: str) -> str:
    if reply.cut_off:
        return "Your reply was cut off before the code ended. Be briefer."
    if not reply.text.strip():
        return "Your reply was empty."
    return f"Your reply has no ```python block that parses and defines `{function}` at its top level."


def generators(reply: Reply, origin: str) -> list[Generator]:
    found = []
    for number, (source, tree) in enumerate(programs(reply, "generate")[:_MAX_GENERATORS], start=1):
        constants = _constants(tree)
        size = constants.get("MAX_SIZE")
        max_size = int(size) if isinstance(size, int | float) and 1 <= size < 1e30 else _DEFAULT_MAX_SIZE
        name = str(constants.get("NAME") or f"strategy {number}")[:80]
        found.append(Generator(name, origin, source, _choices(constants.get("PARAMETERS")), max_size))
    return found


def blames_contract(reply: Reply) -> bool:
    verdicts = re.findall(r"FAULT\W+(validator|generator)", reply.text, re.IGNORECASE)
    return bool(verdicts) and verdicts[-1].lower() == "validator"


def _constants(tree: ast.Module) -> dict[str, Any]:
    constants = {}
    for node in tree.body:
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            with suppress(ValueError, TypeError, OverflowError):
                constants[node.targets[0].id] = _constant(node.value)
    return constants


def _constant(node: ast.expr) -> Any:
    """A literal, or a number written as `2 * 10**5`, which models do whatever they are told."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Pow):
        left, right = float(_constant(node.left)), float(_constant(node.right))
        return round(left * right if isinstance(node.op, ast.Mult) else left**right)
    if isinstance(node, ast.List | ast.Tuple):
        return [_constant(item) for item in node.elts]
    if isinstance(node, ast.Dict):
        return {ast.literal_eval(key): _constant(item) for key, item in zip(node.keys, node.values, strict=True) if key}
    return ast.literal_eval(node)


def _choices(declared: Any) -> Choices:
    listed = declared.items() if isinstance(declared, dict) else ()
    usable = {
        str(name): tuple(each for each in choices if isinstance(each, int | float | str))
        for name, choices in listed
        if isinstance(choices, list)
    }
    return {name: choices for name, choices in usable.items() if choices}
