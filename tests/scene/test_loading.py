import contextlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import loopengine
from loopengine import Brain, Game, InputError, build_engine, load_scene

DUEL = """\
game: {type: pong, points: 3}
seed: 4
brains:
  left:
    type: random
    sensors:
      - ball.position.y
      - "{opponent}.position.y"
    actuators: ["{slot}.move"]
    vars: {opponent: right}
    deadline: {ms: 1e2, kind: soft}
    latency_ticks: 2
    fallback: idle
"""
FILES = """\
from pathlib import Path
from pydantic import BaseModel
from loopengine import Brain

class Reader(Brain):
    class Settings(BaseModel):
        file: Path
        number: int = 1
    def think(self, percept):
        return None
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text, name="duel.yaml"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    return write


def test_variables_expand_and_a_fallback_takes_its_slots_paths(write):
    left = load_scene(write(DUEL)).brains["left"]
    assert [sensor.name for sensor in left.slot.sensors] == ["ball.position.y", "right.position.y"]
    assert [actuator.path for actuator in left.fallback.slot.actuators] == ["left.move"]
    assert left.slot.deadline.ms == 100


@pytest.mark.parametrize(
    "saved",
    [DUEL.encode("utf-8-sig"), DUEL.encode("utf-16"), DUEL.replace("\n", "\r\n"), f"# Düel\n---\n{DUEL}\n\n"],
)
def test_a_scene_loads_however_it_was_saved(write, saved):
    assert load_scene(write(saved, "mön duel.yaml")).data() == load_scene(write(DUEL)).data()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "position.y\n",
            "positon.y\n",
            'duel.yaml:7: brains.left.sensors: no "ball.positon.y" in Pong\'s state;',
        ),
        ("position.y\n", "positon.y\n", 'did you mean "ball.position.y"?'),
        ("points", "pionts", 'duel.yaml:1: game.pionts: unknown key "pionts"; did you mean "points"?'),
        ("seed", "sede", 'duel.yaml:2: sede: unknown key "sede"; did you mean "seed"?'),
        (
            "sensors",
            "sensers",
            'duel.yaml:6: brains.left.sensers: unknown key "sensers"; did you mean "sensors"',
        ),
        ("kind", "knid", 'duel.yaml:11: brains.left.deadline.knid: unknown key "knid"; did you mean "kind"?'),
        ("pong", "pnog", 'duel.yaml:1: game.type: no game "pnog" is installed; did you mean "pong"?'),
        ("idle", "idel", 'duel.yaml:13: no preset or brain "idel"; did you mean "idle"?'),
        ("random", "nothing.py:Brain", "duel.yaml:5: brains.left.type: there is no file"),
        ("random", "pathlib:Path", "must be a subclass of loopengine.Brain"),
        ("{opponent}.", "{oponent}.", 'duel.yaml:8: brains.left.sensors: no variable "oponent"'),
        ("{slot}.move", "ball.arrival", 'duel.yaml:9: brains.left.actuators: "ball.arrival" is read-only'),
        ("ticks: 2", "ticks: true", "duel.yaml:12: brains.left.latency_ticks: a number is needed"),
        ("ticks: 2", "ticks: -1", "duel.yaml:12: brains.left.latency_ticks: should be greater"),
        ("1e2", ".nan", "duel.yaml:11: brains.left.deadline.ms"),
        ("latency_ticks: 2", "trigger: {every: 2, when: ball}", "give exactly one of"),
        ("seed: 4", "seed: 4\nseed: 5", 'duel.yaml:3: not valid YAML: found duplicate key "seed"'),
        ("  left", "\tleft", "duel.yaml:4: not valid YAML: a tab"),
        ('["{slot}.move"]', "[{slot}.move]", "needs quotes"),
        ("seed: 4", "seed: !!python/name:os.system", "not valid YAML"),
        ("seed: 4", "version: 2", "duel.yaml:2: version: this loopengine reads scenes of version 1, not 2"),
        (DUEL, "", "duel.yaml is empty"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(write, old, new, message):
    with pytest.raises(InputError) as caught:
        build_engine(load_scene(write(DUEL.replace(old, new, 1))))
    assert message in str(caught.value)


BOMB = "a0: &a0 [1, 2]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(24))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOMB, "aliases are expanded"),
        ("game: &a [*a]", "alias holds itself"),
        ("game: " + "[" * 50_000, "nested"),
        ("#" * 300_000, "256 kB"),
        ("game: pong\ntick_rate: 1e9", "tick_rate"),
        ("game: pong\nseed: " + "9" * 5000, "duel.yaml"),
    ],
    ids=["aliases", "cycle", "nesting", "size", "rate", "number"],
)
def test_an_absurd_scene_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        load_scene(write(text))


def test_cyclic_presets_are_refused(write):
    write("preset: b", "brains/a.yaml")
    write("type: idle\nfallback: a", "brains/b.yaml")
    with pytest.raises(InputError, match="a > b > a"):
        load_scene(write("game: pong\nbrains: {left: a}"))


def test_a_swap_keeps_what_belongs_to_the_slot(write):
    left = load_scene(write(DUEL), brain=["left=bot"]).brains["left"]
    assert (left.label, left.slot.latency_ticks, left.fallback.label) == ("bot", 2, "idle")
    assert (left.slot.vars, left.slot.deadline) == ({"opponent": "right"}, None)


def test_set_comes_after_presets_and_may_name_new_ones():
    changes = [
        "brains.left.fallback=decay",
        "brains.left.fallback.half_life_ms=7",
        "brains.left.trigger.when=wait",
    ]
    scene = load_scene("pong", set=[*changes, "game.points=2", "brains.right=null"], seed=9)
    assert (list(scene.brains), scene.settings.points, scene.seed) == (["left"], 2, 9)
    assert scene.brains["left"].fallback.settings.half_life_ms == 7
    assert scene.brains["left"].slot.trigger.when == "wait"


def test_file_paths_are_relative_to_whatever_holds_them(write, tmp_path):
    write(FILES, "far/reader.py")
    write("type: reader.py:Reader\nfile: data.txt", "far/reader.yaml")
    scene = write("game: pong\nbrains: {left: {preset: ../far/reader.yaml, number: 2}}", "near/s.yaml")
    loaded = load_scene(scene)
    assert loaded.files() == [tmp_path / "far/reader.py", tmp_path / "far/data.txt"]
    assert load_scene(loaded.data()).brains["left"].settings == loaded.brains["left"].settings
    assert load_scene(scene, set=["brains.left.file=x"]).brains["left"].settings.file == tmp_path / "x"


def test_an_edited_file_is_loaded_afresh(write):
    scene = {"game": "pong", "brains": {"left": {"type": "edited.py:Reader", "file": "x"}}}
    for number in (1, 2):
        write(FILES.replace("= 1", f"= {number}"), "edited.py")
        assert load_scene(scene).brains["left"].settings.number == number


@pytest.mark.parametrize("scene", [{"game": "trap.py:X"}, {"game": "pong", "brains": {"a": "trap:X"}}])
def test_an_untrusted_scene_runs_no_code(write, scene):
    write("open('sprung', 'w')", "trap.py")
    with pytest.raises(InputError, match="--scene"):
        load_scene(scene, trusted=False)
    assert not Path("sprung").exists()


KEYS = (
    "type preset fallback sensors actuators trigger valid_while vars each path name when window label limits"
)
WORDS = st.sampled_from([*KEYS.split(), "idle", "bot", "ball.position.x", "{slot}.move", "{key}", "0"])
VALUES = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers(-1, 3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS | st.integers(0, 1), inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(WORDS, max_size=3), VALUES, st.sampled_from(["brains.left", "brains", "game", "env"]))
def test_any_override_gives_a_scene_or_a_message(keys, value, start):
    with contextlib.suppress(InputError):
        scene = load_scene("pong", set={".".join([start, *keys]): value})
        assert load_scene(scene.data()).data() == scene.data()
        build_engine(scene).close()


def test_a_stored_scene_of_version_1_still_opens():
    scene = load_scene(Path(__file__).with_name("version-1.yaml"))
    left = scene.brains["left"]
    assert (scene.seed, scene.tick_rate, scene.settings.points, set(scene.sections)) == (
        7,
        50,
        3,
        {"net", "env"},
    )
    assert (left.slot.sensors[1].window, left.slot.deadline.kind, left.fallback.label) == (5, "soft", "decay")
    build_engine(scene).close()


def test_names_are_found_in_any_letter_case(write):
    text = "game: {type: Pong}\nbrains: {left: {preset: Bot-Perfect, fallback: IDLE}, right: {type: Random}}"
    assert load_scene(write(text)).data() == load_scene(write(text.lower())).data()
    assert load_scene("PONG", brain=["left=PPO"]).data() == load_scene("pong", brain=["left=ppo"]).data()


def test_shared_fields_are_loaded_overridden_and_checked(write):
    scene = load_scene(write("game: pong\nshared: {goal: 0.0, mode: hunt}"), set=["shared.goal=2.5"])
    assert scene.shared == load_scene(scene.data()).shared == {"goal": 2.5, "mode": "hunt"}
    with pytest.raises(InputError, match=r'duel.yaml:2: shared: "a b" cannot name'):
        load_scene(write("game: pong\nshared: {a b: 1}"))


def test_an_untrusted_scene_runs_no_program_and_imports_no_module():
    class External(Brain):
        external = True

    class Importing(Game):
        code_settings = classmethod(lambda cls, given: ["module"])

    for scene in {"game": "pong", "brains": {"a": External}}, {"game": {"type": Importing, "module": "x"}}:
        with pytest.raises(InputError, match="--scene"):
            load_scene(scene, trusted=False)


def test_timing_stays_with_a_slot_unless_the_new_brain_sets_it(write):
    slot = "{preset: bot, anticipate: true, in_flight: 3, latency_ticks: {choice: [1, 2]}}"
    scene = write(f"game: pong\nbrains: {{left: {slot}}}")
    left = (
        load_scene(scene, brain=[f"left={write('{type: random, in_flight: 2}', 'b.yaml')}"])
        .brains["left"]
        .slot
    )
    assert (left.anticipate, left.in_flight, left.latency_ticks.choice) == (True, 2, (1, 2))


def test_forms_of_latency_replace_each_other_whole(write):
    write("3", "waits.csv")
    write("{type: idle, latency_ticks: {file: waits.csv}}", "b.yaml")
    scene = write("game: pong\nbrains: {left: {preset: b.yaml, latency_ticks: {choice: [1, 2]}}}")
    changes = [(), ["brains.left.latency_ticks.choice.0=7"], ["brains.left.latency_ticks.file=waits.csv"]]
    found = [load_scene(scene, set=change).brains["left"].slot.latency_ticks for change in changes]
    assert [(one.choice, bool(one.file)) for one in found] == [((1, 2), False), ((7, 2), False), (None, True)]


def test_a_class_with_the_name_of_a_bundled_game_gets_the_presets_that_fit_any_game(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    class Pong(loopengine.Game):
        pass

    scene = loopengine.load_scene({"game": Pong, "brains": {"p": {"preset": "idle"}}})
    assert scene.brains["p"].slot.actuators == ()
