"""A game with a clock, a random goal, a list that may be empty and an optional command, none of them Pong's."""

import json

import numpy as np
import pytest

import loopengine
from loopengine import InputError, load_scene
from loopengine.brains.twin.logs.folder import LogWriter, Segment, read_logs, read_manifest
from loopengine.brains.twin.logs.importing import ImportOptions, import_files
from loopengine.brains.twin.logs.recording import play_shard
from loopengine.brains.twin.logs.section import layout_of
from loopengine.brains.twin.scoring.outages import draw_outages
from loopengine.brains.twin.scoring.report import _plots, summarise, tables
from loopengine.brains.twin.scoring.run import run_scoring

WALK = """
import enum
from dataclasses import dataclass, field
from pydantic import BaseModel
from loopengine import Brain, Decision, Game, Rng

class Way(enum.Enum):
    BACK = -1
    FORTH = 1

@dataclass
class Coin:
    x: int
    way: Way

@dataclass
class State:
    rng: Rng
    goal: int
    x: int = 0
    way: Way | None = None
    clock: int = 0
    coins: list[Coin] = field(default_factory=list)

class Walk(Game):
    tick_rate = 20
    class Settings(BaseModel):
        pace: int = 3
        rounds: int = 5
    def reset(self, seed):
        rng = Rng(seed)
        self.state = State(rng, rng.randint(-9, 9))
    def step(self, dt):
        s = self.state
        s.clock += 1
        if s.clock % self.settings.pace == 0 and s.way:
            s.x += s.way.value
        if s.clock % 50 == 0:
            s.goal = s.rng.randint(-9, 9)

class Seeker(Brain):
    cheap = True
    def think(self, percept):
        gap = percept["goal"] - percept["x"]
        return Decision(set={"way": Way(gap // abs(gap)) if gap else None})

class Watcher(Seeker):
    def observe(self, percept):
        self.seen = percept
    def think(self, percept):
        return super().think(self.seen)

class Rewinder(Watcher):
    seen = None
    def snapshot(self):
        return self.seen
    def restore(self, snapshot):
        self.seen = snapshot
"""
BRAINS = ("Seeker", "Watcher", "Rewinder")


def write_logs(scene, folder, **changes):
    scene = load_scene(scene, set=changes)
    LogWriter(folder, scene.data()["game"], layout_of(scene)).write(0, play_shard(scene, 0, 1500, 300)[1])
    return folder


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walk")
    (folder / "walk.py").write_text(WALK)
    for name in BRAINS:
        (folder / f"{name}.yaml").write_text(
            f'{{type: "walk.py:{name}", sensors: [x, goal], actuators: [way]}}'
        )
    (folder / "walk.yaml").write_text(
        'game: {type: "walk.py:Walk"}\nbrains: {walker: Seeker.yaml}\n'
        "predictor: {physics: [x], any_settings: [pace]}\n"
    )
    write_logs(folder / "walk.yaml", folder / "logs")
    return folder / "walk.yaml"


@pytest.fixture(scope="module")
def models(walk):
    pytest.importorskip("torch").set_num_threads(1)
    from loopengine.brains.twin.training import pipeline

    pipeline.train(
        [walk.with_name("logs")], walk.with_name("models"), pipeline.TrainingOptions(epochs=1, device="cpu")
    )
    return walk.with_name("models")


@pytest.fixture
def score(walk, models):
    def run(logs, brains=BRAINS, scene=walk):
        theirs = {name: str(walk.with_name(f"{name}.yaml")) for name in brains}
        return run_scoring(logs, models, theirs, scene=str(scene), count=40)

    return run


def variant(walk, tmp_path, old, new):
    scene = walk.with_name(f"{tmp_path.name}.yaml")
    scene.write_text(walk.read_text().replace(old, new))
    return scene


def as_csv(logs, scene, out, append=False):
    files = [logs / "game_state-0000.csv", logs / "commands-0000.csv"]
    import_files(files, out, ImportOptions(str(scene), append=append))
    return out


def assert_perfect(scoring):
    for errors in summarise(scoring)["paddle_mae"].values():
        assert [errors[name] for name in BRAINS] == [0, 0, 0] and errors["idle"] > 0


def test_the_player_that_made_the_logs_is_a_perfect_stand_in(walk, score):
    scoring = score(walk.with_name("logs"))
    assert_perfect(scoring)
    assert len(scoring.outages) >= 39


def test_state_that_only_the_player_senses_is_rebuilt_too(walk, score, tmp_path):
    scene = variant(walk, tmp_path, 'Walk"', 'Walk", pace: 1')
    logs = write_logs(scene, tmp_path / "logs")
    assert_perfect(score(logs, scene=scene))
    sheets = as_csv(logs, scene, tmp_path / "sheets")
    with pytest.raises(InputError, match='--predictor Seeker senses "goal"'):
        score(sheets, ["Seeker"], scene)
    assert len(score(sheets, [], scene).outages) >= 39


def test_imported_recordings_keep_their_seeds_and_csv_beside_them_is_left_out(walk, score, tmp_path):
    for seed in (7, 8):
        file = tmp_path / f"{seed}.rec"
        loopengine.run(walk, seed=seed, fast=True, view="none", ticks=500, record=file)
        import_files([file], tmp_path / "logs", ImportOptions(str(walk), append=True))
    assert sorted(read_manifest(tmp_path / "logs").seeds.values()) == [7, 8]
    scoring = score(as_csv(walk.with_name("logs"), walk, tmp_path / "logs", append=True))
    assert_perfect(scoring)
    assert {outage.seed for outage in scoring.outages} == {7, 8}
    assert "outages are left out" in scoring.notes[0]


def test_logs_that_the_game_cannot_follow_are_refused(walk, score, tmp_path):
    with pytest.raises(InputError, match='do not give the logged path, most often of "x"'):
        score(write_logs(walk, tmp_path / "logs", **{"game.pace": 1}), [])


def test_pong_is_set_from_its_logged_paths(logs):
    assert {outage.seed for outage in run_scoring(logs, None, {"bot": "bot"}, count=30).outages} == {None}


def test_rounding_puts_no_outage_past_the_end_of_a_match(layout):
    rows, genuine = np.zeros((5000, len(layout.columns)), np.float32), np.ones((5000, 2), bool)
    outages = draw_outages(layout, [Segment(n, 0, ("a", "b"), rows, genuine) for n in range(10)], 1500, 0)
    assert len(outages) > 1450


def test_an_optional_choice_is_logged_with_none_last(walk):
    logs = walk.with_name("logs")
    rows = np.concatenate([segment.rows for segment in read_logs(logs, read_manifest(logs).layout)])
    assert set(rows[:, 1]) == {0, 1, 2}
    assert json.loads((logs / "logs.json").read_text()).keys() == {"version", "game", "layout"}


@pytest.mark.parametrize("path", ["coins.0.x", "coins.0.way"])
def test_a_path_into_an_empty_list_is_named(walk, tmp_path, path):
    with pytest.raises(InputError, match=f'"{path}" has no value on some ticks, as when a list is too short'):
        write_logs(walk, tmp_path / "logs", **{"predictor.physics": ["x", path]})


def test_a_setting_can_be_waived_without_retraining(walk, models, score, tmp_path):
    def play(**more):
        brain = {"preset": str(models / "lstm.yaml"), "actuators": ["way"], **more}
        changes = {"game.rounds": 9}
        return loopengine.run(walk, set=changes, brain={"walker": brain}, fast=True, view="none", ticks=20)

    with pytest.raises(InputError, match=r"rounds = 5, not 9.*`any_settings: \[rounds\]`"):
        play()
    with pytest.raises(InputError, match='did you mean "rounds"'):
        play(any_settings=["round"])
    assert play(any_settings=["rounds"])["ticks"] == 20
    logs = write_logs(walk, tmp_path / "logs", **{"game.rounds": 9})
    with pytest.raises(InputError, match=r"--scene with `any_settings: \[rounds\]`"):
        score(logs)
    assert_perfect(score(logs, scene=variant(walk, tmp_path, "[pace]", "[pace, rounds]")))


def test_the_report_names_only_what_is_there_and_keeps_its_colours(walk, score):
    report = summarise(scoring := score(walk.with_name("logs"), []))
    words = " ".join(f"{table.title} {table.rows}" for table in tables(report)).lower()
    assert not any(word in words for word in ("ball", "paddle", "reference"))
    lines = [line for plot in _plots(scoring, report) for axes in plot.figure.axes for line in axes.lines]
    pairs = {(line.get_label(), line.get_color()) for line in lines}
    assert len(pairs) == len(dict(pairs)) == len(set(dict(pairs).values()))
