import itertools

import numpy as np
import pyglet
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from loopengine import Picture, Sound
from loopengine.core.media import load_sound
from loopengine.view.audio import SoundTracker


def heard(counts, seconds_a_frame=0.02):
    """The counts that are played, of frames with these counts. None is a frame without the sound."""
    tracker = SoundTracker(itertools.count(0, seconds_a_frame).__next__)
    frames = [[] if count is None else [Sound("shot.wav", count)] for count in counts]
    return [sound.count for frame in frames for sound in tracker.started(frame)]


@pytest.mark.parametrize(
    ("counts", "played"),
    [
        pytest.param([0, 1, 1, 1, 2], [1, 2], id="repeated ticks"),
        pytest.param([0, 3, 4], [3, 4], id="skipped ticks"),
        pytest.param([0, 2, 0, 1, 2, 3], [2, 3], id="a rewind"),
        pytest.param([7, 7, 8], [8], id="a late start"),
        pytest.param([None, 1, 1, None], [1], id="a sound that appears"),
    ],
)
def test_each_event_is_heard_once(counts, played):
    assert heard(counts) == played


def test_a_count_that_starts_again_is_heard_again():
    assert heard([0, 1, 2, 0, 1, None, 1], seconds_a_frame=0.6) == [1, 2, 1, 1]


@given(st.lists(st.integers(0, 12), max_size=30))
def test_under_any_rewinds_exactly_the_new_highest_counts_are_heard(counts):
    assert heard([0, *counts]) == sorted(set(itertools.accumulate(counts, max)) - {0})


class FakePlayer:
    source = True

    def __init__(self, log):
        self.log = log

    def queue(self, source):
        self.stream = source

    def play(self):
        self.log.append(("play", self.stream.sound.loop, self.stream.sound.pitch))

    def delete(self):
        self.log.append(("stop", self.stream.sound.loop, self.stream.sound.pitch))


@pytest.fixture
def speaker(tmp_path, monkeypatch):
    monkeypatch.setattr(pyglet.options, "shadow_window", False)
    from loopengine.view import speaker

    soundfile.write(tmp_path / "a.ogg", [0.1] * 800, 8000)
    monkeypatch.chdir(tmp_path)
    return speaker


def test_a_loop_plays_until_the_game_is_paused_and_a_sound_starts_once(speaker, monkeypatch):
    log, tracker, device = [], SoundTracker(), speaker.Speaker()
    monkeypatch.setattr(speaker, "Player", lambda: FakePlayer(log))
    for count, pitch, paused in (0, 1, False), (1, 2, False), (1, 2, False), (1, 2, True):
        sounds = Sound("a.ogg", count), Sound("a.ogg", loop=True, pitch=pitch)
        device.play(Picture(1, 1, sounds=sounds), tracker, paused)
    assert log == [("play", True, 1), ("play", False, 1), ("stop", True, 2)]


def test_a_device_that_fails_is_reported_once_and_ends_nothing(speaker, monkeypatch, caplog):
    def fail():
        raise OSError("unplugged")

    tracker, device = SoundTracker(), speaker.Speaker()
    monkeypatch.setattr(speaker, "Player", fail)
    for count in range(4):
        device.play(Picture(1, 1, sounds=(Sound("a.ogg", count),)), tracker, False)
    assert caplog.messages == ["the game goes on without sound: unplugged"]


@pytest.mark.parametrize(
    ("sound", "samples"),
    [
        (Sound("", volume=0.5), [0, 50, 100, 150, 0, 0]),
        (Sound("", pitch=0.5), [0, 50, 100, 150, 200, 250]),
        (Sound("", pitch=2, loop=True), [0, 200, 0, 200, 0, 200]),
    ],
)
def test_a_stream_has_the_sounds_volume_and_pitch_and_ends_unless_it_loops(speaker, tmp_path, sound, samples):
    soundfile.write(tmp_path / "ramp.wav", np.array([0, 100, 200, 300], np.int16), 8000)
    stream = speaker.SoundStream(sound, load_sound(tmp_path / "ramp.wav"))
    assert (
        np.frombuffer(stream.get_audio_data(6).data + stream.get_audio_data(6).data, np.int16).tolist()
        == samples
    )
    stream.get_audio_data(100_000)
    assert (stream.get_audio_data(2) is not None) == sound.loop
