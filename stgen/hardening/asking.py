"""One question to a model: how would solutions go wrong, and which inputs would show it?"""

from collections.abc import Sequence
from dataclasses import dataclass

from coffe_core.model.tasks import Kind, Solution, Task
from coffe_core.replies.extraction import extract
from stgen.llm import prompts, replies
from stgen.llm.source import ReplySource

_MAX_WRONG = 8
_REQUEST = """\
We are adding small tests that fail wrong solutions which pass the examples. Reply with these ```python blocks, each \
complete in itself and using only the standard library.

1. Inputs, each {form}, that keep every bound and guarantee of the statement, and are \
at most 3000 characters long:

```python
CASES = [...]  # 15 to 30 inputs, each aimed at one corner: least and greatest values, ties, exact thresholds, \
numbers too large for a float, answers that are zero or absent, inputs that defeat a tempting greedy idea

def small(rng):  # One random input, from a random.Random. We call it hundreds of times.
    ...  # Mix several styles, and build inputs so that each kind of answer is common and near misses are frequent.
```

2. Five wrong solutions, each in a block of its own whose first line is a comment that names its mistake. Each must \
{solution}, pass the examples, and make a different mistake that a contestant really would: a missed case, an \
off-by-one, a misread condition, lost precision, a wrong greedy idea. Prefer mistakes that few inputs expose."""


@dataclass(frozen=True)
class Proposal:
    generator: str | None
    wrong: tuple[Solution, ...]


def ask(source: ReplySource, task: Task, truths: Sequence[Solution]) -> Proposal:
    """Raises Unanswered."""
    words = {"form": "the list of arguments", "solution": f"define `{task.entry_point}`"}
    if task.kind is Kind.STDIN:
        words = {"form": "the whole standard input as a string", "solution": "read standard input"}
    reply = source.ask(task.id, "harden", prompts.conversation(task, truths[:1], _REQUEST.format(**words)))
    generator, rules = replies.definition(reply, "small"), replies.input_rules(reply)
    codes = [block for block in replies.blocks(reply) if block not in (generator, rules)][:_MAX_WRONG]
    wrong = (
        extract(code, task).replace(
            label=code.strip().partition("\n")[0].lstrip("# ")[:80], origin=f"llm:{source.model}"
        )
        for code in codes
    )
    return Proposal(generator, tuple(wrong))
