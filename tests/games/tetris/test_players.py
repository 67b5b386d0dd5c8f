import random
import re
from collections import Counter

import pytest

import loopengine
from loopengine import World
from loopengine.brains.asp.brain import SHIPPED
from loopengine.brains.scripted.heuristic import Weights
from loopengine.brains.scripted.heuristic_features import placements
from loopengine.core.actuators import Actuators
from loopengine.core.sensors import PathSpec
from loopengine.games.tetris.pieces import KINDS, SHAPES


def play(preset, seed=0, player=None, **game):
    changes = {f"game.{key}": value for key, value in game.items()}
    changes |= {f"brains.player.{key}": value for key, value in (player or {}).items()}
    report = loopengine.run(
        "tetris", fast=True, view="none", seed=seed, brain={"player": preset}, set=changes
    )
    assert report["brains"]["player"]["errors"] == 0
    return report


def finish_piece(game, decision):
    state = game.state
    world = World(game, 0, 60)
    game.state = state
    paths = [PathSpec(path=path) for path in ("move", "target.column", "target.rotation")]
    world.advance({"player": Actuators(paths, state, actions=game.actions).check(state, decision)})
    while not state.pieces and not state.over:
        world.advance({})
    return state


def compare_scores(player, arrange, varied_stack, folder, boards, weights, **settings):
    """Checks asp-strong against heuristic, and counts the lines that each move cleared."""
    asp, asp_sense = player("asp-strong", {"constants": weights}, **settings)
    twin, twin_sense = player("heuristic", weights, **settings)
    asp.trace(folder)
    rng, seen = random.Random(boards), Counter()
    for tick in range(boards):
        game = arrange(
            varied_stack(rng, settings["width"], settings["height"]), rng.choice([*KINDS, "i"]), **settings
        )
        decision, best = asp.think(asp_sense(game, tick)), twin.best(twin_sense(game))
        assert decision.set == twin.think(twin_sense(game)).set
        cost = re.search(r"% cost: (.*)", (folder / f"tick-{tick:06}.lp").read_text())[1].split()
        if best:
            assert [int(level) for level in cost[-2:]] == [-best[0], 4 * best[1] + best[2]]
        state = finish_piece(game, decision)
        assert state.over == (best is None) or (state.gravity and not best)
        seen["lost" if state.over else state.lines] += 1
    return seen


def test_asp_strong_and_heuristic_reach_the_same_score_on_1000_boards(
    player, arrange, varied_stack, tmp_path
):
    seen = compare_scores(
        player, arrange, varied_stack, tmp_path, 1000, {}, width=10, height=10, rules="research"
    )
    assert min(seen[outcome] for outcome in (0, 1, 2, 3, 4, "lost")) >= 3, seen


@pytest.mark.parametrize(("width", "height", "level"), [(4, 4, 1), (7, 9, 19), (10, 12, 19), (13, 6, 9)])
def test_they_agree_on_every_feature_and_on_what_can_be_reached(
    player, arrange, varied_stack, tmp_path, width, height, level
):
    rng = random.Random(width)
    weights = {name: rng.choice([-2, 2]) * rng.randint(1, 99) for name in Weights.model_fields}
    compare_scores(
        player, arrange, varied_stack, tmp_path, 50, weights, width=width, height=height, level=level
    )


def test_the_program_and_heuristic_ship_the_same_weights():
    constants = re.findall(r"#const (\w+) = (-?\d+)", (SHIPPED / "features.lp").read_text())
    assert {name: int(value) for name, value in constants} == Weights().model_dump()


def test_features_of_a_worked_example(arrange):
    game = arrange(
        """#....
           #.#..
           ..#.#
           ###.#
           ###.#""",
        height=8,
    )
    found = placements(5, 8, game.state.board.rows, SHAPES["i"], [[], [False, False, False, True]])
    [(column, rotation, features)] = found
    # The upright I fills the two lowest rows, and leaves:   #....
    #                                                        #.##.
    #                                                        ..###
    assert (column, rotation) == (3, 1)
    assert dict(zip(Weights.model_fields, features, strict=True)) == {
        "landing_height": 1.5,
        "eroded_cells": 4,
        "row_transitions": 2 + 4 + 2 + 5 * 2,
        "column_transitions": 3 + 4,
        "holes": 1,
        "wells": 2 + 1,
        "hole_depth": 2,
        "rows_with_holes": 1,
        "diversity": 3,
        "rows_over_holes": 2,
        "well_cells": 2,
        "bumpiness": 3 + 2 + 0 + 1,
        "edge_height": 3 + 1,
        "flat_pairs": 1,
        "pits": 2,
        "pit_cells": 3,
        "deep_pit_cells": 0,
        "room_for_o": 1,
        "room_for_s_and_z": 1,
    }


@pytest.mark.parametrize("rules", ["classic", "research"])
def test_whole_games_agree_whether_grounded_once_or_afresh(rules):
    game = {"rules": rules, "height": 8, "level": 19, "max_pieces": 60}
    expected = play("heuristic", **game)["checksum"]
    assert play("asp-strong", **game)["checksum"] == expected
    assert play("asp-strong", player={"ground": "afresh", "split": []}, **game)["checksum"] == expected


def test_asp_classic_follows_its_four_criteria(player, arrange, varied_stack):
    brain, sense = player("asp-classic", rules="research")
    rng = random.Random(1)
    for _ in range(40):
        game = arrange(varied_stack(rng, 10, 20), rng.choice(KINDS), rules="research")
        heights = [max((y + 1 for at, y in game.state.board.cells if at == x), default=0) for x in range(10)]
        ranked = []
        for rotation, cells in enumerate(game.state.piece.cells):
            feet = {dx: min(dy for at, dy in cells if at == dx) for dx, _ in cells}
            for x in range(11 - len(feet)):
                y = max(heights[x + dx] - dy for dx, dy in feet.items())
                gaps = sum(y + dy - heights[x + dx] for dx, dy in feet.items())
                ranked.append((3 * gaps + y, y + max(dy for _, dy in cells), x, rotation))
        *_, column, rotation = min(ranked)
        assert brain.think(sense(game)).set == {"target.column": column, "target.rotation": rotation}


def test_lookahead_finds_the_best_pair_across_cleared_rows(player, arrange, varied_stack):
    settings = {"width": 6, "height": 8, "rules": "research"}
    brain, sense = player("asp-lookahead", {"constants": {"tidy": 0}}, **settings)
    twin, twin_sense = player("heuristic", **settings)
    rng, cleared = random.Random(2), 0
    for _ in range(40):
        stack, kind, preview = varied_stack(rng, 6, 8), rng.choice(KINDS), rng.choice(KINDS)
        game = arrange(stack, kind, **settings)
        game.state.next.kind = preview
        ranked = []
        for column, rotation, features in placements(6, 8, stack, SHAPES[kind], game.state.reach):
            after = arrange(stack, kind, **settings)
            after.state.next.kind = preview
            after.state.target.column, after.state.target.rotation = column, rotation
            after.step(0)
            if best := twin.best(twin_sense(after)):
                score = best[0] + features[0] * twin.settings.landing_height
                ranked.append((-score, column, rotation, after.state.lines))
        answer = brain.think(sense(game)).set
        if ranked:
            _, column, rotation, lines = min(ranked)
            assert answer == {"target.column": column, "target.rotation": rotation}
            cleared += lines > 0
    assert cleared >= 5


def test_lookahead_cut_short_still_answers(player, arrange):
    brain, sense = player("asp-lookahead", {"conflicts": 20})
    decision = brain.think(sense(arrange()))
    assert not decision.proven
    assert finish_piece(arrange(), decision).pieces == 1


@pytest.mark.parametrize("level", [1, 19])
def test_asp_plan_slides_a_piece_under_an_overhang(player, arrange, level):
    game = arrange(
        """##........
           #.....####""",
        "i",
        level=level,
    )
    brain, sense = player("asp-plan", level=level)
    state = finish_piece(game, brain.think(sense(game)))
    assert state.board.rows == (0b1111011111, 0b11)


@pytest.mark.parametrize("preset", ["asp-classic", "asp-lookahead", "asp-plan", "heuristic-dt10", "random"])
@pytest.mark.parametrize("rules", ["classic", "research"])
def test_presets_play_a_small_board_to_the_end(preset, rules):
    report = play(preset, rules=rules, width=5, height=5, level=19, max_pieces=40)
    assert report["result"]["pieces"] >= 1
    assert report["ticks"] < 1000
    if rules == "research" and preset != "asp-plan":
        assert report["ticks"] == report["result"]["pieces"] + report["result"]["over"]


def test_latency_changes_no_move_under_research_rules():
    prompt, slow = (
        play("heuristic", player={"latency_ticks": ticks}, rules="research", max_pieces=50)
        for ticks in (0, 9)
    )
    assert slow["checksum"] == prompt["checksum"]
    assert slow["ticks"] == 10 * prompt["ticks"]


def test_an_answer_for_a_piece_that_has_locked_is_dropped():
    report = play("heuristic", player={"latency_ticks": 200}, level=19)
    assert report["brains"]["player"]["decisions"] == 0
    assert report["brains"]["player"]["stale"] > 0
    assert report["checksum"] == play("idle", level=19)["checksum"]


def test_a_fallback_plays_for_a_brain_that_is_always_late():
    late = {"latency_ticks": 30, "deadline": {"ms": 50, "kind": "firm"}, "fallback": "heuristic"}
    report = play("random", player=late, max_pieces=60)
    assert report["result"]["lines"] >= 15
    assert not report["result"]["over"]


def test_heuristic_names_the_sensors_that_it_lacks():
    with pytest.raises(loopengine.LoopError, match=r"needs the sensors .*reach"):
        play("heuristic", player={"sensors": ["board.rows"]})


def test_plans_end_where_they_aim(player, arrange, varied_stack):
    settings = {"width": 8, "height": 10, "level": 19}
    brain, sense = player("asp-plan", **settings)
    rng, slides = random.Random(3), 0
    for _ in range(120):
        game = arrange(varied_stack(rng, 8, 7), rng.choice(KINDS), **settings)
        piece, decision = game.state.piece, brain.think(sense(game))
        aim = {key: value for _, arguments in decision.plan for key, value in arguments.items()}
        finish_piece(game, decision)
        if "row" in aim:
            assert (piece.x, piece.y, piece.way_to(aim["rotation"])) == (aim["column"], aim["row"], 0)
        slides += len(decision.plan) == 5
    assert slides >= 3


def test_each_key_makes_its_move():
    scene = loopengine.load_scene("tetris", brain={"player": "keyboard"})
    with loopengine.build_engine(scene, virtual=True) as engine:
        piece = engine.world.game.state.piece
        x, y = piece.x, piece.y

        def tap(*keys):
            for key in keys:
                engine.keys.press(key)
                engine.keys.release(key)
                engine.tick()
            return piece.x - x, piece.y - y

        assert tap("left", "left", "right", "down") == (-1, -1)
        tap("up", "x", "z", "space")
        assert (piece.rotation, piece.y, engine.world.game.state.pieces) == (1, 0, 1)


@pytest.mark.parametrize("preset", ["asp-strong", "asp-lookahead", "asp-plan"])
def test_a_huge_board_is_refused_in_words(preset):
    with pytest.raises(loopengine.LoopError, match="the board is too large for this player"):
        loopengine.run(
            "tetris", fast=True, view="none", ticks=2, brain={"player": preset}, set=["game.width=200"]
        )
