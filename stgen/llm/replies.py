"""Finding the programs in a reply. They are parsed here, and run only in the sandbox."""

import ast
import re
import tomllib
from contextlib import suppress

from coffe_core.errors import InputError
from coffe_core.model.completions import Reply
from coffe_core.model.languages import Language, language_of_code
from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import Comparison, Solution, Task
from coffe_core.replies.extraction import code_blocks, extract

_MAX_GENERATORS, _MAX_SLOW_SOLUTIONS = 6, 3
_TOML_BLOCK = re.compile(r"```toml[^\n]*\n(.*?)```", re.DOTALL)
_COMPARED = {"absolute_tolerance", "relative_tolerance", "ignore_case", "keep_spaces", "interactive"}
_SPECIFICATION = re.compile(r"(?:\s*+#.*+)*+\s*+version \d")


def blocks(reply: Reply, any_label: bool = False) -> list[str]:
    """The last block of a reply that was cut off may parse and still lack its end."""
    found = code_blocks(reply.text, any_label) or [reply.text]
    return found[:-1] if reply.cut_off and reply.text.count("```") % 2 else found


def definition(reply: Reply, function: str) -> str | None:
    """The last block that defines the function."""
    return next((each for each in reversed(blocks(reply)) if _defines(each, function)), None)


def input_rules(reply: Reply) -> str | None:
    """The last specification, or contract in Python for an input that the language cannot describe."""
    found = reversed(blocks(reply, any_label=True))
    return next((each for each in found if is_specification(each) or _defines(each, "contract")), None)


def is_specification(block: str) -> bool:
    return _SPECIFICATION.match(block) is not None


def _defines(block: str, function: str) -> bool:
    tree = parse_quietly(block)
    return tree is not None and any(isinstance(node, ast.FunctionDef) and node.name == function for node in tree.body)


def why_nothing(reply: Reply, wanted: str) -> str:
    if reply.cut_off:
        return "Your reply was cut off before the code ended. Be briefer."
    return f"Your reply has no {wanted}."


def block_with(function: str) -> str:
    return f"```python block that parses and defines `{function}` at its top level"


def generator_sources(reply: Reply) -> list[str]:
    return [block for block in blocks(reply) if _defines(block, "generate")][:_MAX_GENERATORS]


def comparison(reply: Reply) -> Comparison | None:
    """What it read of how answers are compared, if it said."""
    for block in reversed(_TOML_BLOCK.findall(reply.text)):
        with suppress(tomllib.TOMLDecodeError, InputError):
            facts = tomllib.loads(block)
            return Comparison.checked({name: facts[name] for name in facts.keys() & _COMPARED}, "")
    return None


def solutions(reply: Reply, task: Task, language: Language, origin: str) -> list[Solution]:
    if language.row.is_compiled:
        codes = [block for block in blocks(reply, any_label=True) if language_of_code(block) is language]
    else:
        codes = [block for block in blocks(reply) if parse_quietly(block)]
    names = (re.match(rf"\s*{language.row.comment} *(.{{1,60}})", code) for code in codes)
    return [
        extract(code, task, language).replace(label=name[1] if name else "", origin=origin)
        for code, name in zip(codes[:_MAX_SLOW_SOLUTIONS], names, strict=False)
    ]


def reason_for_invalid(reply: Reply) -> str | None:
    """Why the model holds that what its code rejects is really wrong, if it does."""
    found = re.search(r"^[ \t*`]*INVALID[*`]*:[*`\s]*(.+)", reply.text, re.MULTILINE)
    return found[1][:300] if found else None
