"""Files as users have them. Never record these again: a failure means that users' files fail too.

`zoo-witnessed` is of version 2, and the others are of version 1.
"""

from pathlib import Path

import pytest

from loopengine.recording.replay import open_replay

SAMPLES = Path(__file__).parent / "samples"
ENDINGS = {
    "tetris-classic": (900, "2f6e3594820aae0e"),
    "tetris-keys": (201, "3420f2aa2394f6c6"),
    "tetris-research": (60, "f675eb17c4d7a559"),
    "tetris-plan": (500, "ea0df03abd06f760"),
    "pong-mirror": (700, "bd2d7107e961cb7b"),
    "pong-aimed": (900, "9d24101f807218a1"),
    "pong-room": (500, "f054d57acf3f04d3"),
    "pong-reported": (300, "22d9f3aef76a2af2"),
    "zoo": (500, "b3f6ca30662b5017"),
    "zoo-crowded": (100, "33692e75327d8aee"),
    "zoo-witnessed": (600, "8a641f8964640708"),
}


def opened(name):
    return open_replay(SAMPLES / f"{name}.rec", SAMPLES / "zoo.yaml" if "zoo" in name else None)


@pytest.mark.parametrize("name", ENDINGS)
def test_a_stored_recording_replays_to_the_checksum_of_its_run(name):
    replay = opened(name)
    for _ in replay.play():
        pass
    assert (replay.verified, replay.world.checksum()) == ENDINGS[name]


@pytest.mark.parametrize("name", [name for name, (ticks, _) in ENDINGS.items() if ticks >= 500])
def test_its_keyframes_still_load(name):
    replay = opened(name)
    replay.seek(replay.ticks)
    assert (replay.verified, replay.world.checksum()) == (0, ENDINGS[name][1])


def test_a_stored_recording_with_plans_replays(cart):
    replay = open_replay(SAMPLES / "cart.rec", cart())
    assert len(list(replay.play())) == replay.verified == 500
