"""Whether a game replays, rewinds and draws without changing a run."""

from ..core.errors import InputError
from ..core.state import hidden_state
from ..loop.world import Decisions, World
from ..recording.round_trip import DecisionChecker
from ..scene.building import build_world
from ..scene.model import Scene
from ..view.capture import Camera
from .probing import in_worker
from .runs import CheckError, Run, expect

_REWIND_TICKS = 2
_LOAD_EVERY = 7
_PAINT_EVERY = 20 * _LOAD_EVERY
_WORKER_SECONDS = 600
_OUTSIDE = (
    "something that changes the game is in `caches` or outside the game, or depends on the order of a set"
)


def check_replays(scene: Scene, run: Run) -> list[str]:
    name, count = scene.game.__name__, len(run.decisions)
    world = build_world(scene)
    if why := next(filter(None, map(DecisionChecker(world).fault, run.decisions)), None):
        raise CheckError(f"{name}: a recording would not replay: {why}")
    _follow(world, run, "the same seed gives another run", "use only `seed` for randomness, and no clock")
    world.reset(scene.seed)
    _follow(world, run, "a second game with the same seed differs", "`reset` must forget the game before")
    passed = [f"{name} plays {count} ticks the same again from the same seed, here and in another process"]
    if obstacle := _obstacle_to_rewinds(world):
        _check_drawing(build_world(scene), run)
        passed.append(f"{name} is unchanged by drawing; rewinds were not tried, because {obstacle}")
    else:
        _check_rewinds(build_world(scene), run)
        _check_drawing(build_world(scene), run)
        passed.append(f"{name} is unchanged by a rewind at every tick, and by drawing")
        if _check_loading(scene, run):
            passed.append(f"{name} plays on the same from its state as data, as seeking and networking need")
    _check_elsewhere(scene, run)
    return passed


def _obstacle_to_rewinds(world: World) -> str | None:
    """Why this game can be recorded and replayed, but not rewound."""
    if hidden := hidden_state(world.game.state):
        return f"no copy of its {hidden} is exact, so prediction and simulation only approximate it"
    try:
        world.snapshot()
    except InputError as error:
        return str(error)
    return None


def _follow(world: World, run: Run, fault: str, advice: str) -> None:
    expect(world, run, fault, advice)
    for decisions in run.decisions:
        world.advance(decisions)
        expect(world, run, fault, advice)


def _check_rewinds(world: World, run: Run) -> None:
    for tick, decisions in enumerate(run.decisions):
        snapshot = world.snapshot()
        # First a future that does not come true, then the true one twice: a snapshot is restored many times.
        futures: list[list[Decisions]] = [[{}], run.decisions[tick : tick + _REWIND_TICKS]]
        for future in futures:
            for guess in future:
                world.advance(guess)
            world.restore(snapshot)
            expect(
                world, run, "a rewind does not restore the game", "a snapshot must copy all of it, in `state`"
            )
        world.advance(decisions)
        expect(world, run, "playing on after a rewind differs", _OUTSIDE)


def _check_drawing(world: World, run: Run) -> None:
    camera = Camera(width=64)
    for tick, decisions in enumerate(run.decisions):
        if tick % _LOAD_EVERY == 0:
            picture = world.draw()
            if tick % _PAINT_EVERY == 0:
                camera.image(picture)
        world.advance(decisions)
        expect(world, run, "drawing changes the game", "`draw` may only read the state")


def _check_loading(scene: Scene, run: Run) -> bool:
    """Hand the state to a game that has not seen the ticks between. False if data cannot rebuild it."""
    source, target = build_world(scene), build_world(scene)
    for tick, decisions in enumerate(run.decisions):
        if tick % _LOAD_EVERY == 0:
            if source.game_data.opaque():
                return False
            try:
                target.load_data(source.to_data(), tick)
            except InputError:
                return False
            target.advance(decisions)
            expect(target, run, "another game that is given this state differs", _OUTSIDE)
        source.advance(decisions)
    return True


def _check_elsewhere(scene: Scene, run: Run) -> None:
    """Play the run in a worker, where text has other hashes and objects have other addresses."""
    game, settings, seed, rate = scene.game, scene.settings, scene.seed, scene.tick_rate
    shared = build_world(scene).shared_start

    def play() -> str | None:
        try:
            world = World(game.create(settings), seed, rate, shared)
            _follow(world, run, "another process plays differently", "sort a set before you loop over it")
        except CheckError as error:
            return str(error)
        return None

    if fault := in_worker(play, _WORKER_SECONDS):
        raise CheckError(fault)
