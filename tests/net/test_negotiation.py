"""Nothing that a server sends makes a client load code or read a file."""

import copy

import msgspec
import pytest

from loopengine import InputError, load_scene
from loopengine.net.negotiation import scene_for
from loopengine.net.protocol.wire import encode


@pytest.fixture
def welcome(pong, hall):
    return hall(pong({"game.points": 3, "net.link.delay_ms": 10}, seed=9)).knock().welcome


@pytest.fixture
def trap(tmp_path):
    (tmp_path / "trap.py").write_text("import pathlib\npathlib.Path(__file__).with_name('sprung').touch()\n")
    (tmp_path / "trap.yaml").write_text("type: trap.py:Trap\n")
    (tmp_path / "secret.lp").write_text("a.\n")
    yield tmp_path
    assert not (tmp_path / "sprung").exists()


def test_a_client_gets_the_servers_rules_and_its_own_slot_alone(welcome):
    scene = scene_for(welcome, None, None)
    assert (scene.settings.points, scene.seed, scene.sections["net"].link.delay_ms) == (3, 9, 10)
    assert [(name, spec.label, spec.fallback) for name, spec in scene.brains.items()] == [
        ("left", "bot", None)
    ]


def test_a_client_chooses_its_brain_and_link_but_not_the_rules(welcome):
    scene = scene_for(welcome, None, "follow", ["net.link.loss=0.5"])
    assert (scene.brains["left"].label, scene.sections["net"].link.loss) == ("follow", 0.5)
    with pytest.raises(InputError, match="are the server's"):
        scene_for(welcome, None, None, ["game.points=1"])


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("game", {"type": "DIR/trap.py:Trap"}),
        ("game", {"type": "this:s"}),
        ("brains", {"left": {"type": "DIR/trap.py:Trap"}}),
        ("brains", {"left": {"preset": "DIR/trap.yaml"}}),
        ("brains", {"left": {"type": "idle", "preset": {"type": "idle", "fallback": "DIR/trap.py:Trap"}}}),
        ("brains", {"left": {"type": "asp", "program": "DIR/secret.lp"}}),
        ("brains", {"left": "DIR/trap.yaml"}),
        ("brains", 7),
        ("tick_rate", 1e9),
    ],
)
def test_a_scene_that_names_code_or_files_is_refused(welcome, trap, key, value):
    offered = copy.deepcopy(welcome.scene)
    offered[key] = msgspec.json.decode(msgspec.json.encode(value).replace(b"DIR", trap.as_posix().encode()))
    with pytest.raises(InputError):
        scene_for(msgspec.structs.replace(welcome, scene=offered), None, None)


def test_a_preset_is_looked_up_by_name_only(welcome, trap):
    assert (
        scene_for(msgspec.structs.replace(welcome, preset="follow"), None, None).brains["left"].label
        == "follow"
    )
    for preset in (f"{trap}/trap.yaml", f"{trap}/trap.py:Trap"):
        with pytest.raises(InputError, match="not an installed preset"):
            scene_for(msgspec.structs.replace(welcome, preset=preset), None, None)


def test_with_its_own_scene_a_client_ignores_the_servers_code(welcome, trap):
    welcome.scene["game"]["type"] = welcome.scene["brains"]["left"]["type"] = f"{trap}/trap.py:Trap"
    assert scene_for(welcome, "pong", None).settings.points == 3


def test_a_users_game_needs_the_clients_own_copy(orchard, hall):
    welcome = hall(load_scene(orchard, set={"game.apples": 8})).knock().welcome
    assert str(orchard.parent).encode() not in encode(welcome)
    assert scene_for(welcome, orchard, None).settings.apples == 8
    with pytest.raises(InputError, match="with --scene"):
        scene_for(welcome, None, None)
    with pytest.raises(InputError, match="plays Pong, but the server plays 'Orchard'"):
        scene_for(welcome, "pong", None)


def test_a_preset_that_is_sent_by_name_keeps_the_slots_timing(pong, hall):
    timing = {"brains.left.anticipate": True, "brains.left.latency_ticks": {"choice": [3, 5]}}
    welcome = hall(pong(timing, {"left": "ppo"})).knock().welcome
    spec = scene_for(welcome, None, None).brains["left"]
    assert (spec.label, spec.slot.anticipate, spec.slot.latency_ticks.choice) == ("ppo", True, (3, 5))


def test_a_servers_file_of_latencies_is_neither_shown_nor_read(pong, hall, tmp_path):
    (tmp_path / "waits.csv").write_text("3\n4\n")
    welcome = hall(pong({"brains.left.latency_ticks": {"file": str(tmp_path / "waits.csv")}})).knock().welcome
    assert tmp_path.name.encode() not in encode(welcome)
    with pytest.raises(InputError, match="names a file"):
        scene_for(welcome, None, None)
    assert scene_for(welcome, None, "follow").brains["left"].slot.latency_ticks == 0


@pytest.mark.parametrize(
    "keys",
    [
        {"type": "idle", "latency_ticks": {"file": "DIR/secret.lp"}},
        {"type": "command", "command": ["python", "DIR/trap.py"]},
    ],
)
def test_a_slot_cannot_bring_a_command_or_a_file_of_latencies(welcome, trap, keys):
    text = msgspec.json.encode(keys).replace(b"DIR", trap.as_posix().encode())
    welcome.scene["brains"]["left"] = msgspec.json.decode(text)
    with pytest.raises(InputError):
        scene_for(welcome, None, None)
    assert not scene_for(welcome, "pong", None).files()


def test_timing_keys_cannot_replace_a_presets_own_file(welcome, trap):
    welcome.scene["timing"] = {"model": str(trap / "secret.lp")}
    with pytest.raises(InputError, match="damaged"):
        scene_for(msgspec.structs.replace(welcome, preset="ppo"), None, None)
