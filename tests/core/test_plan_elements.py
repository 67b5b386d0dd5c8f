from dataclasses import dataclass

import msgspec
import pytest

from loopengine import Action, Game
from loopengine.core.actuators import ValidatedDecision
from loopengine.core.plans import Plan, Step
from loopengine.loop.world import World


@dataclass
class Ant:
    name: str
    busy: bool = False


class Dig(Action):
    def act(self, state, progress):
        progress.element.busy = True

    def clean_up(self, state, progress):
        if progress.element:
            progress.element.busy = False


class Hill(Game):
    """The first ant leaves during the first tick."""

    actions = {"dig": Dig}  # noqa: RUF012

    def reset(self, seed):
        self.state = {"ants": [Ant(name) for name in "abc"]}

    def step(self, dt):
        self.state["ants"] = [ant for ant in self.state["ants"] if ant.name != "a"]


def digging(tracks=True):
    world = World(Hill(), 0, 60)
    world.plans.tracks_elements = tracks
    world.advance({"ant.1": ValidatedDecision({}, Plan((Step("dig", {}),), element="ants.1"))})
    return world


def by_snapshot(world):
    other = World(Hill(), 0, 60)
    other.restore(world.snapshot())
    return other


def by_data(world):
    other = World(Hill(), 0, 60)
    other.load_data(msgspec.msgpack.decode(msgspec.msgpack.encode(world.to_data())), world.tick)
    return other


@pytest.mark.parametrize(
    "copy", [lambda world: world, by_snapshot, by_data, lambda w: by_data(by_snapshot(w))]
)
def test_the_world_ends_a_plan_whose_element_has_moved(copy):
    world = copy(digging())
    assert world.game.state["ants"] == [Ant("b", True), Ant("c")]
    world.advance({})
    assert (world.game.state["ants"], world.plans.running) == ([Ant("b"), Ant("c")], {})


def test_old_recordings_replay_by_index_or_by_the_moves_that_they_list():
    by_index, listed = digging(tracks=False), digging(tracks=False)
    listed.plans.moved = {"ant.1": "ants.0"}
    by_index.advance({})
    listed.advance({})
    assert by_index.game.state["ants"] == [Ant("b", True), Ant("c", True)]
    assert listed.game.state["ants"] == [Ant("b"), Ant("c")]
