"""`serve --web` on game time, with scripted tabs and no socket."""

import contextlib
import json
import time
from concurrent.futures import Executor, Future

import pytest

from loopengine import InputError, load_scene
from loopengine.loop.spec import Mode
from loopengine.net.browser.lobby import Lobby
from loopengine.net.browser.proxy import keyboard_scene
from loopengine.net.browser.series import Hosting
from loopengine.net.browser.study import StudySchedule
from loopengine.net.client.client import Client
from loopengine.net.client.connection import DisconnectedError
from loopengine.net.client.prediction import Prediction
from loopengine.net.local.network import MemoryNetwork
from loopengine.net.negotiation import alone
from loopengine.net.protocol.wire import Join
from loopengine.net.server.server import Server
from loopengine.recording.replay import open_replay
from loopengine.view.web.tab import Tab

KEY = bytes(32)
PONG = {
    "game": {"type": "pong"},
    "tick_rate": 50,
    "brains": {side: {"preset": "idle", "fallback": "decay"} for side in ("left", "right")},
    "net": {"abandon_s": 2},
}
STUDY = "conditions:\n  clean:\n  laggy: {net.link.delay_ms: 60, brains.left.fallback: repeat}\n"


class AtOnce(Executor):
    def submit(self, work, *arguments):
        future = Future()
        future.set_result(work(*arguments))
        return future


class Served:
    """A lobby, and the site that it takes its tabs from."""

    link = ""

    def __init__(self, stack, folder, ticks=100, rooms=1, study=None):
        self.stack, self.scene, self.arrivals, self.clients = stack, load_scene(PONG), [], []
        if study:
            (folder / "study.yaml").write_text(study)
        schedule = StudySchedule(self.scene, rooms, study and folder / "study.yaml")
        self.network = MemoryNetwork(KEY)
        self.server = self.network.server = Server(
            self.scene,
            KEY,
            self.network.send,
            scenes=[schedule.scene_of(number, 1, 1) for number in range(rooms)],
            ticks=ticks,
            mode=Mode(virtual=True),
            recordings=[folder / f"room-{number}-match-1.rec" for number in range(rooms)],
            overwrite=True,
        )
        stack.enter_context(self.server)
        keyboards = {
            (name, slot): keyboard_scene(scene, slot)
            for name, scene in schedule.scenes.items()
            for slot in scene.brains
        }
        self.lobby = Lobby(Hosting(self.server, schedule, keyboards, AtOnce(), folder, lambda _: None), self)

    def new_tabs(self):
        tabs, self.arrivals = self.arrivals, []
        return tabs

    def flush(self):
        pass

    @property
    def room(self):
        return self.server.rooms[0]

    def tab(self, name=None, token=None):
        self.arrivals.append(tab := Tab(token or str(name)))
        tab.outgoing(time.perf_counter())
        say(tab, "echo")
        if name is not None:
            say(tab, "play", name)
        self.run(0.3)
        return tab

    def udp_client(self, slot):
        client = Client(alone(self.scene, slot), self.network.connect(Join(0, slot)), Mode(virtual=True))
        self.clients.append(self.stack.enter_context(client))
        return client

    def run(self, seconds):
        for _ in range(round(seconds * 50)):
            self.network.pass_time(self.network.now + 0.02)
            for client in self.clients:
                client.tick(self.network.now)
            self.lobby.tick(self.network.now)
            self.lobby.draw(until=float("inf"))

    def reports(self):
        self.lobby.close(self.network.now)
        assert self.lobby.failure() is None
        return self.lobby.report()["rooms"]


def say(tab, *message):
    assert tab.hear(json.dumps(message), time.perf_counter())


@pytest.fixture
def serve(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda **options: Served(stack, tmp_path, **options)


def paddle(tab, side):
    return next(shape.y for shape in tab.picture.shapes if shape.key == side)


def test_two_tabs_play_and_a_third_watches_without_a_seat(serve, tmp_path):
    served = serve()
    watcher, ada = served.tab(), served.tab("Ada")
    assert served.room.head is None and "1 more player" in ada.status["message"]
    bo = served.tab("Bo")
    say(ada, "key", "up", True)
    say(watcher, "key", "down", True)
    say(watcher, "play", "Cy")
    served.run(1)
    assert watcher.status["refusal"] == "Every seat is taken."
    assert all(paddle(tab, "left") > 1 and paddle(tab, "right") == 0 for tab in (ada, bo, watcher))
    served.run(2)
    (report,) = served.reports()
    assert [report["inputs"][side]["substituted"] for side in ("left", "right")] == [0, 0]
    replay = open_replay(tmp_path / "room-0-match-1.rec")
    replay.seek(100)
    assert replay.world.checksum() == report["checksum"]


def test_a_held_key_does_not_make_the_other_client_replay_on_every_tick(serve, monkeypatch):
    served, replays, reconcile = serve(ticks=None), [], Prediction.reconcile
    ada, _ = served.tab("Ada"), served.tab("Bo")
    served.run(1)
    monkeypatch.setattr(Prediction, "reconcile", lambda self: replays.append(self) or reconcile(self))
    say(ada, "key", "up", True)
    served.run(1)
    assert 1 <= len(replays) <= 3


def test_a_condition_can_draw_the_opponent_where_its_fallback_expects_it(serve):
    seen = []
    for opponent in "interpolate", "twin":
        served = serve(study=f"conditions: {{a: {{net.link.delay_ms: 100, net.opponent: {opponent}}}}}")
        ada, bo = served.tab("Ada"), served.tab("Bo")
        served.run(1.5)
        say(ada, "key", "up", True)
        served.run(0.4)
        seen.append(paddle(bo, "left"))
        served.reports()
    assert seen[0] < seen[1]


def test_a_rematch_needs_both_players_and_has_a_new_seed(serve):
    served = serve(ticks=20)
    ada, bo = served.tab("Ada"), served.tab("Bo")
    served.run(1.5)
    say(ada, "rematch")
    served.run(5)
    assert (ada.status["message"], bo.status["rematch"]) == ("Waiting for Bo…", "Rematch")
    say(bo, "rematch")
    served.run(2)
    assert [(one["match"], one["seed"], one["ticks"]) for one in served.reports()] == [(1, 0, 20), (2, 1, 20)]


@pytest.mark.parametrize("seconds", [1, 12])
@pytest.mark.parametrize("how", ["hidden", "reloaded", "reopened"])
def test_the_fallback_plays_for_an_absent_tab_until_it_is_back(serve, how, seconds):
    served = serve(ticks=None)
    ada, _ = served.tab("Ada"), served.tab("Bo")
    say(ada, "key", "up", True)
    served.run(1)
    if how == "hidden":
        say(ada, "visible", False)
    else:
        ada.open = False
    served.run(seconds)
    assert served.tab("Cy").status["refusal"] == "Every seat is taken."
    evidence = served.room.players["left"].evidence
    assert evidence.substituted > 45 * seconds
    if how == "hidden":
        say(ada, "visible", True)
    else:
        ada = served.tab(token="Ada") if how == "reloaded" else served.tab("ada", token="new")
    served.run(1.5)
    missed = evidence.substituted
    assert served.room.live.root.left.move == 0
    say(ada, "key", "down", True)
    served.run(1.5)
    assert (ada.status["badge"], evidence.substituted) == ("you play left", missed)
    assert paddle(ada, "left") < -1


def test_a_name_is_cleaned_and_cannot_be_used_twice(serve):
    served = serve()
    first = served.tab(" Ada\x1b\n L ")
    assert first.status["cards"][0][0] == "Ada L (you)"
    assert "that name" in served.tab("ada l").status["refusal"]
    assert served.tab("").status["cards"][1][0] == "Player 1 (you)"


def test_a_seat_is_free_again_when_its_player_leaves_before_the_match(serve):
    served = serve()
    say(served.tab("Ada"), "watch", 0)
    served.tab("Bo").open = False
    served.run(11)
    served.tab("Cy"), served.tab("Di")
    served.run(3)
    assert [one["name"] for one in served.reports()[0]["players"].values()] == ["Cy", "Di"]


def test_a_tab_plays_a_udp_client_which_cannot_take_its_seat(serve):
    served = serve()
    served.tab("Ada")
    served.udp_client("left")
    with pytest.raises(DisconnectedError, match="that seat is taken"):
        served.run(4)
    served.clients.clear()
    client = served.udp_client("right")
    served.run(4)
    (report,) = served.reports()
    assert client.report()["checksum"] == report["checksum"] and report["ticks"] == 100
    assert report["players"]["right"]["name"].startswith("idle#")


def test_the_server_is_done_once_everyone_has_gone(serve):
    served = serve(ticks=10)
    served.run(12)
    tabs = served.tab("Ada"), served.tab("Bo")
    served.run(12)
    assert not served.lobby.over
    for tab in tabs:
        tab.open = False
    served.run(12)
    assert served.lobby.over and len(served.reports()) == 1


def test_a_study_plays_each_condition_and_tells_nobody(serve, tmp_path, cli):
    served = serve(study=STUDY)
    assert "Enter your name" in served.tab("").status["refusal"]
    tabs, shown = (served.tab("Ada"), served.tab("Bo"), served.tab()), []
    for _ in range(2):
        for _ in range(8):
            served.run(0.5)
            shown += [tab.status for tab in tabs]
            tabs[0].round_trips.append(0.03)
        for tab in tabs:
            say(tab, "rematch")
    served.run(4)
    assert served.lobby.over
    assert not any(
        word in json.dumps(shown) for word in ("clean", "laggy", "delay", "decay", "repeat", " ms")
    )
    clean, laggy = served.reports()
    assert (clean["condition"], laggy["condition"], laggy["set"]["net.link.delay_ms"]) == (
        "clean",
        "laggy",
        60,
    )
    assert laggy["brains"]["left"]["fallback"]["brain"] == "repeat"
    trips = [one["players"]["left"]["rtt_ms"] for one in (clean, laggy)]
    assert [round(one["link"]["p50"], -1) for one in trips] == [0, 120]
    assert trips[1]["browser"]["p50"] == pytest.approx(30, abs=1)
    assert json.loads((tmp_path / "room-0-match-2.json").read_text())["players"] == laggy["players"]
    recording = open_replay(tmp_path / "room-0-match-2.rec").recording
    assert recording.notes == {key: laggy[key] for key in ("match", "condition", "set", "players")}
    assert recording.header.scene["match"]["condition"] == "laggy"
    cli("predictor", "import", "room-0-match-2.rec", "--scene", "pong-net", "--out", "logs")
    assert ";Ada;player;Bo;player" in "".join(file.read_text() for file in (tmp_path / "logs").glob("*.csv"))


def test_a_study_repeats_the_condition_of_an_abandoned_match(serve):
    served = serve(ticks=500, study=STUDY)
    for tab in served.tab("Ada"), served.tab("Bo"):
        served.run(1)
        tab.open = False
    served.run(12)
    served.tab("Cy"), served.tab("Di")
    served.run(1)
    played = [(one["condition"], one["ended"], one["players"]["left"]["name"]) for one in served.reports()]
    assert played == [("clean", "abandoned", "Ada"), ("clean", "interrupted", "Cy")]


def test_a_recording_names_no_folder_of_a_condition(serve, tmp_path):
    (file := tmp_path / "private" / "mine.yaml").parent.mkdir()
    file.write_text("preset: repeat")
    served = serve(ticks=5, study=f"conditions: {{a: {{brains.left.fallback: '{file}'}}}}")
    served.tab("Ada"), served.tab("Bo")
    served.run(1)
    recording = open_replay(tmp_path / "room-0-match-1.rec").recording
    assert recording.notes["set"] == {"brains.left.fallback": "mine.yaml"}


def test_each_round_of_a_shuffled_study_has_every_condition(tmp_path):
    (file := tmp_path / "study.yaml").write_text(
        "conditions: {0: , 50: , 100: , 200: }\norder: shuffled\nrounds: 2"
    )
    schedule = StudySchedule(load_scene(PONG), 3, file)
    rounds = [
        tuple(schedule.condition_of(room, first + step) for step in range(4))
        for room in range(3)
        for first in (1, 5)
    ]
    assert {tuple(sorted(one)) for one in rounds} == {("0", "100", "200", "50")} and len(set(rounds)) > 3


def test_a_condition_can_choose_a_brain_from_a_file_beside_the_study(tmp_path):
    (tmp_path / "mine.yaml").write_text("preset: bot")
    (tmp_path / "study.yaml").write_text("conditions: {a: {brains.right.preset: mine.yaml}}")
    right = StudySchedule(load_scene(PONG), 1, tmp_path / "study.yaml").scene_of(0, 1, 1).brains["right"]
    assert (right.label, right.brain.__name__, right.fallback.label) == ("mine", "Bot", "decay")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("conditions:\n  a: {net.link.dealy_ms: 5}", r"study.yaml:2: .*delay_ms"),
        ("conditions:\n  a: {tick_rate: 20}", r"study.yaml:2: .*tick_rate is the same"),
        ("conditions: {}", "conditions"),
        ("", "holds a mapping"),
    ],
)
def test_a_bad_study_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        StudySchedule(load_scene(PONG), 1, tmp_path / "study.yaml")
