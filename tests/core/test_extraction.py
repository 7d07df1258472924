import ast
import io
import random

import pytest

from coffe_core.model.tasks import Case, Kind, Task, UnitTests
from coffe_core.model.values import Value
from coffe_core.replies.extraction import code_blocks, extract

TESTS = (Case(input=Value.of([3])),)
WORDED = Task(id="w", kind=Kind.FUNCTION, prompt="Write a Python function f(x) for it.", entry_point="f", tests=TESTS)
CODED = WORDED.replace(
    prompt='from math import gcd\n\ndef half(x):\n    return x // 2\n\ndef f(x: int) -> int:\n    """Double it."""\n'
)
METHOD = WORDED.replace(
    prompt="Double it.",
    entry_point="Solution.f",
    metadata={"starter_code": "class Solution:\n    def f(self, x: int) -> int:\n        "},
)
PROGRAM = Task(id="p", kind=Kind.STDIN, prompt="Double it.")
CLASS = Task(
    id="c", kind=Kind.CLASS, prompt="class Box: ...", entry_point="Box", unit_tests=UnitTests(code="", classes=("T",))
)
GOOD = "def f(x):\n    return 2 * x\n"
DRAFT = "def f(x):\n    return 0\n"
STEPS = "def f(x):\n    y = x\n    y += x\n    return y\n"
DOUBLER = "n = int(input())\nprint(2 * n)\n"


def fenced(code, label="python"):
    return f"```{label}\n{code}```\n"


def call(reply, task=WORDED):
    """Every reply here is our own text, so it may run in this process."""
    solution, scope = extract(reply, task), {"__name__": "solution"}
    exec(solution.code, scope)
    owner, _, method = (solution.entry_point or task.entry_point).partition(".")
    return (getattr(scope[owner](), method) if method else scope[owner])(3)


REPLIES = {
    "bare": GOOD,
    "fenced": f"Sure!\n\n{fenced(GOOD)}\nThat is all.",
    "no label": fenced(GOOD, ""),
    "other labels": fenced("pip install f\n", "bash") + fenced(GOOD, "Python3") + fenced(DRAFT, "text"),
    "tildes": f"~~~python\n{GOOD}~~~",
    "long fence": f"````py\n{GOOD}````",
    "fence after prose": f"Here it is: {fenced(GOOD)}",
    "fence on the last line": "```python\ndef f(x):\n    return 2 * x```",
    "tags": f"[PYTHON]\n{GOOD}[/PYTHON]",
    "crlf": fenced(GOOD).replace("\n", "\r\n"),
    "indented fence": "1. Write it:\n\n   ```python\n   def f(x):\n       return 2 * x\n   ```\n2. Done.",
    "indented code": "```python\n    def f(x):\n        return 2 * x\n```",
    "unclosed": f"```python\n{GOOD}",
    "unclosed before prose": f"```python\n{GOOD}\nThis function doubles its input.",
    "only the closing fence": f"{GOOD}```\nUse it so:\n{fenced('print(f(3))' + chr(10))}",
    "end token": f"```python\n{GOOD}<|im_end|>\n{fenced(DRAFT)}",
    "end token on the last line": "def f(x):\n    return 2 * x</s>",
    "header": f"<|start_header_id|>assistant<|end_header_id|>\n\n{GOOD}",
    "reasoning": f"<think>{fenced(DRAFT)}</think>{GOOD}",
    "reasoning with an open fence": f"Try\n```python\n{DRAFT}No.</think>\n{fenced(GOOD)}",
    "draft first": fenced(DRAFT) + "Better:\n" + fenced(GOOD),
    "cut off in a second version": fenced(GOOD) + "Or:\n```python\ndef f(x):\n    y = x",
    "stub last": fenced(GOOD) + "The signature is\n" + fenced("def f(x):\n    ...\n"),
    "unwritten last": fenced(GOOD) + fenced("def f(x):\n    raise NotImplementedError()\n"),
    "its last line quoted": fenced(STEPS) + "Then:\n" + fenced("return y\n"),
    "its middle quoted": fenced(STEPS) + "First:\n" + fenced("    y = x\n"),
    "its start quoted": fenced(STEPS) + "First:\n" + fenced("def f(x):\n    y = x\n"),
    "quoted with a gap": fenced(STEPS) + fenced("def f(x):\n    ...\n    return y\n"),
    "a line suggested": fenced(STEPS) + "To round it:\n" + fenced("return round(y)\n"),
    "another name, and a line quoted": fenced(STEPS.replace("f(", "twice(")) + fenced("return y\n"),
    "a variable of its name quoted": fenced("def f(x):\n    f = max(x, 0)\n    return 2 * f\n")
    + fenced("f = max(x, 0)\n"),
    "a body and its helper": fenced("def g(x):\n    return x\n") + fenced("    return 2 * g(x)\n"),
    "a second version without an import": fenced("import absent\n" + GOOD) + fenced(GOOD),
    "a lambda after a draft": fenced(DRAFT) + fenced("f = lambda x: 2 * x\n"),
    "an example takes its name": fenced(GOOD + "f = f(3)\nprint(f + 1)\n"),
    "an example takes the name of a built-in": "def f(x):\n    return sum([x, x])\nsum = f(1)\nn = sum + 1\n",
    "another name, and an example takes ours": "def twice(x):\n    return 2 * x\nf = twice(3)\nprint(f)\n",
    "usage block last": fenced(GOOD) + fenced("print(f(3))\n"),
    "usage block imports it": fenced(GOOD) + fenced("from solution import f\nprint(f(3))\n"),
    "wrong self-test": fenced(GOOD + "assert f(1) == 3\n"),
    "test function": fenced(GOOD + "def check(g):\n    assert g(1) == 3\ncheck(f)\n"),
    "reads input": fenced(GOOD + "n = int(input())\nm = n + 1\nprint(f(m))\n"),
    "crashing example": fenced(GOOD + "result = f(None)\nprint(result)\n"),
    "prose around bare code": f"Here is the function you want:\n\n{GOOD}\nIt doubles the number given.",
    "helpers after": fenced("def f(x):\n    return g(x)\ndef g(x):\n    return K * x\nK = 2\n"),
    "helpers in other blocks": fenced("import math\nK = math.isqrt(4)\nprint(K)\n")
    + fenced("def f(x):\n    return g(x)\n")
    + fenced("def g(x):\n    return K * x\n"),
    "table in another block": fenced("T = []\nfor i in range(5):\n    T.append(2 * i)\n")
    + fenced("from __future__ import annotations\ndef f(x):\n    return T[x]\n"),
    "table filled after": "T = {}\ndef f(x):\n    return T.get(x, 5)\nfor i in range(5):\n    T[i] = f(i) + 1\n",
    "set-up that prints": "def f(x):\n    return K * x\ndef start():\n    global K\n    K = 2\n    print()\nstart()\n",
    "class set up": "class C:\n    k = [1]\ndef f(x):\n    return len(C.k) * x\nprint(C.k.append(1))\n",
    "attribute set after": "def f(x):\n    return f.k * x\nf.k = 2\n",
    "attribute from a call": "def f(x):\n    return f.k * x\nf.k = 1\nf.k = k = f(2)\n",
    "wrapped": "def f(x):\n    return x\ng = f\nf = lambda x: 2 * g(x)\n",
    "on one line with an example": "def f(x):\n    return K * x\nK = 2; print(K)\n",
    "lambda": "f = lambda x: 2 * x\n",
    "another name": "def twice(x):\n    return add(x, x)\ndef add(a, b):\n    return a + b\n",
    "another name, helper last": "def twice(x):\n    return same(x) * 2\ndef same(x):\n    return x\n",
    "another name and a main": "def twice(x):\n    return 2 * x\ndef main():\n    print(twice(input()))\nmain()\n",
    "in a class": "class Solution:\n    def f(self, x):\n        return 2 * x\n",
    "body": "    y = 2 * x\n    return y\n",
    "body without indentation": "y = 2 * x\nreturn y\n",
    "body without its first indentation": "y = 2 * x\n    return y\n",
    "fenced body": fenced("    return 2 * x\n"),
    "body with a helper": "    def g(y):\n        return 2 * y\n    return g(x)\n",
    "body with a long string": 's = """\na"""\nreturn len(s) * x\n',
    "body, then a cut-off example": "    return 2 * x\n\nprint(f(1))\nprint(f(",
    "fences in a docstring": fenced(
        'def f(x):\n    """\n    ```python\n    f(1)\n    ```\n    """\n    return 2 * x\n'
    ),
    "mbpp's markers": f"[BEGIN]\n{GOOD}[DONE]\nYou are asked for more:\n[BEGIN]\n{DRAFT}[DONE]",
    "mbpp's last marker": f"{GOOD}[DONE]\n",
    "mbpp's last marker on the line": "    return 2 * (x)[DONE]",
    "mbpp's worked example": "You are an expert: g(x)\n[BEGIN]\ndef g(x):\n    return 0\n[DONE]\n"
    f"Now f(x)\n[BEGIN]\n{GOOD}[DONE]",
    "a constant is no marker": "DONE = 2\ndef f(x):\n    return x * (0, 0, 2)[DONE]\nThat is all there is.",
    "a type is no marker": fenced(DRAFT) + "Like a vector<int> b, or the <stop> and <think> tags:\n" + fenced(GOOD),
    "runs on with the signature": '    return 2 * x\n\n\ndef f(x):\n    """Double it."""\n',
    "whole, and runs on with the signature": GOOD + '\ndef f(x):\n    """Double it."""\n',
    "runs on with another version": f"    return 2 * x\n\n{DRAFT}",
    "runs on with a check": "    return 2 * x\n\ncheck(f)\n",
    "whole, and runs on with a check": GOOD + "check(f)\n",
    "runs on with another file": "    return sum([x, x])\nimport absent\nsum = 1\n@absent.route\ndef g():\n    pass\n",
    "runs on with what it needs": "    return g(x)\nimport absent\nK = 2\ndef g(x):\n    return K * x\ndef h(",
    "runs on with a wrapper": "    return f.k * x\nf.k = 2\n",
    "tokens in strings": fenced('def f(x):\n    return x * len(["</think>", "</s>"])\n'),
}


@pytest.mark.parametrize("task", [WORDED, CODED], ids=["worded", "coded"])
@pytest.mark.parametrize("name", REPLIES)
def test_finds_the_function(name, task):
    assert call(REPLIES[name], task) == 6


@pytest.mark.parametrize(
    "reply",
    [
        "class Solution:\n    def f(self, x):\n        return 2 * x\n",
        GOOD,
        "        return 2 * x\n",
        "y = x\nreturn x + y\n",
        "class Solution:\n    def twice(self, x):\n        return 2 * x\n",
    ],
)
def test_finds_the_method(reply):
    assert call(reply, METHOD) == 6


def test_a_prompt_that_is_code_grants_its_imports_and_helpers():
    assert call("def f(x):\n    return gcd(half(4 * x), 0)\n", CODED) == 6


def test_the_reply_overrides_a_helper_of_the_prompt():
    assert call("def half(x):\n    return 6\ndef f(x):\n    return half(x)\n", CODED) == 6


def test_a_forgotten_import_is_not_supplied():
    with pytest.raises(NameError):
        call("def f(x):\n    return math.prod([2, x])\n")


@pytest.mark.parametrize(
    "reply",
    [
        fenced("def g(x):\n    return 2 * x\ndef f(x):\n    return g(x\n"),
        "def g(x):\n    return 2 * x\ndef f(x):\n    return g(x",
        "```python\ndef f(x):\n    y = 2 * x\n    return y\n    while",
        "    y = 2 * x\n    return (y",
        "I cannot help with that.",
    ],
)
def test_broken_code_is_not_repaired(reply):
    with pytest.raises(SyntaxError):
        call(reply)


REASONING = [
    ("<think>", "</think>"),
    ("<seed:think>", "</seed:think>"),
    ("◁think▷", "◁/think▷"),
    ("[THINK]", "[/THINK]"),
    ("<Reasoning>\n", "\n</Reasoning>\n<answer>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>\n\n<|begin_of_solution|>"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysis", "assistantfinal"),
    ("<musing>", "</musing>"),
]


@pytest.mark.parametrize(("opening", "closing"), REASONING)
def test_reasoning_is_no_answer(opening, closing):
    draft = "A draft:\n" + fenced("print(int(input()))\n") + "No."
    assert extract(opening + draft + closing + fenced(DOUBLER), PROGRAM).code == DOUBLER
    if closing != "<channel|>":  # Alone, this one cannot be told from the end of an answer.
        assert extract(draft + closing + fenced(DOUBLER), PROGRAM).code == DOUBLER
    assert extract(opening + draft, PROGRAM).code == ""
    assert extract(f"{opening}Its form:\n[END]\n<code>\n{DOUBLER}</code>\nWait", PROGRAM).code == ""


@pytest.mark.parametrize(
    "end",
    [
        "<|file_separator|>",
        "<file_sep>",
        "<fim_middle>",
        "<｜end▁of▁sentence｜>",
        "<end_of_turn>",
        "<eos>",
        "</s>",
        "\n[DONE]\n",
        "\n### Question:\n",
    ],
)
def test_nothing_counts_after_the_end(end):
    assert call(f"    return 2 * x{end}Another one:\n{fenced(DRAFT)}", CODED) == 6
    assert extract(f"It is this:\n{fenced(DOUBLER)}{end}{fenced('print(input())')}", PROGRAM).code == DOUBLER


@pytest.mark.parametrize(
    "form",
    [
        "{prompt}\n{answer}",
        "[INST] {prompt} [/INST] {answer}</s>",
        "<|im_start|>system\nHi.<|im_end|>\n<|im_start|>user\n{prompt}<|im_end|>\n<|im_start|>assistant\n{answer}",
        "<bos><start_of_turn>user\n{prompt}<end_of_turn>\n<start_of_turn>model\n```python\n{answer}```",
        "### Question:\nEcho it all.\n```\nprint(input())\n```\n### Question:\n{prompt}\n```\n{answer}```",
    ],
)
def test_an_echoed_prompt_is_no_part_of_the_answer(form):
    task = PROGRAM.replace(prompt="Read n and double it.\nInput\n3\nOutput\nsix")
    assert extract(form.format(prompt=task.prompt, answer=DOUBLER), task).code.strip() == DOUBLER.strip()


def test_a_response_heading_ends_an_echoed_instruction_and_nothing_else():
    task = PROGRAM.model_copy(
        update={"kind": Kind.CLASS, "entry_point": "A", "prompt": "class A:\n    def one(self)\n"}
    )
    answer = "class A:\n    def one(self):\n        return 1\n"
    echoed = f"Do the task below.\n\n### Instruction:\nComplete this class.\n{task.prompt}\n### Response:{answer}"
    for reply in (echoed, f"```python\n{answer}```\n### Response:\nThat is all of it."):
        assert extract(reply, task).code.strip() == answer.strip()


def test_a_completion_may_come_with_its_prompt():
    assert call(f"{CODED.prompt}    return half(4 * x)\nimport absent\n{DRAFT}", CODED) == 6


def test_a_long_chain_of_helpers_is_followed():
    chain = "".join(fenced(f"def h{n}(x):\n    return h{n + 1}(x)\n") for n in range(300))
    assert call(chain + fenced("h300 = abs\ndef f(x):\n    return 2 * h0(x)\n")) == 6


@pytest.mark.parametrize(
    "reply",
    [
        DOUBLER,
        fenced("3\n", "") + fenced(DOUBLER) + "prints\n" + fenced("6\n", ""),
        fenced("print(input())\n") + "No, rather:\n" + fenced(DOUBLER),
        fenced(DOUBLER) + "First we read:\n" + fenced("n = int(input())\n") + "Then:\n" + fenced("print(2 * n)\n"),
        f"Here is the program:\n{DOUBLER}It prints twice the number.",
        f"```python\n{DOUBLER}<|endoftext|>",
    ],
)
def test_finds_the_program(reply):
    assert extract(reply, PROGRAM).code == DOUBLER


MAIN = "def main():\n    n = int(input())\n    if n < 0:\n        print(0)\n    print(2 * n)\n"


@pytest.mark.parametrize(
    "blocks",
    [
        [f"{GOOD}print(f(int(input())))\n", "# The sample input\nprint('input:', f(1))\n"],
        [MAIN + "main()\n", MAIN],
        [MAIN + "main()\n", "n = int(input())\nif n < 0:\n    print(0)\n"],
        ["k = int(input())\nfor _ in input():\n    print(2 * k)\n", "for _ in input():\n    print(2 * k)\n"],
        [DOUBLER + "print('debug')\n", DOUBLER],
        ["open('absent')\n" + DOUBLER, DOUBLER],
        ["print(input())\n", "import io, sys\nsys.stdin = io.StringIO(sys.stdin.read())\n" + DOUBLER],
        ["print(input())\n", "from sys import stdin as s\nprint(2 * int(s.readline()))\n"],
    ],
)
def test_the_program_is_told_from_its_excerpts(blocks, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("3\nx\n" if "for _" in blocks[0] else "3\n"))
    exec(extract("Next:\n".join(map(fenced, blocks)), PROGRAM).code, {"__name__": "__main__"})
    assert capsys.readouterr().out == "6\n"


def test_a_draft_of_a_class_does_not_win_by_its_helpers():
    final = "class Box:\n    def a(self):\n        return 1\n"
    draft = "class Box:\n    def a(self):\n        return self.b()\n    def b(self):\n        return 0\n"
    task = CLASS.replace(prompt="class Box:\n    def a(self):\n        pass\n")
    assert extract(fenced(draft) + fenced(final), task).code == final


def test_a_program_in_steps_is_joined():
    reply = fenced("import sys\ndef read():\n    return int(sys.stdin.read())\n") + fenced("print(2 * read())\n")
    assert ast.dump(ast.parse(extract(reply, PROGRAM).code)) == ast.dump(ast.parse("".join(code_blocks(reply))))


@pytest.mark.parametrize(
    "text", [DOUBLER + "print(n", "n = (1\n" + DOUBLER, "import sys\nx = = 1\nimport os\n" + DOUBLER]
)
@pytest.mark.parametrize("form", ["{}", "```python\n{}", "```python\n{}\n```"])
def test_no_statement_is_cut_from_a_broken_program(text, form):
    assert extract(form.format(text), PROGRAM).code.strip() == text.strip()


def test_the_full_class_wins_over_its_skeleton_and_an_excerpt():
    full = "class Box:\n    def a(self):\n        return 1\n    def b(self):\n        return 2\n"
    skeleton = 'class Box:\n    def a(self):\n        """A."""\n    def b(self):\n        pass\n'
    excerpt = "class Box:\n    def a(self):\n        return 1\n"
    reply = f"Please complete the class.\n\n{skeleton}" + fenced(full + "box = Box()\nbox.c()\n") + fenced(excerpt)
    assert extract(reply, CLASS).code == full


def test_code_blocks_leave_out_reasoning_and_other_languages():
    reply = f"<think>{fenced(DRAFT)}</think>{fenced('ls', 'sh')}\n{fenced(GOOD)}```\n{DOUBLER}"
    assert code_blocks(reply) == [GOOD, DOUBLER]


AWKWARD = [
    '"```"',
    '"</think>"',
    "'<|endoftext|>'",
    '"""\n```\n"""',
    '"""\n  a\n\n b\n"""',
    '"é\\\\"',
    '"""\nSee this one:\n"""',
]
PROSE = ["", "Sure, here it is.\n", "**Approach**\n\n1. Read it all in.\n", "It's easy: use `f`.\n\n"]


def test_fuzz_wrapping_never_changes_a_program():
    rng = random.Random(0)
    for _ in range(400):
        task = rng.choice([WORDED, CODED, PROGRAM])
        one, other = rng.choices(AWKWARD, k=2)
        code = f"A = {one}\ndef f(x):\n    # {rng.choice(AWKWARD[:3])} too\n    return [A, {other}]\n"
        code += "print(f(input()))\n" * (task is PROGRAM)
        margin = rng.choice(["", "", "  ", "\t"])
        block = "".join(margin + line for line in fenced(code, rng.choice(["python", "py", ""])).splitlines(True))
        reasoning = rng.choice(["", "<think>\nHm.\n</think>\n", f"<think>\n{fenced(DRAFT)}</think>\n"])
        reply = reasoning + rng.choice(PROSE) + block + rng.choice(PROSE) + rng.choice(["", "<|im_end|>"])
        reply = rng.choice([code, reply, reply, reply.replace("\n", "\r\n")])
        assert ast.dump(ast.parse(extract(reply, task).code)) == ast.dump(ast.parse(code)), reply


def test_fuzz_any_text_gives_a_solution():
    rng = random.Random(1)
    pieces = [*REPLIES.values(), "```", "\n", "    ", "\0", "\f", "\u2028", "(" * 300, "-" * 3000, "\\\n", "@", "'''"]
    for _ in range(1000):
        parts = (piece[rng.randrange(len(piece)) if rng.random() < 0.3 else 0 :] for piece in rng.choices(pieces, k=4))
        text = "".join(parts)
        text = text[: rng.randrange(len(text) + 1)] if rng.random() < 0.5 else text
        assert isinstance(extract(text, rng.choice([WORDED, CODED, METHOD, PROGRAM, CLASS])).code, str)


@pytest.mark.parametrize("form", ["{}", "```python\n{}```"])
def test_a_program_that_is_a_functions_body_is_handed_on_as_it_is(form):
    code = "n = int(input())\nif n < 0:\n    return\nprint(2 * n)\n"
    assert extract(form.format(code), PROGRAM.replace(grader="apps")).code == code
