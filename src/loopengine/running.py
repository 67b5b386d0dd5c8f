"""Playing a scene from start to report."""

import contextlib
import functools
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .core.brain import Brain
from .core.errors import InputError
from .core.outputs import output_folder
from .ending import concluded, play
from .loop.engine import Engine
from .loop.game_loop import GameLoop, Stop
from .loop.modules import code_of
from .loop.spec import Mode
from .scene.building import build_engine
from .scene.loading import Source, load_scene
from .scene.model import Scene
from .scene.presets import Overrides
from .view.backends import View, WebView, choose_view
from .view.web.address import WebAddress

warn = logging.getLogger("loopengine").warning
File = str | os.PathLike[str]


def run(
    scene: Source,
    *,
    view: str | None = None,
    host: str | None = None,
    port: int | None = None,
    public_url: str | None = None,
    fast: bool = False,
    ticks: int | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    set: Overrides = (),
    brain: Overrides = (),
    record: File | None = None,
    force: bool = False,
    watch: bool = False,
    trace: File | None = None,
    stop: Stop | None = None,
    on_tick: Callable[[int], None] | None = None,
) -> dict[str, Any]:
    """Do what the `run` command does, and return the report that its `--json` prints.

    Bad input raises `InputError`. A failed run raises `RunError`, whose `report` is the report so far.
    Ctrl-C ends the run and still returns the report. `on_tick` is called after each tick with their number.
    `host`, `port` and `public_url` say where the view "web" is served.
    """
    if (ticks is not None and ticks < 0) or (seconds is not None and not 0 <= seconds < 1e12):
        raise InputError("ticks and seconds must be 0 or more")
    loaded = load_scene(scene, set=set, brain=brain, seed=seed)
    view, stop = choose_view(view), stop or Stop()
    limits = [limit for limit in (ticks, seconds and round(seconds * loaded.tick_rate)) if limit is not None]
    limit = int(min(limits)) if limits else None
    address = {"host": host, "port": port, "public_url": public_url}
    given: dict[str, Any] = {key: value for key, value in address.items() if value is not None}
    if given and view != "web":
        raise InputError("--host, --port and --public-url are for --view web")
    shown = WebView(WebAddress(**given), waits=limit is None) if view == "web" else view
    with contextlib.nullcontext() if trace is None else output_folder(trace, force) as folder:
        mode = Mode(fast, watch, folder and folder.resolve())
        _warn_of_idle_options(loaded, mode)
        play_scene = _play_networked if "net" in loaded.sections else _play_alone
        loop_for = functools.partial(GameLoop, fast=fast, stop=stop, on_tick=on_tick)
        return play_scene(loaded, mode, limit, loop_for, stop, shown, record and Path(record), force)


def _play_alone(
    scene: Scene,
    mode: Mode,
    ticks: int | None,
    loop_for: Callable[..., GameLoop],
    stop: Stop,
    view: View,
    record: Any,
    force: bool,
) -> dict[str, Any]:
    engine = build_engine(scene, virtual=mode.virtual, watch=mode.watch, trace=mode.trace)
    game_loop, failure = loop_for(engine, ticks=ticks), None
    _warn_of_unwatched_code(engine)
    try:
        with contextlib.ExitStack() as stack:
            stack.callback(engine.close, stop=stop)
            if record:
                from .recording.recorder import Recorder

                recorder = Recorder(record, scene, engine.world, overwrite=force, real_time=not mode.virtual)
                recorder.log_requests(engine.slots)
                engine.listeners.append(stack.enter_context(recorder).record)
            engine.start()
            failure = play(game_loop, view)
    except KeyboardInterrupt:
        stop.requested = True
        engine.close(0)
    finally:
        stop.heard = True
    own = engine.report()
    error = own.pop("error", None)
    ended = (
        "over"
        if not error and not failure and engine.over
        else "interrupted"
        if stop.requested
        else "stopped"
    )
    report = {"scene": engine.title, **own, **game_loop.report(), "ended": ended}
    return concluded(report, failure or error or engine.failure())


def _play_networked(
    scene: Scene,
    mode: Mode,
    ticks: int | None,
    loop_for: Callable[..., GameLoop],
    stop: Stop,
    view: View,
    record: Any,
    force: bool,
) -> dict[str, Any]:
    """A server and all its clients in this process. The report has their figures too."""
    from .net.local.match import LocalMatch

    match = LocalMatch(scene, mode, ticks, stop)
    game_loop, failure = loop_for(match), None
    try:
        with match:
            if record:
                match.room.record(record, force)
            failure = play(game_loop, view, then=match.finish)
    except KeyboardInterrupt:
        stop.requested = stop.heard = True
    report = match.report() | game_loop.report()
    if report["ended"] == "interrupted" and not stop.requested:
        report["ended"] = "stopped"
    if mode.trace:
        from .net.local.link_report import write_link_report

        write_link_report(mode.trace, report, {slot: one.series or () for slot, one in match.meters.items()})
    return concluded(report, match.failure() or failure)


def _warn_of_idle_options(scene: Scene, mode: Mode) -> None:
    specs = [spec for own in scene.brains.values() for spec in (own, own.fallback) if spec]
    if mode.trace and "net" not in scene.sections and all(spec.brain.trace is Brain.trace for spec in specs):
        warn("--trace writes nothing: no brain of this scene has a trace method")
    if mode.watch and not any(code_of(spec.brain) or spec.brain.files is not Brain.files for spec in specs):
        warn("--watch has nothing to watch: no brain of this scene comes from a file or reads one")


def _warn_of_unwatched_code(engine: Engine) -> None:
    for name, slot in engine.slots.items() if engine.mode.watch else ():
        if code_of(slot.spec.brain) and slot.pool.executor != "process":
            warn(f"--watch reloads the Python code of {name} only with --set brains.{name}.executor=process")
