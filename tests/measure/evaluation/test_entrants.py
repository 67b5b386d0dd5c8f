import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopengine import InputError
from loopengine.measure.evaluation.entrants import entrants_of, seeds_of


@pytest.mark.parametrize(
    ("values", "meant"),
    [
        ("0, 5,10", [0, 5, 10]),
        ("1-3", [1, 2, 3]),
        ("0..0.3..0.1", [0, 0.1, 0.2, 0.3]),
        ("-2..-1,1e-3", [-2, -1, 0.001]),
        ('[a, b],{ms: 5, kind: soft},"x,y",true', [["a", "b"], {"ms": 5, "kind": "soft"}, "x,y", True]),
    ],
)
def test_swept_values_are_lists_ranges_and_yaml(values, meant):
    assert [entrant.settings["a.b"] for entrant in entrants_of((), (), [f"a.b={values}"])] == meant


@given(st.text("0123456789-.,[]{}\"' :e\\", max_size=14))
def test_any_seeds_or_values_are_read_or_refused(text):
    for read in (seeds_of, lambda text: entrants_of((), (), [f"a={text}"])):
        try:
            found = read(text)
        except InputError:
            continue
        assert found
