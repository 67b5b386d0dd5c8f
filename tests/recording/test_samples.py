"""Files as users have them. Never record these again: a failure means that users' files fail too.

`zoo-witnessed` and those after it are of version 2, and `zoo-large` to `dice` were made by release 0.2.0.
`tetris-requests` is of version 3, and the others are of version 1.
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
    "zoo-large": (520, "57a5fb379883319f"),
    "herd": (900, "3234afa17e80f710"),
    "pong-net": (900, "ed49ab34dfa64d66"),
    "dice": (600, "c6abd2cfeabb4b51"),
    "tetris-requests": (200, "6fff6f324cb60d49"),
}


def opened(name):
    scene = SAMPLES / f"{name.partition('-')[0]}.yaml"
    return open_replay(SAMPLES / f"{name}.rec", scene if scene.exists() else None)


@pytest.mark.parametrize("name", ENDINGS)
def test_a_stored_recording_replays_to_the_checksum_of_its_run(name):
    replay = opened(name)
    for _ in replay.play():
        pass
    assert (replay.verified, replay.world.checksum()) == ENDINGS[name]


@pytest.mark.parametrize(
    "name", [name for name, (ticks, _) in ENDINGS.items() if ticks >= 500 and name != "dice"]
)
def test_its_keyframes_still_load(name):
    replay = opened(name)
    replay.seek(replay.ticks)
    assert (replay.verified, replay.world.checksum()) == (0, ENDINGS[name][1])


def test_an_old_keyframe_is_not_used_for_a_game_that_keeps_more_than_its_state():
    replay = opened("dice")
    replay.seek(500)
    replay.seek(600)
    assert (replay.verified, replay.world.result()) == (600, {"sixes": 102})


def test_a_stored_recording_with_plans_replays(cart):
    replay = open_replay(SAMPLES / "cart.rec", cart())
    assert len(list(replay.play())) == replay.verified == 500
