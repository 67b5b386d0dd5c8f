"""Whole matches in memory."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import loopengine
from loopengine import Brain, Decision, InputError, RunError, ThinkError, load_scene
from loopengine.net.protocol.wire import WorldState
from loopengine.recording.replay import open_replay

BAD = {"delay_ms": 75, "jitter_ms": 30, "loss": 0.2}
REPORTING = {"left": "bot-reporting", "right": "bot-reporting"}
MOVE = [{"path": "{slot}.move", "name": "move"}]


def run(scene, **options):
    return loopengine.run(scene, view="none", fast=True, **options)


def scripted(moves):
    """A player that writes only when its key changes, as a keyboard does."""

    class Script(Brain):
        cheap = True

        def think(self, percept):
            return Decision(set={"move": moves[percept.tick]}) if percept.tick in moves else None

    return {"type": Script, "actuators": MOVE}


def test_a_clean_link_has_every_input_on_time(pong):
    report = run(pong(), ticks=300)
    for slot in ("left", "right"):
        assert report["inputs"][slot]["on_time"] == 300
        assert report["clients"][slot]["checksum"] == report["checksum"]
        assert report["brains"][slot]["decisions"] > 0
    assert (report["ticks"], report["ended"], report["rejected_packets"]) == (300, "stopped", 0)


def test_real_udp_plays_the_same_rules(pong):
    report = loopengine.run(pong(), view="none", seconds=0.5)
    assert report["ticks"] == 25
    assert all(client["in_step"] for client in report["clients"].values())


def test_a_bad_link_is_reproducible_by_seed(pong):
    first, again, other = (run(pong({"net.link": BAD}, seed=seed), ticks=300) for seed in (1, 1, 2))
    assert [first[key] for key in ("checksum", "inputs", "clients")] == [
        again[key] for key in ("checksum", "inputs", "clients")
    ]
    assert first["checksum"] != other["checksum"]


def test_late_inputs_give_the_game_that_no_network_gives(pong):
    players = {"left": scripted({3: 1, 20: -1, 61: 0, 90: 1}), "right": scripted({10: -1, 33: 1, 70: 0})}
    outages = [{"at_ms": 300, "for_ms": 150, "every_ms": 500}]
    report = run(pong({"net.link": {"delay_ms": 40, "outages": outages}}, players), ticks=200)
    assert report["inputs"]["left"]["rewound"] > 20
    assert report["checksum"] == run("pong", brain=players, seed=1, ticks=200)["checksum"]


@settings(max_examples=20)
@given(
    link=st.fixed_dictionaries(
        {
            "delay_ms": st.integers(0, 300),
            "jitter_ms": st.integers(0, 100),
            "loss": st.floats(0, 0.5),
            "burst": st.integers(1, 8),
            "duplicate": st.floats(0, 0.5),
            "reorder": st.floats(0, 0.5),
        }
    ),
    outage=st.integers(0, 1500),
    rewind=st.sampled_from([0, 60, 200]),
    fallback=st.sampled_from(["repeat", "decay", "idle", "bot"]),
)
def test_on_any_link_every_input_is_counted_once_and_all_agree(pong, link, outage, rewind, fallback):
    changes = {
        "net.link": link,
        "net.rewind_ms": rewind,
        "brains.left.fallback": fallback,
        "net.timeout_s": 20,
    }
    changes["net.clients.left.up.outages"] = [{"at_ms": 500, "for_ms": outage}]
    report = run(pong(changes, {"right": "random"}), ticks=150)
    for slot, counts in report["inputs"].items():
        assert counts["on_time"] + counts["rewound"] + counts["substituted"] == 150
        assert (counts["illegal"], counts["far_future"]) == (0, 0)
        assert report["clients"][slot]["checksum"] == report["checksum"]
        assert report["clients"][slot]["resyncs"] == 0


@pytest.mark.parametrize(("rewind_ms", "substituted"), [(200, 0), (180, 1), (0, 10)])
def test_an_input_may_be_exactly_as_late_as_the_window(pong, match, rewind_ms, substituted):
    game = match(pong({"net.rewind_ms": rewind_ms}))
    game.play(20)
    game.cut("left", directions=["up"])
    while game.room.head < game.room.players["left"].next + 10:
        game.play(1)
    game.cut("left", False)
    game.play(20)
    evidence = game.room.players["left"].evidence
    assert (evidence.substituted, evidence.rewound) == (substituted, 10 - substituted)


@pytest.mark.parametrize("directions", [("up",), ("up", "down")])
@pytest.mark.parametrize("ticks", [40, 250, 600])
def test_a_key_released_in_an_outage_does_not_jam(pong, match, directions, ticks):
    game = match(pong({"game.points": 99}, {"left": scripted({5: 1, 25: 0})}))
    game.play(15)
    game.cut("left", True, directions)
    game.play(ticks)
    assert game.room.live.game.state.left.move == 1
    game.cut("left", False)
    game.play(40)
    assert game.room.final.game.state.left.move == 0
    assert game.clients["left"].engine.world.game.state.left.move == 0
    assert game.room.players["left"].evidence.origin == "on_time"


def test_a_key_held_through_an_outage_holds_again_after_an_idle_fallback(pong, match):
    game = match(pong({"brains.left.fallback": "idle"}, {"left": scripted({5: -1})}))
    game.play(10)
    game.cut("left", directions=["up"])
    game.play(40)
    assert game.room.final.game.state.left.move == 0
    game.cut("left", False)
    game.play(20)
    assert game.room.final.game.state.left.move == -1


def test_the_servers_fallback_also_covers_a_clients_failing_brain(pong, match):
    class Stumbles(Brain):
        cheap = True

        def think(self, percept):
            if 10 <= percept.tick < 20:
                raise ThinkError("no answer")
            return Decision(set={"move": 1}) if percept.tick == 5 else None

    changes = {"brains.left.fallback": "idle", "net.link.delay_ms": 40}
    game = match(pong(changes, {"left": {"type": Stumbles, "actuators": MOVE}}), ticks=30)
    game.play(30)
    assert game.room.players["left"].evidence.substituted == 10
    assert game.room.final.game.state.left.position.y == pytest.approx((5 + 10) * 0.06)


def test_a_hand_back_leaves_alone_a_number_that_the_player_never_wrote(pong, match):
    player = scripted({}) | {"actuators": [*MOVE, "score.left", "score.right"]}
    game = match(pong({"game.points": 99}, {"left": player, "right": "idle"}))
    for world in (game.room.live, game.room.final):
        world.game.state.score.left = 50
    game.cut("left")
    game.play(30)
    game.cut("left", False, ["up"])
    game.play(10)
    assert game.room.players["left"].evidence.origin == "on_time"
    assert game.room.final.result()["left"] == 50


def test_one_players_recovery_does_not_clear_the_others_lag(pong, match):
    game = match(pong())
    game.cut("left")
    game.cut("right")
    game.play(30)
    game.cut("right", False)
    game.play(30)
    assert [slot.evidence.origin for slot in game.room.players.values()] == ["substituted", "on_time"]
    assert game.clients["right"].prediction.standing_in == {"left"}


def test_the_clock_follows_the_latency_up_and_down(pong, match):
    game = match(pong({"game.points": 99}))
    client, evidence = game.clients["left"], game.room.players["left"].evidence
    for delay in (200, 20):
        for link in (client.connection.up, client.connection.down):
            link.settings = link.settings.model_copy(update={"delay_ms": delay})
        game.play(300)
        before = evidence.on_time
        game.play(50)
        assert evidence.on_time - before == 50
        assert 0 < client.engine.world.tick - game.room.head - delay / 20 <= 3
        assert client.connection.round_trip == pytest.approx(2 * delay / 1000, abs=0.003)
    assert evidence.substituted == 0


@pytest.mark.parametrize("executor", ["inline", "process"])
def test_a_rewind_restores_the_fallback_and_asks_it_only_where_an_input_is_missing(pong, match, executor):
    class Diary(Brain):
        def reset(self, seed):
            self.seen, self.calls = (), []

        def observe(self, percept):
            self.seen += (percept.tick,)

        def think(self, percept):
            self.calls.append(percept.tick)

        def report(self):
            return {"seen": self.seen, "calls": self.calls}

        def snapshot(self):
            return self.seen

        def restore(self, snapshot):
            self.seen = snapshot

    game = match(pong({"brains.left.fallback": {"type": Diary, "executor": executor}}))
    game.play(10)
    missing = game.room.players["left"].next
    game.cut("left")
    game.play(missing + 4 - game.room.head)
    game.cut("left", False)
    game.play(10)
    (runner,) = game.room.players["left"].slot.runners()
    assert runner.request_findings().result().value == {
        "seen": list(range(game.room.head)),
        "calls": list(range(missing, missing + 4)),
    }


def test_a_fallback_may_write_more_than_its_slot(pong, match):
    class Takeover(Brain):
        def think(self, percept):
            return Decision(set={"ball.position.y": 1.0, "ball.velocity.y": 0.0})

    fallback = {"type": Takeover, "actuators": ["ball.position.y", "ball.velocity.y"]}
    game = match(pong({"brains.left.fallback": fallback}))
    game.cut("left")
    game.play(30)
    assert game.clients["right"].prediction.final.game.state.ball.position.y == 1.0


def test_a_recording_holds_final_ticks_and_who_stood_in(pong, tmp_path):
    changes = {"net.link": BAD, "net.clients.left.link.outages": [{"at_ms": 1000, "for_ms": 900}]}
    report = run(pong(changes), ticks=200, record=tmp_path / "match.rec")
    replay = open_replay(tmp_path / "match.rec")
    stood_in = sum("left" in decisions and decisions["left"].stand_in for _, decisions in replay.play())
    assert replay.world.checksum() == report["checksum"]
    assert stood_in == report["inputs"]["left"]["substituted"] > 10


def test_a_users_game_with_plans_lists_and_a_brain_on_the_server(orchard):
    report = run(orchard, set={"net.link": BAD}, ticks=2000)
    assert (report["ended"], sum(report["result"].values())) == ("over", 3)
    assert report["brains"]["weather"]["requests"] < report["ticks"] + 15
    for slot, client in report["clients"].items():
        assert (client["checksum"], client["resyncs"]) == (report["checksum"], 0)
        assert report["inputs"][slot]["illegal"] == 0


def test_a_pulse_is_not_fired_again_after_an_outage(orchard, match):
    class Once(Brain):
        cheap = True

        def think(self, percept):
            return Decision(set={"pickers.ann.grab": True}) if percept.tick == 5 else None

    game = match(load_scene(orchard, brain={"ann": {"type": Once, "actuators": ["pickers.ann.grab"]}}))
    game.play(10)
    game.cut("ann")
    game.play(30)
    game.cut("ann", False)
    game.play(30)
    assert game.room.final.game.state.pickers["ann"].grabs == 1


def test_tetris_plays_over_the_link():
    report = run("tetris", set={"net.link": BAD}, brain={"player": "heuristic"}, ticks=300)
    assert report["result"]["pieces"] > 1
    assert report["clients"]["player"]["checksum"] == report["checksum"]


def test_a_client_whose_world_drifts_fetches_the_state(pong, match):
    game = match(pong(), ticks=200)
    game.play(20)
    game.clients["left"].prediction.final.game.state.score.left = 7
    game.play(200)
    report = game.clients["left"].report()
    assert (report["resyncs"], report["checksum"]) == (1, game.room.ending.checksum)


def test_a_fetched_state_also_says_whether_the_game_is_over(orchard, match):
    game = match(load_scene(orchard, set={"game.apples": 1}))
    drifted = game.clients["ann"].prediction
    game.play(5)
    drifted.final.game.over = True
    drifted.load(WorldState(game.room.final.tick, game.room.final.to_data()))
    assert not drifted.final.over
    while not game.over:
        game.play(1)
    assert game.room.ending.ended == "over"
    drifted.final.game.over = False
    drifted.load(WorldState(game.room.final.tick, game.room.final.to_data()))
    assert drifted.final.over


def test_a_drift_is_pointed_out_once_and_a_long_outage_is_none(pong, match, caplog):
    game = match(pong(), ticks=900)
    game.play(20)
    game.cut("right")
    game.play(200)
    game.cut("right", False)
    for score in (7, 8):
        game.clients["left"].prediction.final.game.state.score.left = score
        game.play(200)
    assert game.clients["left"].resyncs == 2
    assert [line.split()[0] for line in caplog.messages if "drifted" in line] == ["left's"]


def test_a_brain_that_writes_on_every_tick_stays_within_the_bandwidth(pong):
    talker = scripted({tick: tick % 3 - 1 for tick in range(400)})
    report = run(
        pong({"net.link": {"delay_ms": 40, "loss": 0.02}}, {"left": talker, "right": talker}), ticks=300
    )
    assert max(report["clients"]["left"]["bytes_a_second"].values()) < 8000


@pytest.mark.parametrize(("link", "on_time"), [({"delay_ms": 100}, 300), (BAD, 280)])
def test_players_that_report_their_positions_stay_within_the_bandwidth(pong, link, on_time):
    report = run(pong({"net.link": link}, REPORTING), ticks=300)
    assert max(report["clients"]["left"]["bytes_a_second"].values()) < 8000
    assert report["inputs"]["left"]["on_time"] >= on_time
    assert report["inputs"]["left"]["substituted"] == 0


@pytest.mark.parametrize(("steps", "substituted"), [(40, 0), (200, 10)])
def test_long_plans_all_arrive_and_one_past_the_limit_costs_only_its_tick(
    orchard, caplog, steps, substituted
):
    class Planner(Brain):
        cheap = True

        def think(self, percept):
            return Decision(plan=[("dash", {"ticks": 1})] * steps) if 20 <= percept.tick < 30 else None

    brain = {"ann": {"type": Planner, "actuators": ["pickers.ann.grab"]}}
    report = run(orchard, brain=brain, set={"net.link.delay_ms": 50}, ticks=60)
    assert report["inputs"]["ann"]["substituted"] == substituted
    assert report["clients"]["ann"]["checksum"] == report["checksum"]
    assert sum("the limit for an input" in line for line in caplog.messages) == bool(substituted)


@pytest.mark.parametrize("result", [{"log": list(range(40_000))}, {"grains": 2**64}], ids=["long", "huge"])
def test_a_result_that_fits_no_packet_still_reaches_the_players(pong, match, result):
    game, sizes = match(pong(), ticks=10), []
    connection = game.clients["left"].connection
    receive = connection.receive
    connection.receive = lambda packet, now: (sizes.append(len(packet)), receive(packet, now))
    for world in (game.room.final, game.clients["left"].prediction.final):
        world.game.result = lambda: result
    game.play(20)
    assert game.clients["left"].over
    assert game.clients["left"].report()["result"] == game.report()["result"] == result
    assert max(sizes) <= 1200


def test_ctrl_c_in_the_middle_of_a_tick_runs_it_no_second_time(pong, match):
    def step(dt):
        raise KeyboardInterrupt

    game = match(pong())
    game.play(10)
    game.room.live.game.step = step
    with pytest.raises(KeyboardInterrupt):
        game.play(1)
    game.finish()
    assert (game.report()["ended"], game.report()["checksum"]) == ("interrupted", "")
    assert all(client.over for client in game.clients.values())


def test_a_client_keeps_up_when_a_round_trips_decisions_outgrow_a_packet(pong):
    report = run(pong({"net.link.delay_ms": 600}, REPORTING), ticks=400)
    assert (report["inputs"]["left"]["on_time"], report["clients"]["left"]["resyncs"]) == (400, 0)


def test_the_backlog_of_an_outage_comes_in_packets_that_need_no_fragments(pong, match):
    game, sizes = match(pong(brain=REPORTING)), []
    connection = game.clients["left"].connection
    game.play(20)
    game.cut("left", directions=["down"])
    game.play(120)
    game.cut("left", False)
    receive = connection.receive
    connection.receive = lambda packet, now: (sizes.append(len(packet)), receive(packet, now))
    game.play(40)
    assert 1000 < max(sizes) <= 1200
    assert game.room.head - game.clients["left"].prediction.final.tick < 5


def test_a_link_that_passes_nothing_fails_clearly(pong):
    with pytest.raises(RunError, match="did not get through"):
        run(pong({"net.link.loss": 1}))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"net.clients.lefd.link.loss": 0.1}, 'did you mean "left"'),
        ({"net.players": ["rigth"]}, 'did you mean "right"'),
        ({"net.link.loss": 20}, "net.link.loss"),
        ({"net.link.delay": 20}, 'did you mean "delay_ms"'),
        ({"tick_rate": 1}, "2 to 1000 ticks a second"),
    ],
)
def test_bad_settings_name_their_cause(pong, changes, message):
    with pytest.raises(InputError, match=message):
        run(pong(changes))


@pytest.mark.parametrize("together", [False, True])
def test_no_lost_write_jams_an_actuator_however_many_there_are(orchard, match, together):
    class Marker(Brain):
        def think(self, percept):
            if percept.tick in (5, 25):
                value = percept.tick / 100
                return Decision(
                    set={"bark.*": value} if together else {f"bark.{n}": value for n in range(40)}
                )
            return None

    marker = {"type": Marker, "actuators": ["bark.*"], "executor": "inline"}
    game = match(load_scene(orchard, brain={"ann": marker, "bob": "idle"}, set={"game.bark": 40}))
    game.play(15)
    game.cut("ann")
    game.play(40)
    assert game.room.final.game.state.bark == [0.05] * 40
    game.cut("ann", False)
    game.play(30)
    assert game.room.final.game.state.bark == [0.25] * 40
    assert game.room.players["ann"].evidence.illegal == 0
