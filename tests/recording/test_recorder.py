import collections
import enum
import math
from dataclasses import dataclass
from typing import Annotated, Any

import pydantic
import pytest

import loopengine
from loopengine import Brain, Decision, Game, InputError, RunError, Settings
from loopengine.core import state as state_module
from loopengine.plugin import ValidatedDecision
from loopengine.recording import format as form
from loopengine.recording import recorder as recorder_module
from loopengine.recording.fingerprints import Fingerprinter
from loopengine.recording.recorder import Recorder
from loopengine.recording.replay import open_replay
from loopengine.testing import CheckError, check_game


class Gear(enum.Enum):
    LOW = 1


@dataclass
class State:
    held: Any = None
    aim: int = None
    notch: Annotated[int, pydantic.Field(ge=1)] = 0
    far: float = math.inf


class Box(Game):
    class Settings(Settings):
        held: Any = None

    def reset(self, seed):
        self.state = State(self.settings.held)

    def step(self, dt):
        pass


def giving(**values):
    class Giver(Brain):
        def think(self, percept):
            return Decision(set=values)

    return {"game": Box, "brains": {"giver": {"type": Giver, "actuators": [*values], "executor": "inline"}}}


def replayed(path, scene=None):
    replay = open_replay(path, scene)
    for _ in replay.play():
        pass
    return replay


def write(path, ticks, **options):
    scene = loopengine.load_scene("pong")
    world = loopengine.build_world(scene)
    with Recorder(path, scene, world, **options) as recorder:
        for tick, decisions in enumerate(ticks):
            world.advance(decisions)
            recorder.record(tick, decisions)


def test_it_tells_when_a_fallback_stood_in(tmp_path):
    write(
        tmp_path / "a.rec",
        [
            {},
            {"left": ValidatedDecision({}, stand_in=True)},
            {},
            {"left": ValidatedDecision({"left.move": 1})},
        ],
    )
    replay = open_replay(tmp_path / "a.rec")
    assert ["left" in replay.standing_in for _ in replay.play()] == [False, True, True, False]


def test_a_slow_run_is_written_by_the_wall_clock(tmp_path):
    seconds, on_disk = [0.0], []

    def slow_ticks():
        for _ in range(10):
            seconds[0] += 0.5
            yield {}
        on_disk.append(open_replay(tmp_path / "a.rec").ticks)

    write(tmp_path / "a.rec", slow_ticks(), now=lambda: seconds[0])
    assert on_disk == [9]


def test_an_existing_file_is_kept_unless_told(tmp_path):
    (path := tmp_path / "a.rec").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        write(path, [{}])
    assert path.read_text() == "mine"
    write(path, [{}], overwrite=True)
    assert open_replay(path).ticks == 1


def test_the_defaults_that_a_swap_writes_replay_though_no_brain_could_write_them(tmp_path):
    scene = loopengine.load_scene(giving(aim=3, notch=3, far=3))
    with (
        loopengine.build_engine(scene, virtual=True) as engine,
        loopengine.build_engine(loopengine.load_scene(giving(held=1)), virtual=True) as other,
        Recorder(tmp_path / "a.rec", scene, engine.world) as recorder,
    ):
        engine.listeners.append(recorder.record)
        engine.tick()
        engine.swap("giver", other.slots.pop("giver"))
        engine.tick()
    assert replayed(tmp_path / "a.rec", scene).world.game.state == State(held=1)


def test_ctrl_c_inside_the_recorder_leaves_a_sound_file(record, monkeypatch):
    digest, calls = Fingerprinter.digest, iter(range(100, -1, -1))

    def interrupted(self, sized):
        fingerprint = digest(self, sized)
        if next(calls, None) == 0:
            raise KeyboardInterrupt
        return fingerprint

    monkeypatch.setattr(Fingerprinter, "digest", interrupted)
    path, report = record("pong", 500)
    replay = replayed(path)
    assert (report["ended"], replay.cut_short, replay.verified) == ("interrupted", True, 80)


def test_a_file_stops_at_the_size_that_can_be_read(record, tmp_path, monkeypatch):
    monkeypatch.setattr(form, "MAX_FILE_BYTES", 3000)
    with pytest.raises(RunError, match="limit") as failure:
        record("pong", 2000)
    assert f"first {replayed(tmp_path / 'run.rec').verified} ticks" in str(failure.value)


def test_bulky_keyframes_are_thinned_out_and_seeking_uses_those_left(record, cart, monkeypatch):
    monkeypatch.setattr(recorder_module, "_KEYFRAME_BYTES_A_TICK", 0)
    monkeypatch.setattr(recorder_module, "_KEYFRAME_BYTES", 30_000)
    scene = cart("state.cargo = random.Random(0).randbytes(30_000) if state.ticks == 1 else state.cargo")
    path, report = record(scene, 1400)
    replay = open_replay(path, scene)
    replay.seek(1400)
    assert path.stat().st_size < 60_000
    assert (replay.world.checksum(), replay.verified) == (report["checksum"], 0)


@pytest.mark.parametrize("value", [Gear.LOW, (1, [State()]), {2**70: b"a"}, frozenset("ab")])
def test_plain_data_and_the_games_classes_replay_from_decisions(record, caplog, value):
    path, _ = record(scene := giving(held=value), 3)
    assert replayed(path, scene).world.game.state.held == value
    assert not caplog.text


@pytest.mark.parametrize("value", [[enum.Enum("Mood", "GLAD").GLAD], abs], ids=["class", "function"])
def test_a_decision_that_only_its_brain_can_rebuild_is_told_once(record, caplog, value):
    record(giving(held=value), 3)
    assert caplog.text.count('will not replay: what slot "giver" gives for "held"') == 1
    with pytest.raises(CheckError, match="would not replay"):
        check_game(giving(held=value), ticks=3)


def test_a_setting_that_changes_when_stored_is_told(record, caplog):
    record({"game": {"type": Box, "held": Gear.LOW}}, 0)
    assert 'will not replay: the setting "held"' in caplog.text


def test_two_writers_of_one_file_are_refused_before_either_loses_a_tick(tmp_path):
    def first_run():
        yield {}
        with pytest.raises(InputError, match="another command is writing"):
            write(tmp_path / "a.rec", [{}] * 9, overwrite=True)
        yield {}

    write(tmp_path / "a.rec", first_run())
    assert replayed(tmp_path / "a.rec").verified == 2


def test_a_run_that_cannot_start_leaves_the_earlier_file(tmp_path):
    (path := tmp_path / "a.rec").write_text("mine")
    scene = loopengine.load_scene("pong")
    with pytest.raises(RunError), Recorder(path, scene, loopengine.build_world(scene), overwrite=True):
        raise RunError("a brain did not start")
    assert path.read_text() == "mine"


@pytest.mark.parametrize(
    ("wheels", "most_walks", "jumps", "compared"),
    [(1000, 2, True, 480), (2200, 1, False, 480), (5000, 0, False, 48)],
)
def test_a_state_that_grows_large_is_walked_less_often_in_real_time(
    cart, tmp_path, monkeypatch, wheels, most_walks, jumps, compared
):
    source = cart(f"state.wheels += [Wheel() for _ in range({wheels} * (state.ticks == 60))]")
    scene, walks, write_state = loopengine.load_scene(source), collections.Counter(), state_module._write
    with (
        loopengine.build_engine(scene, virtual=True) as engine,
        Recorder(tmp_path / "a.rec", scene, engine.world, now=lambda: 0) as recorder,
        monkeypatch.context() as patch,
    ):

        def counted(writer, value, declared):
            # A checksum takes the state together with the running plans.
            root = value[0] if type(value) is tuple else value
            walks[engine.world.tick] += root is engine.world.game.state
            return write_state(writer, value, declared)

        patch.setattr(state_module, "_write", counted)
        engine.listeners.append(recorder.record)
        for _ in range(500):
            engine.tick()
    assert max(walks[tick] for tick in range(70, 500)) == most_walks
    replay = open_replay(tmp_path / "a.rec", source)
    replay.seek(490)
    assert (replay.verified == 0, replay.compared >= compared, replay.compared < 490) == (jumps, True, True)
    replay.seek(500)
    assert (replay.compared, replay.world.checksum()) == (500, engine.world.checksum())


def test_a_write_to_many_elements_and_shared_fields_replay_with_no_warning(record, caplog):
    class Wide(Brain):
        def think(self, percept):
            return Decision(set={"held.*.aim": [percept.tick] * 40, "shared.goal": percept.tick})

    class Crowd(Box):
        def reset(self, seed):
            self.state = State([State(aim=0) for _ in range(40)])

    brain = {"type": Wide, "actuators": ["held.*.aim", "shared.goal"], "executor": "inline"}
    path, _ = record(scene := {"game": Crowd, "shared": {"goal": 0}, "brains": {"b": brain}}, 450)
    (replay := open_replay(path, scene)).seek(450)
    world = replay.world
    assert (world.game.state.held[39].aim, world.shared.goal, replay.verified) == (449, 449, 0)
    assert not caplog.text
