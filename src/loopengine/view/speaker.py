"""Plays a picture's sounds through pyglet. Without an audio device, pyglet's driver is a silent one."""

import functools
import io
import logging
from collections.abc import Hashable

from pyglet.media import Player, Source, load

from ..core.media import Audio, load_sound
from ..core.picture import Picture, Sound
from .audio import SoundTracker
from .painter import drawing

MAX_VOICES = 24
"""When this many sounds are playing, a new one stops the oldest."""
log = logging.getLogger("loopengine")


class Speaker:
    def __init__(self) -> None:
        self._voices: list[Player] = []
        self._loops: dict[Hashable, tuple[Player, Sound]] = {}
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
        for name, (player, sound) in list(self._loops.items()):
            if name not in wanted:
                self._loops.pop(name)[0].delete()
            elif wanted[name] != sound:
                _adjust(player, wanted[name])
                self._loops[name] = player, wanted[name]

    def _start(self, sound: Sound, clip: Audio) -> None:
        player = Player()
        player.queue(_source(clip))
        player.loop = sound.loop
        _adjust(player, sound)
        player.play()
        if sound.loop:
            self._loops[sound.file, sound.key] = player, sound
            return
        self._voices = [voice for voice in self._voices if voice.source] + [player]
        if len(self._voices) > MAX_VOICES:
            self._voices.pop(0).delete()


def _adjust(player: Player, sound: Sound) -> None:
    player.volume, player.pitch = min(1.0, max(0.0, sound.volume)), min(4.0, max(0.25, sound.pitch))


@functools.lru_cache(maxsize=256)
def _source(clip: Audio) -> Source:
    return load("sound.wav", io.BytesIO(clip.wav), streaming=False)
