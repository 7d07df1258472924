"""Cutting a model's reply into code blocks and the text between them. `extraction` then picks the solution."""

import re
from dataclasses import dataclass, replace

from coffe_core.model.syntax import parse_quietly

_FENCE = re.compile(
    r"(?P<opening>^(?:[ \t>]*|[^\n`]*[:.][ \t]*)(?:`{3,}|~{3,})[ \t]*(?P<label>[A-Za-z][\w+#-]*)[^\n`]*$)"
    r"|(?P<tag>^[ \t]*(?:\[PYTHON\]|<code>)[ \t]*$)"
    r"|(?:^[ \t>]*(?:`{3,}|~{3,4})|`{3,}|\[/PYTHON\]|</code>)[ \t]*$"
    r"|^[ \t]*`{3,}(?=[ \t.,][^\n`]*$)",
    re.MULTILINE,
)
_ONE_LINE_BLOCK = re.compile(r"^```(?:python3?|py)[ \t]+(?=(?:def|class|import|from|print)\b)", re.MULTILINE)
_PYTHON_LABEL = re.compile(r"|(?:i?python|py|pypy)[\d.]*|code", re.IGNORECASE)
_MARGIN = re.compile(r"[ \t>]*")
_REASONING_TAGS = "think|thinking|thought|reasoning"
_ANSWER_STARTS = re.compile(
    rf"</(?:{_REASONING_TAGS})>|\[/THINK\]|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>", re.IGNORECASE
)
_STILL_REASONING = re.compile(rf"\s*(?:<(?:{_REASONING_TAGS})>|\[THINK\])", re.IGNORECASE)
_HEADER = re.compile(
    r"\s*(?:<s>|<\|begin_of_text\|>)?"
    r"(?:<\|start_header_id\|>assistant<\|end_header_id\|>|<\|im_start\|>assistant|<\|assistant\|>)\n*"
)
_END_TOKEN = re.compile(
    r"<\|(?:endoftext|end_of_text|eot_id|eom_id|im_end|end|return|EOT|endofmask)\|>|<｜end▁of▁sentence｜>"
    r"|</s>|<end_of_turn>|<eos>"
)
_MAX_INNER_FENCES = 8


@dataclass(frozen=True)
class Passage:
    """A fenced block, or the text between two."""

    text: str
    fenced: bool = False
    label: str = ""
    complete: bool = True
    """False if the reply stops in it with neither a fence nor an end token, so that it may have been cut off."""
    span: tuple[int, int] = (0, 0)

    @property
    def may_be_python(self) -> bool:
        return _PYTHON_LABEL.fullmatch(self.label) is not None


def code_blocks(reply: str) -> list[str]:
    """The fenced blocks of the answer that are Python or unlabelled, in order. The last need not be closed."""
    return [part.text for part in passages(reply) if part.fenced and part.may_be_python]


def passages(reply: str) -> list[Passage]:
    """The answer's parts, without reasoning, chat headers and whatever follows an end token."""
    text = with_plain_line_ends(reply)
    if header := _HEADER.match(text):
        text = text[header.end() :]
    if starts := _markers(_ANSWER_STARTS, text):
        text = text[starts[-1].end() :]
    if _STILL_REASONING.match(text):
        return []
    ends = _markers(_END_TOKEN, text)
    parts = _split(text[: ends[0].start()] if ends else text)
    return [replace(part, complete=True) if ends else part for part in parts if part.text.strip()]


def with_plain_line_ends(text: str) -> str:
    """Python reads source in the same way, even inside string literals."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def without_margin(text: str, margin: str) -> str:
    """Unlike `textwrap.dedent`, this leaves blank lines and the unindented lines of a long string alone."""
    if not margin:
        return text
    return "\n".join("" if line == margin.rstrip() else line.removeprefix(margin) for line in text.split("\n"))


def _markers(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """The matches, except those inside valid code: there they are part of a string or a comment."""
    found = list(pattern.finditer(text))
    code = [part.span for part in _split(text) if parse_quietly(part.text)] if found else []
    return [match for match in found if not any(start <= match.start() < end for start, end in code)]


def _split(text: str) -> list[Passage]:
    text = _ONE_LINE_BLOCK.sub(lambda match: "```py".ljust(len(match[0]) - 1) + "\n", text)
    fences = list(_FENCE.finditer(text))
    parts, position, index = [], 0, 0
    while index < len(fences):
        opening = fences[index]
        parts.append(Passage(text[position : opening.start()], span=(position, opening.start())))
        block, index = _block(text, fences, index)
        parts.append(block)
        position = block.span[1]
        # A fence with a label opens the next block, even if this one was never closed.
        if index < len(fences) and not _opens(fences[index]):
            position, index = fences[index].end(), index + 1
    return [*parts, Passage(text[position:], complete=False, span=(position, len(text)))]


def _block(text: str, fences: list[re.Match[str]], index: int) -> tuple[Passage, int]:
    """The block that this fence opens, and the index of the fence that ends it."""
    opening = fences[index]
    start = min(opening.end() + 1, len(text))
    margin = _MARGIN.match(opening[0])[0]  # type: ignore[index]

    def up_to(closing: int) -> Passage:
        end = fences[closing].start() if closing < len(fences) else len(text)
        code = text[start:end]
        if code.lstrip("\n").startswith(margin):
            code = without_margin(code, margin)
        return Passage(code, True, opening["label"] or "", closing < len(fences), (start, end))

    nearest = up_to(index + 1)
    # A docstring may hold fences of its own.
    if ('"""' in nearest.text or "'''" in nearest.text) and not parse_quietly(nearest.text):
        for closing in range(index + 2, min(index + 2 + _MAX_INNER_FENCES, len(fences) + 1)):
            if parse_quietly((longer := up_to(closing)).text):
                return longer, closing
    return nearest, index + 1


def _opens(fence: re.Match[str]) -> bool:
    return bool(fence["opening"] or fence["tag"])
