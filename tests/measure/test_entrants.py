import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopengine import InputError
from loopengine.measure.entrants import entrants_of, seeds_of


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


@pytest.mark.parametrize(
    ("values", "meant"),
    [
        ("[1, x],[2, [y]]", [(1, "x"), (2, ["y"])]),
        ("1-2", [(1, 1), (2, 2)]),
        ("[0..5..5, 1-2]", [(0, 1), (5, 2)]),
    ],
)
def test_keys_are_swept_together(values, meant):
    assert [(one.settings["a"], one.settings["b"]) for one in entrants_of((), (), [f"a,b={values}"])] == meant


@pytest.mark.parametrize(
    ("sweep", "message"),
    [(["a,b=[1]"], "one value for each"), (["a,b=[1-2, 1-3]"], "2 and 3"), (["a,b=1", "b=2"], "two ways")],
)
def test_keys_that_do_not_match_up_are_refused(sweep, message):
    with pytest.raises(InputError, match=message):
        entrants_of((), (), sweep)


def test_variants_have_their_names_and_combine_with_sweeps():
    entrants = entrants_of(["s=0"], (), ["n=1,2"], ["plain", "tuned:a=x.py:B", "tuned:b=2"])
    assert [one.name for one in entrants] == ["plain, n=1", "plain, n=2", "tuned, n=1", "tuned, n=2"]
    assert (entrants[3].set, entrants[3].code) == (("s=0", "a=x.py:B", "b=2", "n=2"), ("a=x.py:B",))


@given(st.text("0123456789-.,[]{}\"' :e\\", max_size=14))
def test_any_seeds_or_values_are_read_or_refused(text):
    for read in (
        seeds_of,
        lambda text: entrants_of((), (), [f"a={text}"]),
        lambda text: entrants_of((), (), [f"a,b={text}"], [text or "v"]),
    ):
        try:
            found = read(text)
        except InputError:
            continue
        assert found
