"""Worst cases that a generator's defaults and random draws miss. The guided search must find each."""

from dataclasses import replace

import pytest

from tests.stgen.examples import TINY, function_task, run

EFFORT = replace(TINY, explored_lines=3_000_000, screenings=8)
PLANTED = 10**7
"""Only the planted case costs this much."""
EXPLOSION = "sum(i for i in range(99_999))"

NEAR_A_VALUE = f"""
def f(a):
    distance = abs(a[0] - 654 * 1000 - 321)
    for _ in range(20 - distance.bit_length()):
        pass
    return {EXPLOSION} if distance < 8 else 0
"""
AT_A_CONSTANT = f"def f(a):\n    return {EXPLOSION} if a[0] == 7919 else 0"
NUMERIC = """
MAX_SIZE = 300
PARAMETERS = {"start": {"low": 0, "high": 10**6}}
def generate(rng, size, start):
    return [[start + rng.randrange(9) * i for i in range(size)]]
"""
PREFIX = f"""
def f(a):
    for i, x in enumerate(a):
        if x != (i * i + 3) % 7:
            return 0
    return {EXPLOSION} if len(a) > 5 else 0
"""
CHOICES = """
MAX_SIZE = 300
PARAMETERS = {"b": [0, 1, 2, 3, 4, 5, 6], "c": [0, 1, 2, 3, 4, 5, 6], "d": [0, 1, 2, 3, 4, 5, 6],
              "e": [0, 1, 2, 3, 4, 5, 6], "g": [0, 1, 2, 3, 4, 5, 6], "h": [0, 1, 2, 3, 4, 5, 6]}
def generate(rng, size, b, c, d, e, g, h):
    return [[b, c, d, e, g, h]]
"""
DIGITS = "version 1\na: list(6, int(0..6))"


@pytest.mark.parametrize(
    ("code", "space"),
    [
        pytest.param(NEAR_A_VALUE, {"generators": [("numeric", NUMERIC)]}, id="a narrow peak of a numeric parameter"),
        pytest.param(AT_A_CONSTANT, {"generators": [("numeric", NUMERIC)]}, id="a constant from the code"),
        pytest.param(PREFIX, {"generators": [("choices", CHOICES)]}, id="one combination of choices"),
        pytest.param(PREFIX, {"specification": DIGITS}, id="an input that only edits reach"),
    ],
)
def test_guidance_finds_what_random_draws_miss(runner, code, space):
    def worst(search):
        result = run(runner, function_task(code), effort=EFFORT, count=1, search=search, proposers=("llm",), **space)
        return result.evidence.tests[0].best_cost if result.evidence.tests else 0

    assert worst("guided") > PLANTED > worst("random")
