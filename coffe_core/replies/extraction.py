"""From a model's reply to the solution in it. Code is chosen and put together, never rewritten or repaired."""

import ast
import re

from coffe_core.model.languages import Language
from coffe_core.model.tasks import Kind, Solution, Task
from coffe_core.replies.candidates import CodeCandidate, candidates_in, heading_of, plain, prompt_code
from coffe_core.replies.compiled import best_program, language_of_passages
from coffe_core.replies.passages import Passage, is_prose, margin_of, passages
from coffe_core.replies.programs import Function, Program, is_stub, with_definitions, without_examples
from coffe_core.replies.turns import turns

_READS = re.compile(r"\b(?:input\(|stdin|fileinput|(?:open|read)\((?:0|./dev/stdin))")
_WRITES = re.compile(r"\b(?:print|stdout|write)\b")
_CODE_BEFORE = re.compile(r"```|^(?:def|class|import|from) |(?:\"\"\"|'''|# )\s{0,9}\Z", re.MULTILINE)
_NO_ENTRY = re.compile(r"__\w+|main|check|tests?(_\w*)?|run_tests?")
_MAX_LOOK_BACK = 40
"""In how many earlier blocks we look for the original of an excerpt."""


def extract(reply: str, task: Task, language: Language | None = None) -> Solution:
    """Where no valid code is found, the likeliest text is returned as it is, so that the judge names its fault.

    Without a `language`, the reply to a stdin task has that of its fences.
    """
    pieces = _answer(plain(reply), task)
    if task.kind is Kind.STDIN or language:
        blocks = [part for piece in pieces for part in passages(piece, any_label=True)]
        language = language or language_of_passages(blocks)
        if language.row.is_compiled:
            return Solution(code=best_program(blocks, language), language=language)
    parts = [part for piece in pieces for part in passages(piece)]
    found = [candidate for part in parts for candidate in candidates_in(part, task)]
    solution = _best_program(found) if task.kind is Kind.STDIN else _best_definition(found, parts, task)
    return solution or Solution(code=_likeliest(parts, task))


def code_blocks(reply: str, any_label: bool = False) -> list[str]:
    """The fenced blocks of the answer that are Python or unlabelled, in order. The last need not be closed."""
    for turn in turns(plain(reply)):
        if blocks := [part.text for piece in turn for part in passages(piece, any_label) if part.fenced]:
            return blocks
    return []


def _answer(reply: str, task: Task) -> list[str]:
    """The first turn, unless it is a worked example or an introduction. An echo of the prompt is cut from it."""
    found, prompt = turns(reply), plain(task.prompt).strip()
    if not found:
        return []

    def rank(turn: list[str]) -> tuple[bool, bool]:
        text = "".join(turn)
        names_it = task.kind is not Kind.STDIN and (f"{_name(task)}(" in text or f"class {_name(task)}:" in text)
        return prompt in text or names_it, "```" in text

    turn = max(found, key=rank) if is_prose("".join(found[0])) else found[0]
    if prompt and not _defines(prompt, task):  # Otherwise the echo is the start of the solution.
        for number, piece in enumerate(turn):
            before, echo, after = piece.partition(prompt)
            if _CODE_BEFORE.search(before):
                break
            if echo:
                return [after, *turn[number + 1 :]]
    return turn


def _best_program(found: list[CodeCandidate]) -> Solution | None:
    """The last whole program: explanations quote pieces of it, and examples of input may parse too."""

    def rank(index: int) -> tuple[bool, ...]:
        text, passage = found[index].program.text, found[index].passage
        return bool(_WRITES.search(text)), not _is_excerpt(found, index), bool(_READS.search(text)), passage.closed

    index = max(reversed(range(len(found))), key=rank, default=None)
    if index is None or not rank(index)[0]:
        return None
    return Solution(code=with_definitions(found[index].program, _others(found, index)).text)


def _best_definition(found: list[CodeCandidate], parts: list[Passage], task: Task) -> Solution | None:
    """The last full definition of the entry point: models put drafts first."""
    whole = {index: each for index, each in enumerate(found) if not _is_excerpt(found, index)}
    entries = {index: entry for index, each in whole.items() if (entry := _entry_point(each.program, task))}
    # If the entry point is there but broken, its helper must not be judged in its place.
    if not entries and task.kind is Kind.FUNCTION and not any(_defines(part.text, task) for part in parts):
        entries = {index: entry for index, each in whole.items() if (entry := _other_entry_point(each.program, task))}

    def rank(index: int) -> tuple[int, ...]:
        each = found[index]
        return _substance(each.program, entries[index], task), not each.is_body, each.passage.closed

    index = max(reversed(entries), key=rank, default=None)
    if index is None or (not rank(index)[0] and len(parts) > 1):
        return None
    entry = entries[index]
    program = without_examples(found[index].program, entry.partition(".")[0])
    program = with_definitions(program, [*prompt_code(task.prompt), *_others(found, index)])
    return Solution(code=program.text, entry_point=None if entry == task.entry_point else entry)


def _is_excerpt(found: list[CodeCandidate], index: int) -> bool:
    """Whether it quotes an earlier block, as an explanation does. A second version may merely lack an example."""
    piece = found[index]
    for whole in found[max(0, index - _MAX_LOOK_BACK) : index]:
        _, quoted, rest = whole.lines.partition(piece.lines)
        goes_on = quoted and any(not line.startswith(("print(", "assert ", "#")) for line in rest.splitlines())
        if quoted and (goes_on or (piece.is_body and not whole.is_body) or piece.program.missing & whole.program.binds):
            return True
    return False


def _others(found: list[CodeCandidate], index: int) -> list[Program]:
    """The nearest before it comes last, and so has the last word."""
    return [each.program for each in [*found[index + 1 :], *found[:index]] if not each.is_body]


def _entry_point(program: Program, task: Task) -> str | None:
    """The task's own name, as a function or as a method."""
    name = _name(task)
    if task.entry_point in program.functions:
        return task.entry_point
    for node in (each.node for each in program.binders.get(name, ())):
        # Other values make it a variable that happens to have the name.
        if isinstance(node, Function | ast.ClassDef) or isinstance(getattr(node, "value", None), ast.Lambda | ast.Name):
            return name
    methods = [entry for entry in program.functions if entry.endswith(f".{name}")]
    is_expected = methods and (name != task.entry_point or "Solution" in methods[-1])
    return methods[-1] if is_expected and task.kind is Kind.FUNCTION else None


def _other_entry_point(program: Program, task: Task) -> str | None:
    """The function that no other one calls, tests aside."""
    functions = {entry: node for entry, node in program.functions.items() if not _NO_ENTRY.fullmatch(node.name)}
    called = {
        name
        for function in functions.values()
        for node in ast.walk(function)
        if (name := getattr(node, "id", getattr(node, "attr", ""))) != function.name
    }

    def rank(entry: str) -> tuple[bool, ...]:
        name = functions[entry].name
        alike = name.replace("_", "").lower() in (_name(task).replace("_", "").lower(), "solution")
        return alike, name not in called, "." not in entry

    return max(reversed(functions), key=rank, default=None)


def _substance(program: Program, entry: str, task: Task) -> int:
    """How many functions of the entry point have a body. Replies often repeat the skeleton."""
    own = [node for name, node in program.functions.items() if name == entry or name.startswith(f"{entry}.")]
    # A draft must not win by its helpers.
    asked = [node for node in own if f"def {node.name}(" in task.prompt] or own
    return sum(not is_stub(node) for node in asked) if own else 1


def _likeliest(parts: list[Passage], task: Task) -> str:
    if not parts:
        return ""
    text = max(parts, key=lambda part: (_defines(part.text, task), part.fenced, len(part.text))).text
    heading = heading_of(task)
    return heading + text if heading and margin_of(text) and not _defines(text, task) else text


def _defines(text: str, task: Task) -> bool:
    definition = rf"^[ \t]*+(?:def|class) +{re.escape(_name(task))}\b"
    return task.kind is not Kind.STDIN and re.search(definition, text, re.MULTILINE) is not None


def _name(task: Task) -> str:
    return (task.entry_point or "").rpartition(".")[2]
