"""The encoder has fast paths for common values. Digests depend on its text, so they must write what JSON would."""

import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coffe_core.worker.codec import MAX_NESTING, decode, encode

NUMBERS = st.integers(-(10**299), 10**299) | st.floats(allow_nan=False, allow_infinity=False)
SCALARS = st.integers() | st.floats() | st.booleans() | st.none() | st.text()


@settings(derandomize=True, deadline=None, database=None)
@given(st.recursive(st.lists(NUMBERS) | NUMBERS | st.booleans() | st.none() | st.text(), st.lists))
def test_plain_data_is_written_as_json(value):
    assert encode(value) == json.dumps(value, separators=(",", ":"))


@settings(derandomize=True, deadline=None, database=None)
@given(st.recursive(SCALARS | st.lists(st.text()), lambda inner: st.lists(inner) | st.lists(inner).map(tuple)))
def test_the_fast_paths_write_what_the_general_one_does(value):
    """What a dictionary holds takes no fast path."""
    assert encode({0: value}) == f'{{"dict":[[0,{encode(value)}]]}}'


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


@pytest.mark.parametrize(("kind", "value"), [(list, 1), (list, "a"), (tuple, 1)])
def test_the_limit_on_nesting_holds_on_the_fast_paths(kind, value):
    for _ in range(MAX_NESTING):
        value = kind([value])
    assert decode(encode(value)) == value
    with pytest.raises(ValueError, match="nested more than"):
        encode(kind([value]))
