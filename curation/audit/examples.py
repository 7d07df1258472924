"""The examples in a prompt, and whether the ground truths bear them out."""

import ast
import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import Any

from coffe_core.errors import TaskError
from coffe_core.judging.answers import several_answers
from coffe_core.judging.consensus import Doubt
from coffe_core.judging.stress import settle
from coffe_core.judging.verdicts import accepts
from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import Case, Kind, Task
from coffe_core.model.values import Value
from curation.audit.findings import Auditor, Finding
from curation.audit.subjects import with_sound_truths
from curation.wording import some

_MOST_EXAMPLES, _LONGEST_CALL = 20, 2000
_YIELDS = re.compile(r"[ \t]*(?:#[ \t]*)?(?:=+>|-+>|[➞→⇒]|==?|,? ?(?:should |must |will )?returns?:?|(?=[-\[('\"0-9]))")
_LABELLED = re.compile(r"\bInput:\s*(?P<input>(?:(?!Input:).){1,2000}?)\s*Output:\s*(?P<output>[^\n]+)", re.DOTALL)
_HEADING = re.compile(
    r"^[-#* ]*(?P<sample>Sample |Example )?(?P<word>Input|Output|Examples?|Samples?|Notes?|Explanation)"
    r"(?: #?[0-9]+)?:?[-* ]*:?[ \t]*$",
    re.MULTILINE | re.IGNORECASE,
)
_SENTENCE = re.compile(r"[A-Z]\S*(?: \S+){3,}\.$", re.MULTILINE)
"""In the place of an output, it explains an empty one."""
_FENCED = re.compile(r"\s*```\w*[ \t]*\n(.*?)\n?[ \t]*```", re.DOTALL)
_JSON_NAMES = {"true": True, "false": False, "null": None}


@dataclass(frozen=True)
class Example:
    input: Value
    outputs: tuple[Value, ...]
    """Several, where it is not plain where the output ends and its explanation begins."""
    is_exact: bool = False
    """Whether it is plainly a call and its result. `f(1) = 3` may define a sequence, and `[1, 2]` may spell a tree."""


def check_examples(auditor: Auditor, task: Task) -> Iterator[Finding]:
    examples = list(islice(examples_in(task), _MOST_EXAMPLES))
    if not examples or several_answers(auditor.runner, task):
        return
    task = with_sound_truths(auditor, task)
    if faults := [fault for each in examples if task.solutions and (fault := _contradiction(auditor, task, each))]:
        yield Finding(task.id, "wrong_example", some(list(dict.fromkeys(faults)), "; "), "examples")


def _contradiction(auditor: Auditor, task: Task, example: Example) -> str:
    consensus = settle(auditor.runner, task, example.input)
    claim = f"for {example.input.preview(80)}, the prompt says {example.outputs[0].preview(60)}"
    if consensus.doubt is Doubt.CRASHES and example.is_exact:
        return f"{claim}, and the ground truth crashes ({consensus.detail})"
    if consensus.output is None or not (example.is_exact or consensus.output.is_list == example.outputs[0].is_list):
        return ""
    for output in example.outputs:
        if accepts(
            auditor.runner, _as_rounded(task, output), Case(input=example.input, output=output), consensus.output
        ):
            return ""
    return f"{claim}, and the ground truth gives {consensus.output.preview(60)}"


def _as_rounded(task: Task, output: Value) -> Task:
    """An example may show 0.33 for a third."""
    decimals = max(map(len, re.findall(r"[0-9]\.([0-9]*[1-9])", str(output.get()))), default=None)
    tolerance = max(*task.comparison.allowed_errors, 10**-decimals if decimals else 0)
    return task.model_copy(update={"comparison": task.comparison.with_tolerance(tolerance)})


def examples_in(task: Task) -> Iterator[Example]:
    """A class's examples are left alone: they depend on one another, and on state that the prose describes."""
    prompt = task.prompt.replace("\r\n", "\n")
    if task.kind is Kind.STDIN:
        yield from _sample_blocks(html.unescape(prompt))
    elif task.kind is Kind.FUNCTION:
        name = str(task.entry_point).rpartition(".")[2]
        yield from _calls(prompt, name)
        yield from _labelled(prompt, name)


def _sample_blocks(prompt: str) -> Iterator[Example]:
    headings = list(_HEADING.finditer(prompt))
    ends = [*(heading.start() for heading in headings[1:]), len(prompt)]
    given, is_among_examples = None, False
    for heading, end in zip(headings, ends, strict=False):
        word, text = heading["word"].lower(), prompt[heading.end() : end].strip("\n")
        text = fenced[1] if (fenced := _FENCED.match(text)) else text
        is_among_examples = is_among_examples or bool(heading["sample"]) or word.startswith(("example", "sample"))
        if word == "output" and given and text.strip() and not _SENTENCE.match(text):
            parts = re.split(r"(?=\n[ \t]*\n|\n[A-Z][a-z]+,? [a-z]+ )", text, maxsplit=50)
            yield Example(Value.of(given + "\n"), tuple(map(Value.of, accumulate(parts))))
        given = text if word == "input" and is_among_examples else None


def _calls(prompt: str, name: str) -> Iterator[Example]:
    """`f(1) == 2` with any kind of arrow, or a doctest."""
    for start in re.finditer(rf"(?P<doctest>>>> *)?(?<![\w.(])(?<!def ){re.escape(name)} ?\(", prompt):
        text = prompt[start.end() : start.end() + _LONGEST_CALL]
        for end in (bracket.start() for bracket in re.finditer(r"\)", text)):
            if given := _arguments(text[:end], prompt, name):
                line, following, *_ = [*text[end + 1 :].split("\n"), ""]
                arrow = _YIELDS.match(line)
                output = _literal(line[arrow.end() :]) if arrow else None
                if start["doctest"] and not line.strip():
                    output = _literal(following)
                if output and not (arrow and following.strip() == "False"):
                    yield Example(given, (output,), is_exact=not (arrow and arrow[0].strip() == "="))
                break


def _labelled(prompt: str, name: str) -> Iterator[Example]:
    """`Input: a = 1, b = 2` and `Output: 3`."""
    for found in _LABELLED.finditer(prompt):
        given, output = _arguments(found["input"], prompt, name), _literal(found["output"])
        if given and output:
            yield Example(given, (output,))


def _arguments(text: str, prompt: str, name: str) -> Value | None:
    call = _expression(f"f({text}\n)")
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
        return None
    signature = re.search(rf"def {re.escape(name)} ?\((.*)", prompt)
    order = re.findall(r"\w+", signature[1]) if signature else []
    keywords = sorted(call.keywords, key=lambda each: order.index(each.arg) if each.arg in order else len(order))
    return _value(ast.List([*call.args, *(keyword.value for keyword in keywords)]))


def _literal(text: str) -> Value | None:
    node = _expression(text.strip().removesuffix(".").removesuffix(","))
    return _value(node) if node else None


def _expression(text: str) -> ast.expr | None:
    tree = parse_quietly(text)
    return tree.body[0].value if tree and len(tree.body) == 1 and isinstance(tree.body[0], ast.Expr) else None


def _value(node: ast.expr) -> Value | None:
    try:
        return Value.of(ast.literal_eval(_JsonNames().visit(node)))
    except (ValueError, TypeError, RecursionError, TaskError):
        return None


class _JsonNames(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> Any:
        return ast.Constant(_JSON_NAMES[node.id]) if node.id in _JSON_NAMES else node
