from dataclasses import dataclass, field

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopengine import Action, Decision, Game, RefusedError, Status, World
from loopengine.core.actuators import Actuators
from loopengine.core.plans import Plan
from loopengine.core.sensors import PathSpec


@dataclass
class State:
    x: int = 0
    push: int = 0
    started: int = 0
    cleaned: int = 0
    trail: list[int] = field(default_factory=list)


@dataclass
class Push(Action):
    by: int
    ticks: int = 1

    def act(self, state, progress):
        state.push = self.by
        state.started += not progress.acted
        return progress.acted + 1 >= self.ticks

    def clean_up(self, state, progress):
        state.push = 0
        state.cleaned += 1


@dataclass
class Say(Action):
    status: Status

    def check(self, state, progress):
        return Status.SKIP if progress.waited == 2 else self.status


class Cart(Game):
    actions = {"push": Push, "say": Say}  # noqa: RUF012

    def reset(self, seed):
        self.state = State()

    def step(self, dt):
        self.state.x += self.state.push
        self.state.trail.append(self.state.push)


def checked(decision, priority=0):
    actuators = Actuators([PathSpec(path="push")], State(), {}, Cart.actions, Plan((), priority, priority))
    return actuators.check(State(), decision)


def play(script, ticks):
    world = World(Cart(), 0, 60)
    for tick in range(ticks):
        slot, decision = script.get(tick, ("", None))
        world.advance({slot: checked(decision, slot == "urgent")} if decision else {})
    return world.game.state


@pytest.mark.parametrize(
    ("middle", "trail"),
    [
        (Push(2), [1, 1, 2, 3, 0, 0]),
        (Say(Status.WAIT), [1, 1, 0, 0, 3, 0]),
        (("say", {"status": "skip"}), [1, 1, 3, 0, 0, 0]),
        (Say(Status.ABORT), [1, 1, 0, 0, 0, 0]),
    ],
)
def test_actions_span_ticks_and_answer(middle, trail):
    assert play({0: ("a", Decision(plan=[Push(1, 2), middle, Push(3)]))}, 6).trail == trail


@pytest.mark.parametrize(
    ("slot", "decision", "trail"),
    [
        ("a", Decision(plan=[Push(7)]), [1, 2, 7, 0, 0, 0]),
        ("a", Decision(plan=[]), [1, 2, 0, 0, 0, 0]),
        ("a", Decision(restart=True), [1, 2, 1, 2, 2, 0]),
        ("urgent", Decision(plan=[Push(7)]), [1, 2, 7, 2, 2, 0]),
    ],
)
def test_a_plan_is_replaced_cancelled_restarted_or_pre_empted(slot, decision, trail):
    assert play({0: ("a", Decision(plan=[Push(1), Push(2, 2)])), 2: (slot, decision)}, 6).trail == trail


STEPS = st.builds(Push, st.integers(1, 3), st.integers(1, 3)) | st.builds(
    Say, st.sampled_from([Status.WAIT, Status.SKIP, Status.ABORT])
)
DECISIONS = st.builds(Decision, plan=st.lists(STEPS, max_size=3)) | st.just(Decision(restart=True))
SCRIPTS = st.dictionaries(st.integers(0, 15), st.tuples(st.sampled_from(["a", "urgent"]), DECISIONS))


@given(SCRIPTS)
def test_every_action_that_starts_is_cleaned_up_once(script):
    state = play(script, 40)
    assert (state.push, state.cleaned) == (0, state.started)


@given(SCRIPTS)
def test_rewinding_at_every_tick_changes_nothing(script):
    world = World(Cart(), 0, 60)
    for tick in range(20):
        slot, decision = script.get(tick, ("", None))
        saved = world.snapshot()
        world.advance({"a": checked(Decision(plan=[Push(9, 9)]))})
        world.restore(saved)
        world.advance({slot: checked(decision, slot == "urgent")} if decision else {})
    assert world.game.state == play(script, 20)


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (["psuh"], 'did you mean "push"'),
        ([("push", {"by": 1, "tick": 2})], 'did you mean "ticks"'),
        ([("push", {"by": "far"})], "takes int"),
        (["push"], "by"),
        ("push", "list"),
        ([3], "a step is"),
    ],
)
def test_a_bad_plan_is_refused(plan, message):
    with pytest.raises(RefusedError, match=message):
        checked(Decision(plan=plan))
