"""Plays a picture's sounds through pyglet. Without an audio device, pyglet's driver is a silent one."""

import functools
import io
import logging
import wave
from collections.abc import Hashable

import numpy as np
from numpy.typing import NDArray
from pyglet.media import Player, StreamingSource
from pyglet.media.codecs import AudioData, AudioFormat
from pyglet.media.drivers.base import AbstractAudioPlayer

from ..core.media import Audio, load_sound
from ..core.picture import Picture, Sound
from .audio import SoundTracker
from .painter import drawing

MAX_VOICES = 24
"""When this many sounds are playing, a new one stops the oldest."""
_LEAST_FRAMES = 32_768
# A loop's new pitch or volume is heard after this many seconds, or after 32 KiB of samples if that is longer.
AbstractAudioPlayer.audio_buffer_length = 0.2
log = logging.getLogger("loopengine")


class Speaker:
    def __init__(self) -> None:
        self._voices: list[Player] = []
        self._loops: dict[Hashable, tuple[Player, SoundStream]] = {}
        self._failed = False

    def play(self, picture: Picture, tracker: SoundTracker, paused: bool) -> None:
        """Start the sounds that begin on this frame, and keep the picture's loops going unless `paused`."""
        started = tracker.started(picture.sounds)[:MAX_VOICES]
        loops = [sound for sound in picture.sounds if sound.loop and not paused][:MAX_VOICES]
        wanted: dict[Hashable, Sound] = {(sound.file, sound.key): sound for sound in loops}
        new = [*started, *(sound for name, sound in wanted.items() if name not in self._loops)]
        if self._failed:
            return
        with drawing():
            clips = [load_sound(picture.assets.path(sound.file)) for sound in new]
        try:
            self._update_loops(wanted)
            for sound, clip in zip(new, clips, strict=True):
                self._start(sound, clip)
        except Exception as error:
            # Each audio driver has its own exceptions, and a device that fails must not end the game.
            self._failed = True
            log.warning("the game goes on without sound: %s", error)

    def close(self) -> None:
        players = [*self._voices, *(player for player, _ in self._loops.values())]
        self._voices, self._loops = [], {}
        for player in () if self._failed else players:
            player.delete()

    def _update_loops(self, wanted: dict[Hashable, Sound]) -> None:
        for name, (player, stream) in list(self._loops.items()):
            if name in wanted:
                stream.sound = wanted[name]
            else:
                del self._loops[name]
                player.delete()

    def _start(self, sound: Sound, clip: Audio) -> None:
        player, stream = Player(), SoundStream(sound, clip)
        player.queue(stream)
        player.play()
        if sound.loop:
            self._loops[sound.file, sound.key] = player, stream
            return
        self._voices = [voice for voice in self._voices if voice.source] + [player]
        if len(self._voices) > MAX_VOICES:
            self._voices.pop(0).delete()


class SoundStream(StreamingSource):
    """A sound's samples at its present volume and pitch, read by pyglet's audio thread.

    pyglet's own looping leaves a gap, and under PulseAudio each change of pitch multiplies the one before.
    """

    def __init__(self, sound: Sound, clip: Audio) -> None:
        self.sound, self._position = sound, 0.0
        self._samples, self._rate = _samples(clip)
        self.audio_format = AudioFormat(self._samples.shape[1], 16, self._rate)  # type: ignore[assignment]
        self._frames_read = 0

    def seek(self, timestamp: float) -> None:
        """Does nothing. pyglet rewinds a source when it has ended, and this one is not played again."""

    def is_precise(self) -> bool:
        return True

    def get_audio_data(self, num_bytes: int, compensation_time: float = 0.0) -> AudioData | None:
        sound, (length, channels) = self.sound, self._samples.shape
        # PulseAudio starts a stream only once its buffer is full, so silence follows a short sound.
        if not sound.loop and self._position >= length and self._frames_read >= _LEAST_FRAMES:
            return None
        pitch, volume = min(4.0, max(0.25, sound.pitch)), min(1.0, max(0.0, sound.volume))
        count = num_bytes // (2 * channels)
        places = self._position + pitch * np.arange(count)
        whole = places.astype(np.int64)
        low, high = (self._samples.take(whole + step, axis=0, mode="wrap") for step in (0, 1))
        share = (places - whole)[:, None]
        mixed = volume * (low * (1 - share) + high * share)
        if not sound.loop:
            mixed[places > length - 1] = 0
        self._position += pitch * count
        self._frames_read += count
        if sound.loop:
            self._position %= length
        data = mixed.astype(np.int16).tobytes()
        return AudioData(data, len(data), (self._frames_read - count) / self._rate, count / self._rate)


@functools.lru_cache(maxsize=256)
def _samples(clip: Audio) -> tuple[NDArray[np.int16], int]:
    """A row of samples for each frame, and the frames a second."""
    with wave.open(io.BytesIO(clip.wav)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16)
        return samples.reshape(-1, file.getnchannels()), file.getframerate()
