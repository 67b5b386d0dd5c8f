"""The tick: gather, then advance."""

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import Any, Self

import msgspec

from ..core.actuators import ValidatedDecision
from ..core.errors import explain
from ..core.picture import Picture
from ..core.plans import Plan
from .game_loop import Control, PanelEntry, Stop
from .runner import BrainRunner, Until
from .schedule import combined
from .slot import SceneSlot
from .spec import Mode
from .world import Decisions, World

CLOSING_SECONDS, HASTY_SECONDS = 3.0, 0.3
"""How long brains get to report and close: usually, and after Ctrl-C or a failure."""


class Engine:
    """A world and its slots. Use it in a `with` block, which starts the brains and is sure to stop them."""

    def __init__(self, world: World, slots: Mapping[str, SceneSlot], mode: Mode, title: str = "") -> None:
        self.world, self.slots, self.mode = world, dict(slots), mode
        self.title, self.tick_rate, self.keys = title, world.tick_rate, mode.keys
        self.listeners: list[Callable[[int, Decisions], None]] = []
        """Each is called after every tick, with its number and the decisions that were applied."""
        self.bindings: dict[str, Control] = {}
        self._parting: dict[str, ValidatedDecision] = {}
        self._leaving: list[threading.Thread] = []
        self.before_next_tick: deque[Callable[[], None]] = deque()
        """Work that another thread leaves for the loop's."""
        world.refused = self._refused

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(CLOSING_SECONDS if kind is None else HASTY_SECONDS)

    def runners(self) -> list[BrainRunner]:
        """All its brains, fallbacks included."""
        return [runner for slot in self.slots.values() for runner in slot.runners()]

    def start(self) -> None:
        """Start all brains side by side, and wait until they are ready. One that cannot start is raised."""
        try:
            runners = self.runners()
            for runner in runners:
                runner.open()
            for runner in runners:
                runner.wait_until_open()
        except BaseException:
            self.close(HASTY_SECONDS)
            raise

    def close(self, seconds: float = CLOSING_SECONDS, stop: Stop | None = None) -> None:
        """Collect the brains' findings and end their workers, within `seconds`, or in haste once told to `stop`."""
        began, slots = perf_counter(), list(self.slots.values())

        def until() -> float:
            return began + (HASTY_SECONDS if stop and stop.requested else seconds)

        _begin_to_close(slots)
        _finish_closing(slots, until)
        for thread in self._leaving:
            while thread.is_alive() and perf_counter() < until():
                thread.join(0.02)

    def gather(self) -> dict[str, ValidatedDecision]:
        """Sense, ask, and collect what lands on this tick."""
        while self.before_next_tick:
            self.before_next_tick.popleft()()
        decisions: dict[str, ValidatedDecision] = {}
        world = self.world
        state, tick = world.game.state if world.shared is None else world.root, world.tick
        for slot in self.slots.values():
            slot.gather(state, tick, decisions)
        while self._parting:
            name, parting = self._parting.popitem()
            decisions[name] = combined(parting, decisions[name]) if name in decisions else parting
        return decisions

    def advance(self, decisions: Decisions) -> None:
        """Write the decisions, step the game, and call the `listeners`."""
        self.world.advance(decisions)
        for listener in self.listeners:
            listener(self.world.tick - 1, decisions)

    def tick(self) -> None:
        """Run one tick: `gather`, then `advance`."""
        self.advance(self.gather())

    def reset(self, seed: int) -> None:
        """Begin a new game with the same running brains. The statistics go on counting."""
        self.world.reset(seed)
        self._parting.clear()
        for slot in self.slots.values():
            slot.reset()

    def swap(self, name: str, slot: SceneSlot) -> None:
        """Put another slot in place between two ticks. Its brain starts without holding the game up.

        The next tick cancels the old slot's plan, and gives its defaults back to what the new one cannot write.
        """
        old, self.slots[name] = self.slots[name], slot
        if log := old.pool.stats.log:
            log.swaps.append((self.world.tick, slot.spec))
            slot.log_into(log)
        kept = {
            field.path
            for wiring in slot.wirings()
            for field in wiring.actuators.fields.values()
            if not field.pulse
        }
        for member in old.members():
            self._parting.setdefault(member.name, ValidatedDecision(member.last_releases()))
        for wiring in old.wirings():
            earlier = self._parting.get(wiring.name, ValidatedDecision({})).set
            self._parting[wiring.name] = ValidatedDecision(
                earlier | wiring.actuators.released(kept), Plan(())
            )
        _begin_to_close([old])
        until = perf_counter() + CLOSING_SECONDS
        leaving = threading.Thread(target=_finish_closing, args=([old], lambda: until), daemon=True)
        leaving.start()
        self._leaving = [*filter(threading.Thread.is_alive, self._leaving), leaving]

    @property
    def over(self) -> bool:
        """Whether the game has ended."""
        return self.world.over

    def draw(self) -> Picture:
        """The game's picture, with the brains' overlays on top."""
        picture = self.world.draw()
        overlay = [shape for runner in self.runners() for shape in runner.overlay()]
        return msgspec.structs.replace(picture, shapes=(*picture.shapes, *overlay)) if overlay else picture

    def panel(self) -> Sequence[PanelEntry]:
        """What a view's panel says about each slot."""
        return [entry for slot in self.slots.values() for entry in slot.panel()]

    def controls(self) -> Mapping[str, Control]:
        """The view's keys that act on this engine, by name."""
        return self.bindings

    def failure(self) -> str | None:
        """Why the run counts as failed, if some brain only ever failed."""
        return next(filter(None, (slot.failure() for slot in self.slots.values())), None)

    def report(self) -> dict[str, Any]:
        """Findings are in it once the engine is closed. A game that cannot give its part adds an `error`."""
        world = self.world
        report: dict[str, Any] = {"ticks": world.tick, "seed": world.seed}
        for name, read in (("checksum", world.checksum), ("result", world.result)):
            try:
                report[name] = read()
            except Exception as error:
                report[name], report["error"] = None, f"the game gives no {name}: {explain(error)}"
        if world.torn:
            report["checksum"] = None
        return report | {"brains": {name: slot.report() for name, slot in self.slots.items()}}

    def _refused(self, name: str, cause: str) -> None:
        if slot := self.slots.get(name.partition(".")[0]):
            slot.pool.stats.refuse(self.world.tick, cause)
            if log := slot.pool.stats.log:
                log.refuse(self.world.tick, name, cause)


def _begin_to_close(slots: Sequence[SceneSlot]) -> None:
    for slot in slots:
        for member in slot.members():
            member.close()
        for runner in slot.runners():
            runner.close()


def _finish_closing(slots: Sequence[SceneSlot], until: Until) -> None:
    """All workers exit side by side, so that a stuck one takes no time from the others."""
    pools = [pool for slot in slots for pool in slot.pools()]
    for pool in pools:
        pool.collect_findings(until)
    for pool in pools:
        pool.join()
