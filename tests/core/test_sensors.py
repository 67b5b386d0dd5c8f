import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopengine import InputError
from loopengine.core.sensors import Sensors, SensorSpec

FOLDS = {
    "max": max,
    "min": min,
    "mean": statistics.fmean,
    "mode": statistics.mode,
    "median": statistics.median,
    "first": lambda window: window[0],
    "last": lambda window: window[-1],
    None: tuple,
}


def sense(values, **spec):
    sensors = Sensors([SensorSpec(path="x", **spec)], {"x": values[0]})
    for tick, value in enumerate(values):
        sensors.sample({"x": value}, tick)
        yield sensors.read({"x": value}, tick)["x"]


@given(st.lists(st.integers(-5, 5), min_size=1), st.integers(1, 6), st.sampled_from(list(FOLDS)))
def test_a_window_folds_the_last_readings(values, window, aggregate):
    expected = [FOLDS[aggregate](values[max(0, end - window) : end]) for end in range(1, len(values) + 1)]
    assert list(sense(values, window=window, aggregate=aggregate)) == expected


def test_collections_fold_element_by_element():
    assert list(sense([[1, 5], [3, 2, 7]], window=2, aggregate="max")) == [(1, 5), (3, 5, 7)]


def test_every_holds_a_reading_and_static_reads_once():
    assert list(sense([1, 2, 3, 4, 5], every=2)) == [1, 1, 3, 3, 5]
    assert list(sense([1, 2, 3], static=True)) == [1, 1, 1]


def test_text_has_no_mean():
    with pytest.raises(InputError, match="no mean"):
        list(sense(["a"], window=2, aggregate="mean"))


def test_a_percept_is_immutable_and_names_a_misspelt_sensor():
    percept = Sensors([SensorSpec(path="x", name="speed")], {"x": 1}).read({"x": 2}, 7)
    assert (percept.tick, percept["speed"]) == (7, 2)
    with pytest.raises(TypeError):
        percept["speed"] = 3
    with pytest.raises(TypeError):
        percept.tick = 3
    with pytest.raises(KeyError, match='did you mean "speed"'):
        percept["sped"]
