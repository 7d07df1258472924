"""The valid code in a passage: all of it, a function's body, or runs of statements among prose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby, takewhile

from coffe_core.model.tasks import Kind, Task
from coffe_core.replies.passages import Passage, at_the_margin, is_prose, margin_of, without_margin
from coffe_core.replies.programs import Program, indented, with_run_on


@dataclass(frozen=True)
class CodeCandidate:
    program: Program
    passage: Passage
    is_body: bool = False
    """Whether its signature is the task's, and not the reply's."""

    @cached_property
    def lines(self) -> str:
        """Its own lines without layout, each between line ends, to find one block in another."""
        lines = (line.strip() for line in (self.passage if self.is_body else self.program).text.split("\n"))
        return "".join(f"\n{line}" for line in lines if line) + "\n"


def candidates_in(passage: Passage, task: Task) -> Iterator[CodeCandidate]:
    text, heading = passage.text, heading_of(task)
    # A base model's completion may come with its prompt in front.
    if heading and prompt_code(task.prompt) and not passage.fenced and text.lstrip().startswith(heading.strip()):
        rest = text.lstrip().removeprefix(heading.strip()).partition("\n")[2]
        if margin_of(rest) and (completed := _completed(heading, rest, task)):
            yield CodeCandidate(completed, passage)
            return
    whole = Program.parse(without_margin(text, margin_of(text)))
    is_body = (
        whole is None
        or whole.returns_at_top_level
        or (margin_of(text) and not whole.binds & {*str(task.entry_point).split(".")})
    )
    if heading and is_body and (completed := _completed(heading, text, task)):
        yield CodeCandidate(completed, passage, is_body=True)
    elif whole:
        yield CodeCandidate(whole, passage)
    elif not passage.closed:
        yield from (CodeCandidate(program, passage) for program in _runs(text, task.kind))


def _runs(text: str, kind: Kind) -> Iterator[Program]:
    """Every statement of a stdin program counts, so only prose may be cut from it."""
    groups = [(valid, list(parts)) for valid, parts in groupby(at_the_margin(text), key=_is_valid)]
    for index, (valid, parts) in enumerate(groups):
        neighbours = [
            *(groups[index - 1][1][-1:] if index else []),
            *(each[0] for _, each in groups[index + 1 : index + 2]),
        ]
        if (
            valid
            and (kind is not Kind.STDIN or all(map(is_prose, neighbours)))
            and (run := Program.parse("".join(parts)))
        ):
            yield run


def _is_valid(text: str) -> bool:
    return Program.parse(text) is not None


def _completed(heading: str, text: str, task: Task) -> Program | None:
    """The function that the task's signature and this text make."""
    depth = margin_of(heading.rstrip().rpartition("\n")[2]) + "    " * heading.rstrip().endswith(":")
    margin = margin_of(text)
    body, *run_on = at_the_margin(text) if margin or not _is_valid(text) else [text]
    # Prose may happen to parse, but only a body returns, or is indented.
    if not margin and (
        (re.match(r"\s*(?:def|class) ", body) and run_on) or not re.search(r"\b(?:return|yield)\b", body)
    ):
        return None
    # A chat template may have stripped the first line's indentation, or all of it.
    forms = [body if margin else depth + body.lstrip("\n")]
    if unindented := Program.parse(without_margin(body, margin)):
        forms = [*(forms if margin else []), indented(unindented, depth)]
    program = next(filter(None, (Program.parse(heading + form) for form in forms)), None)
    rest = Program.parse("".join(takewhile(_is_valid, run_on)))
    return with_run_on(program, rest, str(task.entry_point)) if program and rest else program


def heading_of(task: Task) -> str | None:
    """Source that ends where the body of the entry point begins."""
    if task.kind is not Kind.FUNCTION:
        return None
    return _heading(str(task.metadata.get("starter_code") or task.prompt), task.entry_point or "")


@lru_cache(maxsize=64)
def _heading(prompt: str, entry_point: str) -> str | None:
    owner, _, name = entry_point.rpartition(".")
    if any(code.tree.body and getattr(code.tree.body[-1], "name", None) == name for code in prompt_code(prompt)):
        return plain(prompt).rstrip() + "\n"
    signatures = re.findall(
        rf"(?:def|function) ({re.escape(name)}\([^\n]*?\)(?: *->[^\n:]+)?)(?::|\s|$)", plain(prompt)
    )
    for signature in reversed(signatures):
        heading = f"class {owner}:\n    def {signature}:\n" if owner else f"def {signature}:\n"
        if Program.parse(heading + "        pass"):
            return heading
    return None


@lru_cache(maxsize=64)
def prompt_code(prompt: str) -> list[Program]:
    """A prompt that is code grants its imports and helpers."""
    program = Program.parse(plain(prompt))
    return [program] if program else []


def plain(text: str) -> str:
    """With the line ends that Python reads in source, even inside string literals."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
