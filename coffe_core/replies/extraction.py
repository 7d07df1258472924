"""From a model's reply to the solution in it. Code is chosen and put together, never rewritten or repaired."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice

from coffe_core.model.tasks import Kind, Solution, Task
from coffe_core.replies.passages import Passage, code_blocks, passages, with_plain_line_ends, without_margin
from coffe_core.replies.programs import (
    Function,
    Program,
    TopLevelStatement,
    indented,
    is_stub,
    with_definitions,
    without_examples,
)

__all__ = ["code_blocks", "extract"]

_CODE_STARTS = re.compile(r"^(?:(?:async )?def \w+\s*\(|class \w+\s*[(:]|import \w|from [\w.]+ import |@\w)", re.M)
_PROSE = re.compile(r"(?:[*#>-]+ ?|\d+\. )?[A-Z*`][\w'*`]*[,:]?(?: [\w'`*]+[,:]?){2}|[\w *]+:\**\s*$|\*\*|={3}|-{3}")
_AT_THE_MARGIN = re.compile(r"^(?![\s)\]}#]|(?:else|elif|except|finally)\b).", re.MULTILINE)
_SESSION = re.compile(r"^>>> ", re.MULTILINE)
_READS = frozenset({"input", "stdin", "fileinput"})
_READS_DESCRIPTOR = re.compile(r"\b(?:open|read)\((?:0|./dev/stdin)")
_WRITES = frozenset({"print", "stdout", "write"})
_FAKES_INPUT = frozenset({"StringIO", "patch"})
_NEVER_CALLABLE = (ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.ListComp, ast.BinOp, ast.UnaryOp)
_MAX_LOOK_BACK = 40
"""In how many earlier blocks we look for the original of a quotation."""
_MAX_CUTS = 40
"""How many places we try for each end of unfenced code. It keeps the time linear in the length of a reply."""


@dataclass(frozen=True)
class _Candidate:
    program: Program
    passage: Passage

    @cached_property
    def lines(self) -> str:
        """Its own lines without layout and comment lines, each between line ends, to find one block in another."""
        text = self.passage.text if isinstance(self.program, _Body) else self.program.text
        lines = (line.strip() for line in text.split("\n"))
        return "".join(f"\n{line}" for line in lines if line and not line.startswith("#")) + "\n"


class _Body(Program):
    """A function whose signature is the task's, and not the reply's."""


def extract(reply: str, task: Task) -> Solution:
    """Where no valid code is found, the likeliest text is returned as it is, so that the judge names its fault."""
    text = with_plain_line_ends(reply)
    # Valid code is taken whole, whatever fences or tokens its strings hold.
    is_code = Program.parse(text) or (task.kind is Kind.FUNCTION and text[:1].isspace() and _as_body(text, task))
    parts = [Passage(text)] if is_code else [part for part in passages(text) if part.may_be_python]
    candidates = [_Candidate(program, part) for part in parts for program in _programs(part, task)]
    solution = _best_program(candidates) if task.kind is Kind.STDIN else _best_definition(candidates, parts, task)
    return solution or Solution(code=_likeliest(parts, task))


def _programs(passage: Passage, task: Task) -> Iterator[Program]:
    """The valid code in a passage."""
    if whole := _read(passage.text, task):
        yield whole
    elif not passage.fenced:
        yield from _among_prose(passage.text, task)
    elif (session := _SESSION.search(passage.text)) and (before := _read(passage.text[: session.start()], task)):
        yield before
    elif not passage.complete and task.kind is not Kind.STDIN and (start := _valid_start(passage.text, task)):
        yield start[0]


def _read(text: str, task: Task) -> Program | None:
    margin = _margin(text)
    program = Program.parse(without_margin(text, margin))
    if task.kind is not Kind.FUNCTION:
        return program
    if program and not program.returns_at_top_level:
        if _is_loose_method(program, task):
            return Program.parse(f"class {_names(task)[0]}:\n{indented(program)}")
        if not margin or _entry_point(program, task):
            return program
    return _as_body(text, task)


def _as_body(text: str, task: Task) -> Program | None:
    """The function that the task's signature and this text make."""
    heading = _heading_of(task)
    if heading is None:
        return None
    depth = _margin(heading.rstrip().rpartition("\n")[2]) + "    " * heading.rstrip().endswith(":")
    unindented = Program.parse(without_margin(text, _margin(text)))
    # A chat template may have stripped the first line's indentation.
    bodies = [text if _margin(text) else depth + text.lstrip("\n")]
    if unindented and (unindented.returns_at_top_level or not _margin(text)):
        bodies = [] if not _margin(text) else bodies
        body: Program | None = Program.parse("if 1:\n" + indented(unindented))
        bodies += [indented(body).partition("\n")[2]] if body and len(depth) > 4 else [indented(unindented)]
    programs = (_Body.parse(heading + body) for body in bodies)
    program = next((each for each in programs if each and not each.returns_at_top_level), None)
    # Prose may happen to parse, but only a body returns, or is indented.
    return program if _margin(text) or re.search(r"\b(?:return|yield)\b", text) else None


def _heading_of(task: Task) -> str | None:
    return _heading(str(task.metadata.get("starter_code") or task.prompt), task.entry_point or "")


@lru_cache(maxsize=64)
def _heading(prompt: str, entry_point: str) -> str | None:
    """Source that ends where the body of the entry point begins."""
    owner, _, name = entry_point.rpartition(".")
    prompt = with_plain_line_ends(prompt)
    code = Program.parse(prompt)
    if code and code.tree.body and getattr(code.tree.body[-1], "name", None) == name:
        return prompt.rstrip() + "\n"
    signatures = re.findall(rf"(?:def|function) ({re.escape(name)}\([^\n]*?\)(?: *->[^\n:]+)?)(?::|\s|$)", prompt)
    for signature in reversed(signatures):
        heading = f"class {owner}:\n    def {signature}:\n" if owner else f"def {signature}:\n"
        if Program.parse(heading + "        pass"):
            return heading
    return None


def _among_prose(text: str, task: Task) -> Iterator[Program]:
    """Runs of code in text that has no fences."""
    position = 0
    for _ in range(_MAX_CUTS):
        if found := _valid_start(text[position:], task):
            yield found[0]
            position += found[1]
        rest = _AT_THE_MARGIN.finditer(text, position + 1)
        start = next((each.start() for each in rest if _starts_code(text, each.start(), position, task)), None)
        if start is None:
            return
        position = start


def _starts_code(text: str, start: int, since: int, task: Task) -> bool:
    if task.kind is not Kind.STDIN and _CODE_STARTS.match(text, start):
        return True
    # Starting after a broken line of code would turn a broken program into another one.
    previous = text[max(since, start - 2000) : start].rstrip().rpartition("\n")[2]
    return _is_prose(previous) and not _is_prose(text[start : start + 2000].partition("\n")[0])


def _valid_start(text: str, task: Task) -> tuple[Program, int] | None:
    """The longest valid beginning that ends between top-level statements, and its length."""
    if _is_prose(text.lstrip("\n").partition("\n")[0]):
        return None
    cuts = [match.start() for match in islice(_AT_THE_MARGIN.finditer(text), 10 * _MAX_CUTS)]
    prose = [cut for cut in cuts if _is_prose(text[cut : cut + 2000].partition("\n")[0])]
    # Every statement of a stdin program counts, so only prose may be cut from it.
    ends = [*(prose if task.kind is Kind.STDIN else cuts), len(text)]
    if len(ends) > _MAX_CUTS:
        ends = sorted({*ends[:_MAX_CUTS], *prose[:_MAX_CUTS], len(text)})
    for end in reversed(ends):
        if text[:end].strip() and (program := _read(text[:end], task)) and program.tree.body:
            return program, end
    return None


def _is_prose(line: str) -> bool:
    return _PROSE.match(line) is not None and not (Program.parse(line) or Program.parse(line + " pass"))


def _best_program(candidates: list[_Candidate]) -> Solution | None:
    """The last whole program: explanations quote pieces of it, and examples of input may parse too."""

    def rank(index: int) -> tuple[bool, ...]:
        each, earlier = candidates[index], _before(candidates, index)
        is_aside = _is_a_trial(each.program, earlier) or any(_is_cut_from(each, other) for other in earlier)
        return _writes(each.program), not is_aside, _reads(each.program), each.passage.fenced, each.passage.complete

    if not candidates:
        return None
    index = max(reversed(range(len(candidates))), key=rank)
    best = candidates[index]
    if not (rank(index)[0] or (best.program.text == best.passage.text and len(candidates) == 1)):
        return None
    return Solution(code=_joined(candidates, index).text)


def _joined(candidates: list[_Candidate], index: int) -> Program:
    """With what other blocks hold of it: its definitions, its earlier steps, or the call that starts it."""
    best = candidates[index]
    program = with_definitions(best.program, _others(candidates, best))
    steps = [each.program for each in candidates[:index] if each.passage.fenced]
    reads_first = any(_reads(step) and step.binds & program.missing for step in steps)
    if reads_first and not any(map(_writes, steps)):
        return Program.parse("\n".join(each.text for each in [*steps, best.program])) or program
    functions = _functions(best.program).keys()
    if not any(each.uses & functions for each in program.statements if not each.is_definition):
        for later in (each.program for each in candidates[index + 1 :] if each.passage.fenced):
            if later.missing & functions and not later.words & _FAKES_INPUT and not _functions(later):
                return Program.parse(f"{program.text}\n{later.text}") or program
    return program


def _reads(program: Program) -> bool:
    return bool(program.words & _READS or _READS_DESCRIPTOR.search(program.text))


def _writes(program: Program) -> bool:
    return bool(program.words & _WRITES)


def _is_a_trial(program: Program, earlier: list[_Candidate]) -> bool:
    """Whether it runs a program on input of its own making."""
    if not program.words & _FAKES_INPUT:
        return False
    fakes = (each for each in program.statements if isinstance(each.node, ast.Assign) and each.words & _FAKES_INPUT)
    replaces_it = any(each.text.startswith("sys.stdin") and not each.words & {*_READS, "read"} for each in fakes)
    missing = program.missing
    return replaces_it or any(_writes(each.program) and each.program.binds & missing for each in earlier)


def _is_cut_from(piece: _Candidate, whole: _Candidate) -> bool:
    """A second version may merely lack a line, such as a last `print`. A piece lacks its end, or its variables."""
    _, found, rest = whole.lines.partition(piece.lines)
    goes_on = any(not line.startswith("print(") for line in rest.splitlines())
    return bool(found) and (goes_on or bool(piece.program.missing & whole.program.binds))


def _before(candidates: list[_Candidate], index: int) -> list[_Candidate]:
    return candidates[max(0, index - _MAX_LOOK_BACK) : index]


def _best_definition(candidates: list[_Candidate], parts: list[Passage], task: Task) -> Solution | None:
    """The last full definition of the entry point: models put drafts first."""
    candidates = [
        each for index, each in enumerate(candidates) if not _is_quoted(each, _before(candidates, index), task)
    ]
    named = [(each, entry) for each in candidates if (entry := _entry_point(each.program, task))]
    # If the entry point is there but broken, its helper must not be judged in its place.
    if not named and task.kind is Kind.FUNCTION and not any(_mentions(part, task) for part in parts):
        named = [(each, entry) for each in candidates if (entry := _other_entry_point(each.program, task))]
    if not named:
        return None

    def rank(item: tuple[_Candidate, str]) -> tuple[int, ...]:
        each, entry = item
        substance, is_written = _substance(each.program, entry, task), _is_written_out(each.program, entry)
        return substance, is_written, each.passage.fenced, each.passage.complete

    best, entry = max(reversed(named), key=rank)
    if not _substance(best.program, entry, task) and len(parts) > 1:
        return None
    name = entry.partition(".")[0]
    sources = [*_others(candidates, best), *_prompt_code(task.prompt)]
    program = with_definitions(without_examples(best.program, name), sources)
    return Solution(code=program.text, entry_point=None if entry == task.entry_point else entry)


def _is_quoted(piece: _Candidate, earlier: list[_Candidate], task: Task) -> bool:
    """Whether it repeats lines of an earlier function, as an explanation does, and so would pass for another one."""
    if not earlier or task.kind is not Kind.FUNCTION or not (entry := _entry_point(piece.program, task)):
        return False
    if not _is_written_out(piece.program, entry):
        return any(piece.lines in each.lines and piece.lines != each.lines for each in earlier)
    own = _functions(piece.program).get(entry)
    wholes = (whole for each in earlier if (whole := _functions(each.program).get(entry)))
    return own is not None and any(_source(whole).startswith(_source(own) + "\n") for whole in wholes)


def _source(function: Function) -> str:
    try:
        return ast.unparse(function)
    except (RecursionError, ValueError):
        return ""


def _is_written_out(program: Program, entry: str) -> bool:
    """Whether the reply defines it in full. A body, an assignment or a function with `...` in it may be an excerpt."""
    if isinstance(program, _Body):
        return False
    if function := _functions(program).get(entry):
        return not any(isinstance(node, ast.Expr) and getattr(node.value, "value", 0) is ... for node in function.body)
    values = (getattr(each.node, "value", None) for each in program.binders.get(entry, ()))
    return bool(_classes(program, entry)) or any(isinstance(value, ast.Lambda) for value in values)


def _others(candidates: list[_Candidate], best: _Candidate) -> list[Program]:
    """Nearest first, and those before it ahead of those after it."""
    index = next(number for number, each in enumerate(candidates) if each is best)
    return [each.program for each in [*reversed(candidates[:index]), *candidates[index + 1 :]]]


@lru_cache(maxsize=64)
def _prompt_code(prompt: str) -> list[Program]:
    """A prompt that is code grants its imports and helpers."""
    program = Program.parse(with_plain_line_ends(prompt))
    return [program] if program else []


def _entry_point(program: Program, task: Task) -> str | None:
    """The task's own name, as a function or as a method."""
    owner, name = _names(task)
    methods = [entry for entry in _functions(program) if entry.endswith(f".{name}")]
    if task.entry_point in methods:
        return task.entry_point
    is_bound = any(_may_bind_a_function(each, program) for each in program.binders.get(name, ()))
    if is_bound or any(getattr(node, "name", None) == name for node in program.tree.body):
        # An example that imports the solution does not define it.
        imported = any(name in each.binds and isinstance(each.node, ast.ImportFrom) for each in program.statements)
        return None if imported and name not in _functions(program) and not _classes(program, name) else name
    return methods[-1] if methods and task.kind is Kind.FUNCTION and (owner or "Solution" in methods[-1]) else None


def _may_bind_a_function(statement: TopLevelStatement, program: Program) -> bool:
    """A variable may have the entry point's name: `count = 0`, or `count = count_items(x)` in an example."""
    if isinstance(getattr(statement.node, "value", None), _NEVER_CALLABLE):
        return any(isinstance(node, ast.Lambda) for node in ast.walk(statement.node))
    if (callee := _functions(program).get(statement.callee or "")) is None:
        return True
    return any(isinstance(node, Function | ast.Lambda) and node is not callee for node in ast.walk(callee))


def _other_entry_point(program: Program, task: Task) -> str | None:
    """The function that takes the tests' arguments and that no other one calls."""
    count = len(task.tests[0].input.get()) if task.tests else None
    functions = _functions(program)
    fitting = {entry: node for entry, node in functions.items() if _takes(node, count, is_method="." in entry)}

    def rank(entry: str) -> tuple[bool, ...]:
        name = entry.rpartition(".")[2]
        callers = (node for other, node in functions.items() if other != entry and not _is_a_test(node))
        called = any(name in (getattr(n, "id", ""), getattr(n, "attr", "")) for f in callers for n in ast.walk(f))
        alike = _spelling(name) in (_spelling(_names(task)[1]), "solution")
        return alike, not _is_a_test(fitting[entry]), not called, "." not in entry

    return max(reversed(fitting), key=rank, default=None)


def _functions(program: Program) -> dict[str, Function]:
    found: dict[str, Function] = {}
    for node in program.tree.body:
        if isinstance(node, Function):
            found[node.name] = node
        elif isinstance(node, ast.ClassDef):
            found.update({f"{node.name}.{each.name}": each for each in node.body if isinstance(each, Function)})
    return found


def _classes(program: Program, name: str) -> list[ast.ClassDef]:
    return [node for node in program.tree.body if isinstance(node, ast.ClassDef) and node.name == name]


def _substance(program: Program, entry: str, task: Task) -> int:
    """How many functions of the entry point have a body. Replies often repeat the skeleton."""
    own = [node for name, node in _functions(program).items() if name == entry or name.startswith(f"{entry}.")]
    # A draft must not win by its helpers.
    asked = [node for node in own if f"def {node.name}(" in task.prompt] or own
    return sum(not is_stub(node) for node in asked) if own else 1


def _takes(function: Function, count: int | None, is_method: bool) -> bool:
    if function.name.startswith("__"):
        return False
    parameters = [each.arg for each in function.args.posonlyargs + function.args.args]
    most = len(parameters) - (is_method and parameters[:1] in (["self"], ["cls"]))
    return count is None or (
        most - len(function.args.defaults) <= count and (count <= most or bool(function.args.vararg))
    )


def _is_a_test(function: Function) -> bool:
    return re.fullmatch(r"main|check|tests?(_\w*)?|run_tests?", function.name) is not None


def _is_loose_method(program: Program, task: Task) -> bool:
    owner, name = _names(task)
    function = _functions(program).get(name)
    return bool(owner and function and [each.arg for each in function.args.args[:1]] == ["self"])


def _likeliest(parts: list[Passage], task: Task) -> str:
    def rank(part: Passage) -> tuple[bool, bool, int]:
        return _mentions(part, task), part.fenced, len(part.text)

    text = max(parts, key=rank).text if parts else ""
    heading = _heading_of(task) if task.kind is Kind.FUNCTION else None
    return heading + text if heading and _margin(text) and not _mentions(Passage(text), task) else text


def _mentions(passage: Passage, task: Task) -> bool:
    definition = rf"^[ \t]*(?:def|class) +{re.escape(_names(task)[1])}\b"
    return task.kind is not Kind.STDIN and re.search(definition, passage.text, re.MULTILINE) is not None


def _names(task: Task) -> tuple[str, str]:
    owner, _, name = (task.entry_point or "").rpartition(".")
    return owner, name


def _spelling(name: str) -> str:
    return name.replace("_", "").casefold()


def _margin(text: str) -> str:
    """The indentation of the first line of code."""
    first = re.search(r"^([ \t]*)[^\s#]", text, re.MULTILINE)
    return first[1] if first else ""
