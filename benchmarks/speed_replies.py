"""Whether finding the code takes linear time: CPU seconds for awkward replies of 50 KB and of 200 KB."""

import time
from collections.abc import Callable

from coffe_core.model.tasks import Kind, Task
from coffe_core.replies.extraction import extract

TASKS = [
    Task(id="function", kind=Kind.FUNCTION, prompt='def f(x):\n    """Double it."""\n', entry_point="f"),
    Task(id="stdin", kind=Kind.STDIN, prompt="Double it."),
]
END = "\ndef f(x):\n    return h0(x)\nprint(h0(1))\n"
UNITS: dict[str, Callable[[int], str]] = {
    "helper blocks": lambda n: f"```python\ndef h{n}(x):\n    return h{n + 1}(x)\n```\n",
    "versions": lambda n: f"```python\ndef f(x):\n    return {n}\n```\n",
    "helpers and examples": lambda n: f"def h{n}(x):\n    return h{n + 1}(x)\nr = h{n}(r)\n",
    "one line": lambda n: f"h{n} = h{n + 1}; ",
    "prose and code": lambda n: f"This is the code:\nh{n} = 1\n",
    "run-on": lambda n: f"h{n - 1} = h{n}\n" if n else "    return h0\n",
    "tokens": lambda n: "<think>a</think><|end|>b[DONE]\n",
    "open docstrings": lambda n: '```\n"""\n```\n```\n',
    "backticks": lambda n: "`" if n % 60_000 else "a",
    "decorators": lambda n: "@a\n" if n else "\n",
    "spaces": lambda n: " ",
    "capitals": lambda n: "[A",
}


def seconds(unit: Callable[[int], str], size: int) -> float:
    reply = "".join(map(unit, range(size // len(unit(1))))) + END
    start = time.process_time()
    for task in TASKS:
        extract(reply, task)
    return time.process_time() - start


if __name__ == "__main__":
    for name, unit in UNITS.items():
        print(f"{name:22} {seconds(unit, 50_000):6.2f} {seconds(unit, 200_000):6.2f}", flush=True)
