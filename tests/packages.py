"""A small Kattis package, in which each test changes what it is about."""

SUM = '#include <cstdio>\nint main() { long a, b; scanf("%ld %ld", &a, &b); printf("%ld\\n", a + b); }\n'
VALIDATOR = """import re, sys
found = re.fullmatch(r"(\\d+) (\\d+)\\n", sys.stdin.read())
assert found and max(map(int, found.groups())) <= 10**6, "out of range"
sys.exit(42)
"""
FILES = {
    "problem.yaml": "name: Sum\n",
    "problem_statement/problem.en.tex": "\\problemname{Sum}\n% The trick is to add.\nAdd two numbers.\n"
    "\\section*{Input}\nTwo integers $a$ and $b$ ($0 \\le a, b \\le 10^6$).\n\\section*{Output}\nTheir sum.\n",
    "problem_statement/picture.png": b"\x89PNG\r\n\xff\x00",
    "data/sample/1.in": "1 2\n",
    "data/sample/1.ans": "3\n",
    "data/secret/group/a.in": "10 20\n",
    "data/secret/group/a.ans": "30\n",
    "input_validators/validate.py": VALIDATOR,
    "submissions/accepted/sum.cpp": SUM,
    "submissions/accepted/sum.py": "print(sum(map(int, input().split())))\n",
    "submissions/accepted/Sum.java": "class Sum {}\n",
    "submissions/accepted/old.py": "print sum(map(int, raw_input().split()))\n",
    "submissions/wrong_answer/product.py": "a, b = map(int, input().split())\nprint(a * b)\n",
}
WITH_EVERY_PART = {
    "problem.yaml": "name: Sum\nvalidation: custom\nlimits: {memory: 512}\n",
    "output_validators/any.py": "raise SystemExit(42)\n",
    "submissions/accepted/parts/main.cpp": '#include "sum.h"\n// int main() is in the header.\n',
    "submissions/accepted/parts/sum.h": SUM,
}


def write_package(folder, changes=None):
    """None as a file's content leaves it out."""
    for name, content in {**FILES, **(changes or {})}.items():
        if content is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder
