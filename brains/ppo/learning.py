"""Train a Pong paddle with Stable-Baselines3's PPO, and export it for the `onnx` brain."""

import io
import warnings
from typing import Any, SupportsFloat

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.utils import LinearSchedule

from loopengine.envs import SceneEnv

INPUTS = ("x", "y", "opponent_y", "ball_x", "ball_y", "ball_vx", "ball_vy", "arrival")
"""The observation of the `pong` scene, in order."""
X, Y, BALL_VX, ARRIVAL = (INPUTS.index(name) for name in ("x", "y", "ball_vx", "arrival"))
TICKS_A_STEP = 4
"""The preset's trigger must say the same."""


class ApproachReward(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Also rewards each move towards the arrival point. Hits and goals alone are too rare to learn from fast."""

    def reset(self, **keywords: Any) -> tuple[Any, dict[str, Any]]:
        self._before, info = self.env.reset(**keywords)
        return self._before, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        after, reward, terminated, truncated, info = self.env.step(action)
        before, self._before = self._before, after
        nearer = 0.0
        if before[BALL_VX] * before[X] > 0:
            nearer = float(abs(before[ARRIVAL] - before[Y]) - abs(before[ARRIVAL] - after[Y]))
        return after, float(reward) + nearer, terminated, truncated, info


class MirroredFeatures(BaseFeaturesExtractor):
    """Scales an observation, and mirrors the left player's, so that one policy serves either side."""

    def __init__(self, space: gymnasium.spaces.Box) -> None:
        super().__init__(space, len(INPUTS) - 1)
        self._scale = torch.tensor(space.high) / 2
        self._mirrored = torch.tensor([name in ("ball_x", "ball_vx") for name in INPUTS])

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        side = torch.sign(observations[:, X : X + 1])
        return (torch.where(self._mirrored, observations * side, observations) / self._scale)[:, X + 1 :]


def make_env() -> ApproachReward:
    # Varied serves and aimed bounces show it more than the four paths that the default ball takes.
    env = SceneEnv(
        "pong",
        set={"game.serve_spread": 0.8, "game.bounce": "aimed"},
        trigger={"every": TICKS_A_STEP},
        reward={"{slot}.hits": 1, "score.{opponent}": -1},
        max_ticks=3000,
    )
    return ApproachReward(env)


def train(steps: int, seed: int, verbose: bool = False) -> PPO:
    # A network this small is fastest on one thread, where the result also repeats exactly.
    torch.set_num_threads(1)
    model = PPO(
        "MlpPolicy",
        make_vec_env(make_env, n_envs=16, seed=seed),
        learning_rate=LinearSchedule(2e-3, 0, end_fraction=1),
        n_steps=256,
        batch_size=512,
        gamma=0.95,
        policy_kwargs={"features_extractor_class": MirroredFeatures, "net_arch": [64, 64]},
        seed=seed,
        device="cpu",
        verbose=int(verbose),
    )
    return model.learn(steps, log_interval=10)


def export(model: PPO) -> bytes:
    """An ONNX model from `observation` to `scores`, which are for down, stay and up."""
    policy, file = model.policy, io.BytesIO()
    actor = torch.nn.Sequential(
        policy.pi_features_extractor, policy.mlp_extractor.policy_net, policy.action_net
    )
    with warnings.catch_warnings():
        # The newer exporter, which the warning recommends, would need onnxscript too.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            actor,
            (torch.ones(1, len(INPUTS)),),
            file,  # type: ignore[arg-type]
            input_names=["observation"],
            output_names=["scores"],
            dynamic_axes={"observation": {0: "batch"}, "scores": {0: "batch"}},
            dynamo=False,
        )
    return file.getvalue()
