"""Steps a second through Gymnasium

Tetris is timed beside EnvPool's `Tetris-v0`, which is C++, on one thread. On both sides the board is 10x10, a step
drops one piece straight down, and an episode that has ended restarts on the next step. Both get the same seeded
random rotations and columns, from the 7 columns in which every piece fits. Only steps that place a piece are
counted, and the restarts are in the time. Ours comes from `gymnasium.make_vec` and observes 122 float32 values: the
12x10 screen, the piece and the next piece. EnvPool observes its board, its piece and a mask of the legal actions.
Our agent needs no mask, since a column too far right counts as the last that fits, but one row adds ours (`reach`).
Rounds of the two sides alternate, and a figure is the median by the CPU time of the whole process.

The last rows time one environment from `gymnasium.make`, one move a step; Pong's includes the opponent's `bot`.
EnvPool is not a dependency: `pip install envpool`.
"""

import importlib.metadata
import statistics
import time

import gymnasium
import numpy
from figures import Figure, main

ROUNDS, STEPS = 7, 10_000
PLACEMENTS = {
    "set": {"game.rules": "research", "game.height": 10},
    "actuators": ["target.rotation", "target.column"],
    "trigger": {"changed": "piece.number"},
}


def placements_a_second(envs, count, seed):
    actions = numpy.random.default_rng(seed).integers([4, 7], size=(STEPS // count, count, 2), dtype="int32")
    envs.reset()
    ends = []
    began = time.process_time()
    for action in actions:
        ends.append(envs.step(action)[2:4])
    took = time.process_time() - began
    restarts = numpy.any(ends[:-1], axis=1).sum()
    return (len(actions) * count - restarts) / took


def beside_envpool(what, count, target="", **keywords):
    ours = gymnasium.make_vec("loopengine.envs:loopengine/Tetris-v0", count, **PLACEMENTS, **keywords)
    ours.reset(seed=0)
    try:
        import envpool
    except ModuleNotFoundError as error:
        mine = statistics.median(placements_a_second(ours, count, seed) for seed in range(ROUNDS))
        return Figure(what, f"{mine:,.0f}", f"not measured: {error}", target)
    rival = envpool.make_gymnasium("Tetris-v0", num_envs=count, num_threads=1, seed=0)
    rounds = [[placements_a_second(envs, count, seed) for envs in (ours, rival)] for seed in range(ROUNDS)]
    mine, theirs = map(statistics.median, zip(*rounds, strict=True))
    baseline = f"EnvPool {importlib.metadata.version('envpool')}: {theirs:,.0f}"
    return Figure(
        what, f"{mine:,.0f} ({mine / theirs:.2f}x)", baseline, target, mine > theirs if target else None
    )


def steps_a_second(env, seed):
    actions = numpy.random.default_rng(seed).integers(env.action_space.n, size=STEPS).tolist()
    env.reset(seed=seed)
    began = time.process_time()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return STEPS / (time.process_time() - began)


def alone(game):
    env = gymnasium.make(f"loopengine.envs:loopengine/{game}-v0")
    rate = statistics.median(steps_a_second(env, seed) for seed in range(ROUNDS))
    return Figure(f"{game}, moves a second, 1 environment", f"{rate:,.0f}")


def measure() -> list[Figure]:
    masked = ["screen", "piece.kind", "reach"]
    return [
        beside_envpool("Tetris, placements a second, 256 environments", 256, "over 1x"),
        beside_envpool("The same, with a mask of legal actions", 256, sensors=masked),
        beside_envpool("Tetris, placements a second, 1 environment", 1),
        alone("Tetris"),
        alone("Pong"),
    ]


if __name__ == "__main__":
    main(measure)
