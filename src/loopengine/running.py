"""Playing a scene from start to report."""

import contextlib
import logging
import os
from pathlib import Path
from typing import Any

from .core.brain import Brain
from .core.errors import InputError, LoopError, RunError, explain
from .loop.engine import Engine
from .loop.game_loop import GameLoop, Stop
from .loop.modules import code_of
from .loop.spec import executor_for
from .scene.building import build_engine
from .scene.loading import Source, load_scene
from .scene.model import Scene
from .scene.presets import Overrides
from .view.showing import choose_view, show

File = str | os.PathLike[str]


def run(
    scene: Source,
    *,
    view: str | None = None,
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
) -> dict[str, Any]:
    """Do what the `run` command does, and return the report that its `--json` prints.

    Bad input raises `InputError`. A failed run raises `RunError`, whose `report` is the report so far.
    Ctrl-C ends the run and still returns the report.
    """
    if (ticks is not None and ticks < 0) or (seconds is not None and not 0 <= seconds < 1e12):
        raise InputError("ticks and seconds must be 0 or more")
    loaded = load_scene(scene, set=set, brain=brain, seed=seed)
    view, stop = choose_view(view), stop or Stop()
    folder = _trace_folder(trace, force)
    _warn_of_idle_options(loaded, fast, watch, trace is not None)
    if "net" in loaded.sections:
        from .net.local.match import run_local

        return run_local(
            loaded,
            view=view,
            fast=fast,
            ticks=ticks,
            seconds=seconds,
            record=record,
            force=force,
            stop=stop,
            watch=watch,
            trace=folder,
        )
    engine = build_engine(loaded, virtual=fast, watch=watch, trace=folder)
    game_loop = GameLoop(engine, fast=fast, ticks=ticks, seconds=seconds, stop=stop)
    failure: Exception | None = None
    try:
        with contextlib.ExitStack() as stack:
            engine.start()
            stack.callback(engine.close, stop=stop)
            if record is not None:
                from .recording.recorder import Recorder

                recorder = Recorder(record, loaded, engine.world, overwrite=force, real_time=not fast)
                engine.listeners.append(stack.enter_context(recorder).record)
            failure = _play(game_loop, view)
    except KeyboardInterrupt:
        stop.requested = True
        engine.close(0)
    finally:
        stop.heard = True
    return _report(engine, game_loop, failure)


def _play(game_loop: GameLoop, view: str) -> Exception | None:
    try:
        show(game_loop, view)
    except KeyboardInterrupt:
        game_loop.stop.requested = True
    except InputError:
        raise
    except Exception as error:
        return error
    return None


def _report(engine: Engine, game_loop: GameLoop, failure: Exception | None) -> dict[str, Any]:
    own = engine.report()
    cause = own.pop("error", None) or engine.failure()
    if failure:
        where = "" if isinstance(failure, LoopError) else f"the run failed on tick {engine.world.tick}: "
        cause = where + explain(failure)
    ended = (
        "failed"
        if cause
        else "over"
        if engine.over
        else "interrupted"
        if game_loop.stop.requested
        else "stopped"
    )
    report = {
        "scene": engine.title,
        **own,
        **game_loop.report(),
        "ended": ended,
    }
    if cause:
        error = RunError(cause)
        error.report = report | {"error": cause}
        raise error from failure
    return report


def _trace_folder(trace: File | None, force: bool) -> Path | None:
    if trace is None:
        return None
    folder = Path(trace).resolve()
    if folder.exists() and not (folder.is_dir() and (force or not any(folder.iterdir()))):
        raise InputError(
            f"{trace} is not an empty folder; trace into a new one, or write over it with --force"
        )
    return folder


def _warn_of_idle_options(scene: Scene, fast: bool, watch: bool, trace: bool) -> None:
    warn = logging.getLogger("loopengine").warning
    specs = [spec for own in scene.brains.values() for spec in (own, own.fallback) if spec]
    if trace and all(spec.brain.trace is Brain.trace for spec in specs):
        warn("--trace writes nothing: no brain of this scene has a trace method")
    if not watch:
        return
    if not any(code_of(spec.brain) or spec.brain.files is not Brain.files for spec in specs):
        warn("--watch has nothing to watch: no brain of this scene comes from a file or reads one")
    for name, spec in scene.brains.items():
        if code_of(spec.brain) and executor_for(spec, fast) != "process":
            warn(f"--watch reloads the Python code of {name} only with --set brains.{name}.executor=process")
