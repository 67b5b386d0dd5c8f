"""Checks for the authors of games and brains. Each returns what passed, in words, or raises `CheckError`."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .core.brain import Brain
from .core.errors import InputError, LoopError, RunError, explain, suggest
from .core.game import Game
from .core.state import canonical, checksum, from_data, to_data
from .core.state.writing import pack
from .loop.engine import Engine
from .loop.world import Decisions, World
from .probing import KEYS, SECONDS, TICKS, in_worker, invented_scene, probe
from .recording.fingerprints import difference, outline
from .scene.building import build_engine, build_world
from .scene.loading import Source, load_scene
from .scene.model import Scene
from .view.capture import Camera

_REWIND_TICKS = 2
_LOAD_EVERY = 7
_PAINT_EVERY = 20 * _LOAD_EVERY
_WORKER_SECONDS = 600
_OUTSIDE = "something that changes the game is kept outside `state`, or depends on the order of a set"


class CheckError(RunError, AssertionError):
    """A game or a brain breaks its contract."""


class _Run(NamedTuple):
    decisions: list[Decisions]
    moments: list[Any]
    """What `_moment` saw before the first tick, and after each."""


def check_game(
    game: type[Game] | Game | Source,
    brains: Mapping[str, Any] | None = None,
    *,
    ticks: int | None = None,
    seed: int | None = None,
) -> list[str]:
    """Check that a game replays and rewinds exactly. `game` is a class, an instance or a scene.

    `brains`, as in a scene, play it meanwhile, which reaches the rules that only input reaches.
    """
    scene = load_scene(_source(game), seed=seed, set={f"brains.{k}": v for k, v in (brains or {}).items()})
    with _as_faults():
        return _check_game(scene, _play_under(scene, [], "", ticks)[1])


def check_brain(
    brain: type[Brain] | Brain | str | Mapping[str, Any] | Scene,
    game: type[Game] | Game | Source | None = None,
    *,
    slot: str | None = None,
    ticks: int | None = None,
    seed: int | None = None,
    **keys: Any,
) -> list[str]:
    """Check that a brain works, and decides alike, under each executor.

    `brain` is a class, an instance, a preset or a mapping, and `keys` are more keys of its slot, such as
    `sensors` or its settings. It takes `slot`, or the first, of the scene `game`. Where no sensors or actuators
    are named, it gets those that it asks for. With no game it senses random numbers. A scene alone checks its own.
    """
    is_scene = isinstance(brain, Scene | str) or (isinstance(brain, Mapping) and "game" in brain)
    if game is None and is_scene:
        scene = load_scene(brain, seed=seed)  # type: ignore[arg-type]
        slots = [_slot(scene, slot)] if slot else list(scene.brains)
    else:
        scene, slots = _seated(brain, game, slot, seed, keys)
    with _as_faults():
        return _check_brains(scene, slots, *_play_under(scene, slots, "process", ticks))


def check_scene(scene: Source, *, ticks: int | None = None) -> list[str]:
    """Check a scene's game, as its brains play it, and those brains."""
    loaded = load_scene(scene)
    with _as_faults():
        slots = list(loaded.brains)
        engine, run = _play_under(loaded, slots, "process", ticks)
        # A fault of the game would also make its brains seem to differ, so the game comes first.
        return _check_game(loaded, run) + _check_brains(loaded, slots, engine, run)


def _check_game(scene: Scene, run: _Run) -> list[str]:
    name, count = scene.game.__name__, len(run.decisions)
    world = build_world(scene)
    _follow(world, run, "the same seed gives another run", "use only `seed` for randomness, and no clock")
    world.reset(scene.seed)
    _follow(world, run, "a second game with the same seed differs", "`reset` must forget the game before")
    _check_rewinds(build_world(scene), run)
    _check_drawing(build_world(scene), run)
    passed = [
        f"{name} plays {count} ticks the same again from the same seed, here and in another process",
        f"{name} is unchanged by a rewind at every tick, and by drawing",
    ]
    if _check_loading(scene, run):
        passed.append(f"{name} plays on the same from its state as data, as seeking and networking need")
    _check_elsewhere(scene, run)
    return passed


def _follow(world: World, run: _Run, fault: str, advice: str) -> None:
    _expect(world, run, fault, advice)
    for decisions in run.decisions:
        world.advance(decisions)
        _expect(world, run, fault, advice)


def _check_rewinds(world: World, run: _Run) -> None:
    for tick, decisions in enumerate(run.decisions):
        snapshot = world.snapshot()
        # First a future that does not come true, then the true one twice: a snapshot is restored many times.
        futures: list[list[Decisions]] = [[{}], run.decisions[tick : tick + _REWIND_TICKS]]
        for future in futures:
            for guess in future:
                world.advance(guess)
            world.restore(snapshot)
            _expect(
                world, run, "a rewind does not restore the game", "a snapshot must copy all of it, in `state`"
            )
        world.advance(decisions)
        _expect(world, run, "playing on after a rewind differs", _OUTSIDE)


def _check_drawing(world: World, run: _Run) -> None:
    camera = Camera(width=64)
    for tick, decisions in enumerate(run.decisions):
        if tick % _LOAD_EVERY == 0:
            picture = world.draw()
            if tick % _PAINT_EVERY == 0:
                camera.image(picture)
        world.advance(decisions)
        _expect(world, run, "drawing changes the game", "`draw` may only read the state")


def _check_loading(scene: Scene, run: _Run) -> bool:
    """Hand the state to a game that has not seen the ticks between. False if data cannot rebuild it."""
    source, target = build_world(scene), build_world(scene)
    for tick, decisions in enumerate(run.decisions):
        if tick % _LOAD_EVERY == 0:
            try:
                target.game.state = from_data(to_data(source.game.state), target.game.state)
            except InputError:
                return False
            target.restore(target.snapshot()._replace(tick=tick, plans=source.plans.running))
            target.advance(decisions)
            _expect(target, run, "another game that is given this state differs", _OUTSIDE)
        source.advance(decisions)
    return True


def _check_elsewhere(scene: Scene, run: _Run) -> None:
    """Play it in a worker, where text has other hashes and objects have other addresses."""
    game, settings, seed, rate = scene.game, scene.settings, scene.seed, scene.tick_rate

    def play() -> str | None:
        try:
            world = World(game.create(settings), seed, rate)
            _follow(world, run, "another process plays differently", "sort a set before you loop over it")
        except CheckError as error:
            return str(error)
        return None

    if fault := in_worker(play, _WORKER_SECONDS):
        raise CheckError(fault)


def _check_brains(scene: Scene, slots: list[str], engine: Engine, first: _Run) -> list[str]:
    """`first` ran in processes. Only those can be stopped, so a brain that hangs must meet them first."""
    _expect_no_errors(engine, slots, "process")
    count = len(first.decisions)
    for executor in ("inline", "thread") if slots else ():
        engine, run = _play_under(scene, slots, executor, count)
        _expect_no_errors(engine, slots, executor)
        if where := _first_difference(first, run):
            if again := _first_difference(first, _play_under(scene, slots, "process", count)[1]):
                raise CheckError(
                    f"the same seed gives other decisions {again}; seed all randomness in `reset`"
                )
            raise CheckError(
                f"the {executor} and process executors give other decisions {where};"
                " a brain may use only its percepts, its settings and its own attributes"
            )
    alike = f"works inline, in a thread and in a process, and decides alike in each over {count} ticks"
    return [f"{slot} ({scene.brains[slot].label}) {alike}" for slot in slots]


def _play_under(scene: Scene, slots: list[str], executor: str, ticks: int | None) -> tuple[Engine, _Run]:
    changed = load_scene(scene, set={f"brains.{slot}.executor": executor for slot in slots})
    with build_engine(changed, virtual=True) as engine:
        return engine, _play(engine, ticks)


def _expect_no_errors(engine: Engine, slots: list[str], executor: str) -> None:
    for slot in slots:
        report = engine.slots[slot].report()
        # Having no answer now and then is what a fallback is for.
        covered = "fallback" in report and not report["restarts"] and not engine.slots[slot].failure()
        if report["faults"] and report["errors"] and not covered:
            fault = report["faults"][0]
            raise CheckError(
                f"{slot} fails under the {executor} executor on tick {fault['tick']}: {fault['cause']}"
            )


def _first_difference(one: _Run, other: _Run) -> str | None:
    for tick, (these, those) in enumerate(zip(one.decisions, other.decisions, strict=False)):
        for slot in {**these, **those}:
            if checksum(these.get(slot)) != checksum(those.get(slot)):
                return f'in slot "{slot}" on tick {tick}'
    return None


def _play(engine: Engine, ticks: int | None) -> _Run:
    """Unless `ticks` is given it stops after a second, and the runs that follow play as far as it came."""
    run = _Run([], [_moment(engine.world)])
    until = time.perf_counter() + SECONDS
    while len(run.decisions) < (TICKS if ticks is None else ticks) and not engine.over:
        run.decisions.append(engine.gather())
        engine.advance(run.decisions[-1])
        run.moments.append(_moment(engine.world))
        if ticks is None and time.perf_counter() > until:
            break
    return run


def _moment(world: World) -> Any:
    form = outline(world)[0]
    shown = {"(result)": canonical(world.game.result(), named=True)[0], "(over)": world.over}
    return pack({**(form if type(form) is dict else {"state": form}), **shown})


def _expect(world: World, run: _Run, fault: str, advice: str) -> None:
    (then, packed_then), (now, packed_now) = run.moments[world.tick], _moment(world)
    if packed_then != packed_now:
        when = f"after tick {world.tick - 1}" if world.tick else "before the first tick"
        raise CheckError(
            f"{type(world.game).__name__}: {fault}: {when}, in {difference(then, now)}; {advice}"
        )


@contextlib.contextmanager
def _as_faults() -> Iterator[None]:
    try:
        yield
    except LoopError:
        raise
    except Exception as error:
        raise CheckError(f"the game fails: {explain(error)}") from error


def _source(game: type[Game] | Game | Source) -> Source:
    return {"game": _mapping(game)} if isinstance(game, type | Game) else game


def _mapping(plugin: Any) -> dict[str, Any]:
    if isinstance(plugin, Game | Brain):
        settings = plugin.settings.model_dump(exclude_unset=True) if hasattr(plugin, "settings") else {}
        return {"type": type(plugin), **settings}
    return (
        dict(plugin)
        if isinstance(plugin, Mapping)
        else {"preset" if isinstance(plugin, str) else "type": plugin}
    )


def _slot(scene: Scene, slot: str | None) -> str:
    if slot is not None and scene.brains and slot not in scene.brains:
        raise InputError(f'the scene has no slot "{slot}"{suggest(slot, scene.brains)}')
    return slot or next(iter(scene.brains), "brain")


def _seated(
    brain: Any,
    game: type[Game] | Game | Source | None,
    slot: str | None,
    seed: int | None,
    keys: dict[str, Any],
) -> tuple[Scene, list[str]]:
    """A scene with the brain in a slot, and that slot's name."""
    mapping = _mapping(brain) | keys
    if game is None:
        return load_scene(invented_scene(mapping), seed=seed), ["brain"]
    scene = load_scene(_source(game), seed=seed)
    name = _slot(scene, slot)
    if name in scene.brains:
        scene = load_scene(scene, brain={name: mapping})
    else:
        scene = load_scene(scene, set={f"brains.{name}": mapping})
    if "sensors" not in mapping or "actuators" not in mapping:
        # What the brain raises in the probe it raises again in the check, which reports it better.
        table, found = scene.document["brains"][name], probe(scene, name).names
        sensors, actuators = (list(table.get(key) or ()) for key in KEYS)
        paths = {"sensors": sensors + found["sensors"], "actuators": actuators or found["actuators"]}
        scene = load_scene(
            scene, set={f"brains.{name}.{key}": paths[key] for key in KEYS if key not in mapping}
        )
    return scene, [name]
