"""The encoder has fast paths for numbers. Digests depend on its text, so they must write what JSON would."""

import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coffe_core.worker.codec import MAX_NESTING, decode, encode

NUMBERS = st.integers(-(10**299), 10**299) | st.floats(allow_nan=False, allow_infinity=False)


@settings(derandomize=True, deadline=None, database=None)
@given(st.recursive(st.lists(NUMBERS) | NUMBERS | st.booleans() | st.none() | st.text(), st.lists))
def test_plain_data_is_written_as_json(value):
    assert encode(value) == json.dumps(value, separators=(",", ":"))


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (math.nan, '{"float":"nan"}'),
        (-math.inf, '{"float":"-inf"}'),
        (10**300 - 1, "9" * 300),
        (10**300, f'{{"int":"{10**300:#x}"}}'),
        (-(2**4000), f'{{"int":"-0x1{"0" * 1000}"}}'),
    ],
    ids=["nan", "infinity", "the last decimal", "the first hexadecimal", "beyond floats"],
)
def test_an_odd_number_is_found_among_ordinary_ones(number, text):
    assert encode(number) == text
    assert encode([[1, number, 2.5], (1, number)]) == f'[[1,{text},2.5],{{"tuple":[1,{text}]}}]'


def test_the_limit_on_nesting_holds_for_lists_of_numbers():
    value = 1
    for _ in range(MAX_NESTING):
        value = [value]
    assert decode(encode(value)) == value
    with pytest.raises(ValueError, match="nested more than"):
        encode([value])
