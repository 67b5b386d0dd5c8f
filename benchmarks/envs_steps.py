"""Steps a second through Gymnasium

Each environment comes from `gymnasium.make` with its default wrappers, takes seeded random actions, one
move or frame a step, and is reset when an episode ends. Rounds of ours and of the peer alternate, and the
figure is the median of each side's CPU time. Our Tetris observation is 222 float32 values (the 22x10 screen,
the piece and the next); tetris-gymnasium's is its default dictionary of uint8 arrays (board, mask, holder,
queue). Our Pong observation is 8 float32 values, and the step includes the opponent's `bot`; ALE's is its
128 bytes of RAM, with no frame skip. The peers are not dependencies:
`pip install ale-py opencv-python-headless && pip install --no-deps tetris-gymnasium`.
"""

import importlib.metadata
import statistics
import time

import gymnasium
import numpy
from figures import Figure, main

ROUNDS = 9


def steps_a_second(env, steps, seed):
    actions = numpy.random.default_rng(seed).integers(env.action_space.n, size=steps).tolist()
    env.reset(seed=seed)
    began = time.process_time()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return steps / (time.process_time() - began)


def compare(game, factor, package, peer_id, **peer_settings):
    ours = gymnasium.make(f"loopengine.envs:loopengine/{game}-v0")
    what, target = f"{game}, steps a second", f"{factor}x"
    try:
        peer = gymnasium.make(peer_id, **peer_settings)
    except ModuleNotFoundError as error:
        return Figure(what, f"{steps_a_second(ours, 50_000, 0):,.0f}", f"not measured: {error}", target)
    rounds = [
        (steps_a_second(ours, 30_000, seed), steps_a_second(peer, 3000, seed)) for seed in range(ROUNDS)
    ]
    mine, theirs = map(statistics.median, zip(*rounds, strict=True))
    baseline = f"{package} {importlib.metadata.version(package)}: {theirs:,.0f}"
    return Figure(what, f"{mine:,.0f} ({mine / theirs:.1f}x)", baseline, target, mine >= factor * theirs)


def measure() -> list[Figure]:
    return [
        compare("Tetris", 10, "tetris-gymnasium", "tetris_gymnasium.envs:tetris_gymnasium/Tetris"),
        compare("Pong", 3, "ale-py", "ale_py:ALE/Pong-v5", obs_type="ram", frameskip=1),
    ]


if __name__ == "__main__":
    main(measure)
