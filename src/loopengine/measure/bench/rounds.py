"""Plays the rounds of a frame benchmark. In each, every variant plays and then replays without its brains."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...core.errors import InputError, LoopError, RunError, explain
from ...loop.engine import Engine
from ...loop.game_loop import Stop
from ...loop.spec import Mode
from ...loop.world import Decisions
from ...net.roles import players_of
from ...scene.building import build_engine, build_world
from ...scene.loading import Source, load_scene
from ...scene.model import Scene
from ...view.compositor import Compositor
from ...view.viewer import Screen
from ..entrants import entrants_of
from .networked import play_networked
from .trial import Stopwatch, Trial

MAX_VARIANTS, MAX_SECONDS = 32, 3600
_SHORTEST_ROUND, _LONGEST_UNCAPPED, _WARM_UP = 0.25, 2.0, 0.15


class Pair(NamedTuple):
    """One game, timed without its brains and with them."""

    baseline: Trial
    brains: Trial


@dataclass
class Variant:
    """A scene with one choice of brains and executor, and its rounds so far."""

    name: str
    scene: Scene
    capped: list[Pair] = field(default_factory=list)
    uncapped: list[Pair] = field(default_factory=list)
    client: str | None = None
    """In a networked scene, the slot whose client is on the screen."""


def variants_of(
    source: Source,
    *,
    set: Sequence[str] = (),
    brain: Sequence[str] = (),
    variant: Sequence[str] = (),
    executors: Sequence[str] = (),
    seed: int | None = None,
) -> list[Variant]:
    """Every combination of the named variants and the brains given for each slot, under each executor.

    A networked scene has each combination once for each of its clients.
    """
    entrants, executors = entrants_of(set, brain, variant=variant), list(dict.fromkeys(executors))
    if (count := len(entrants) * max(1, len(executors))) > MAX_VARIANTS:
        raise InputError(f"these brains and executors make {count} variants, and the limit is {MAX_VARIANTS}")
    if unknown := [one for one in executors if one not in ("inline", "thread", "process")]:
        raise InputError(f'--executor is inline, thread or process, not "{unknown[0]}"')
    scenes = [load_scene(source, set=one.set, brain=one.brain, seed=seed) for one in entrants]
    # The brains' labels name a variant, if they are few and tell the variants apart.
    names = [", ".join(spec.label for spec in scene.brains.values()) for scene in scenes]
    if variant or len({*names}) < len(names) or not 0 < len(scenes[0].brains) <= 3:
        names = [one.name or scenes[0].name for one in entrants]
    variants = []
    for name, scene in zip(names, scenes, strict=True):
        for executor in executors:
            placed = {f"brains.{slot}.executor": executor for slot in scene.brains}
            variants.append(Variant(f"{name} ({executor})", load_scene(scene, set=placed)))
    return [one for whole in variants or map(Variant, names, scenes) for one in _for_each_client(whole)]


def _for_each_client(variant: Variant) -> list[Variant]:
    if "net" not in variant.scene.sections:
        return [variant]
    slots = players_of(variant.scene)
    return [Variant(f"{variant.name}: {slot}'s client", variant.scene, client=slot) for slot in slots]


def play_rounds(
    variants: Sequence[Variant], screen: Screen, seconds: float, rounds: int, stop: Stop
) -> Iterator[None]:
    """Fill the variants with `seconds` of capped play each, and yield after each variant's round."""
    each = seconds / rounds
    try:
        # Without this, the first brain would pay for loading fonts and compiling shaders.
        first = variants[0].scene
        _replay(first, first.seed, [{}] * _ticks(first, _WARM_UP), screen, True, stop)
        for number in range(rounds):
            turn = number % len(variants)
            for variant in [*variants[turn:], *variants[:turn]]:
                _play_round(variant, screen, variant.scene.seed + number, each, stop)
                if stop.requested:
                    return
                yield
    except KeyboardInterrupt:
        stop.requested = True
    except LoopError:
        raise
    except Exception as error:
        raise RunError(f"the game failed: {explain(error)}") from error


def rounds_for(seconds: float, rounds: int | None) -> int:
    """By default a round lasts about two seconds, and there are 3 to 10 unless that makes them too short."""
    if not _SHORTEST_ROUND <= seconds <= MAX_SECONDS:
        raise InputError(f"--seconds is {_SHORTEST_ROUND} to {MAX_SECONDS}, not {seconds:g}")
    most = int(seconds / _SHORTEST_ROUND)
    if rounds is not None and not 1 <= rounds <= most:
        raise InputError(
            f"{seconds:g} seconds make 1 to {most} rounds of {_SHORTEST_ROUND} s or more, not {rounds}"
        )
    return rounds or min(most, 10, max(3, round(seconds / 2)))


@contextlib.contextmanager
def open_screen(view: str, title: str) -> Iterator[tuple[Screen, str]]:
    """The screen of a view, and a description of it for the report."""
    if view == "window":
        from ...view.window import open_window

        with open_window(title) as window:
            yield window, "window of {}x{} on {}".format(*window.compositor.size, window.renderer)
    elif view == "terminal":
        from ...view.terminal import FRAME_RATE, open_terminal

        with open_terminal() as terminal:
            terminal.frame_rate = FRAME_RATE
            yield terminal, "terminal"
    else:
        compositor = Compositor()
        yield compositor, "none: frames of {}x{} are painted in memory".format(*compositor.size)


def _play_round(variant: Variant, screen: Screen, seed: int, seconds: float, stop: Stop) -> None:
    scene = replace(variant.scene, seed=seed)
    lengths = {True: _ticks(scene, seconds), False: _ticks(scene, min(seconds / 4, _LONGEST_UNCAPPED))}
    trials = {}
    if variant.client:
        for capped, ticks in lengths.items():
            if not stop.requested:
                trials[capped] = play_networked(scene, variant.client, screen, ticks, capped, stop)
    else:
        with build_engine(scene) as engine:
            stopwatch = Stopwatch(engine)
            trials[True] = stopwatch.play(screen, lengths[True], True, stop)
            if stop.requested:
                engine.close(0.3)
                return
            engine.reset(seed)
            trials[False] = stopwatch.play(screen, lengths[False], False, stop)
        if cause := engine.failure():
            raise RunError(f"{variant.name}: {cause}")
    both = [Pair(_replay(scene, seed, one.log, screen, capped, stop), one) for capped, one in trials.items()]
    if stop.requested:
        return
    if not all(trial.frames for pair in both for trial in pair):
        raise RunError(
            f"{variant.name}: the game ended after {len(trials[True].log)} ticks, too soon to time a frame"
        )
    variant.capped.append(both[0])
    variant.uncapped.append(both[1])


def _replay(
    scene: Scene, seed: int, decisions: Sequence[Decisions], screen: Screen, capped: bool, stop: Stop
) -> Trial:
    engine = Engine(build_world(scene, seed), {}, Mode(), scene.name)
    return Stopwatch(engine).play(screen, len(decisions), capped, stop, decisions)


def _ticks(scene: Scene, seconds: float) -> int:
    """Even a brain that takes a whole tick leaves two frames to time."""
    return max(4, round(seconds * scene.tick_rate))
