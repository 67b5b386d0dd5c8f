import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopengine.loop.game_loop import GameLoop
from loopengine.loop.timings import Timings


class Clockwork:
    """A playable on a made-up clock, whose sleeps all overshoot."""

    tick_rate, over = 50, False

    def __init__(self, stalls=None, **limits):
        self.now, self.times, self.stalls = 0.0, [], stalls or {}
        self.game_loop = GameLoop(self, now=lambda: self.now, sleep=self.sleep, **limits)

    def sleep(self, seconds):
        self.now += seconds + 0.003

    def tick(self):
        self.times.append(self.now)
        self.now += self.stalls.get(len(self.times), 0.001)


def test_ticks_do_not_drift():
    clock = Clockwork(seconds=100)
    clock.game_loop.run()
    assert len(clock.times) == 5000
    assert clock.times[-1] == pytest.approx(4999 * 0.02, abs=0.004)
    assert clock.game_loop.late_ticks == 0


@pytest.mark.parametrize(("stall", "lost"), [(0.2, 0), (10.0, 10 - 0.02 - 0.25)])
def test_a_short_stall_is_made_up_and_a_long_one_is_not(stall, lost):
    clock = Clockwork({10: stall}, ticks=100)
    clock.game_loop.run()
    assert clock.times[-1] == pytest.approx(99 * 0.02 + lost, abs=0.01)
    assert 5 < clock.game_loop.late_ticks < 15


def test_a_pause_is_not_made_up_and_allows_single_steps():
    clock = Clockwork()
    clock.game_loop.advance()
    clock.game_loop.paused = True
    clock.now += 5
    assert clock.game_loop.advance() == 0
    clock.game_loop.step()
    clock.game_loop.paused = False
    assert (clock.game_loop.advance(), len(clock.times), clock.game_loop.late_ticks) == (1, 3, 0)


@given(st.lists(st.floats(1e-6, 100), min_size=1, max_size=50), st.integers(1, 60))
def test_percentiles_are_right_to_half_a_percent(durations, times):
    timings = Timings()
    for seconds in durations * times:
        timings.add(seconds)
    median = sorted(durations * times)[(len(durations) * times - 1) // 2]
    assert timings.percentile(0.5) == pytest.approx(median, rel=0.0051)
    assert timings.percentile(1) == max(durations)
