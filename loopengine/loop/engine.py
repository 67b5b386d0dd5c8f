"""The tick: gather, then advance."""

from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import Any, Self

from ..core.actuators import Checked
from ..core.picture import Picture
from .playback import Control, PanelEntry
from .slots import Slot
from .spec import Mode
from .world import Decisions, World

CLOSING_SECONDS = 3.0
"""How long brains get to report and close."""


class Engine:
    """A world and its slots. Use it in a `with` block, which starts the brains and is sure to stop them."""

    def __init__(self, world: World, slots: Mapping[str, Slot], mode: Mode, title: str = "") -> None:
        self.world, self.slots, self.mode = world, dict(slots), mode
        self.title, self.tick_rate, self.keys = title, world.tick_rate, mode.keys
        self.listeners: list[Callable[[int, Decisions], None]] = []
        """Each is called after every tick, with its number and the decisions that were applied."""
        self.bindings: dict[str, Control] = {}

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(CLOSING_SECONDS if kind is None else 0.3)

    def start(self) -> None:
        """Start all brains side by side, and wait until they are ready. One that cannot start is raised."""
        try:
            lifelines = [thinker.lifeline for slot in self.slots.values() for thinker in slot.thinkers()]
            for lifeline in lifelines:
                lifeline.open()
            for lifeline in lifelines:
                lifeline.wait_until_open()
        except BaseException:
            self.close(0.3)
            raise

    def close(self, seconds: float = CLOSING_SECONDS) -> None:
        """Collect the brains' findings, for at most `seconds`, and end their workers."""
        _close(list(self.slots.values()), perf_counter() + seconds)

    def gather(self) -> dict[str, Checked]:
        """Sense, ask, and collect what lands on this tick."""
        decisions: dict[str, Checked] = {}
        state, tick = self.world.game.state, self.world.tick
        for slot in self.slots.values():
            slot.gather(state, tick, decisions)
        return decisions

    def advance(self, decisions: Decisions) -> None:
        self.world.advance(decisions)
        for listener in self.listeners:
            listener(self.world.tick - 1, decisions)

    def tick(self) -> None:
        self.advance(self.gather())

    def reset(self, seed: int) -> None:
        """Begin a new game with the same running brains. The tallies go on counting."""
        self.world.reset(seed)
        for slot in self.slots.values():
            slot.reset()

    def swap(self, name: str, slot: Slot) -> None:
        """Put another slot in place between two ticks. Its brain starts without holding the game up."""
        _close([self.slots[name]], 0.0)
        self.slots[name] = slot

    @property
    def over(self) -> bool:
        return self.world.over

    def draw(self) -> Picture:
        return self.world.draw()

    def panel(self) -> Sequence[PanelEntry]:
        return [entry for slot in self.slots.values() for entry in slot.panel()]

    def controls(self) -> Mapping[str, Control]:
        return self.bindings

    def failure(self) -> str | None:
        """Why the run counts as failed, if some brain only ever failed."""
        return next(filter(None, (slot.failure() for slot in self.slots.values())), None)

    def report(self) -> dict[str, Any]:
        """Findings are in it once the engine is closed."""
        world = self.world
        return {
            "ticks": world.tick,
            "seed": world.seed,
            "checksum": world.checksum(),
            "result": world.result(),
            "brains": {name: slot.report() for name, slot in self.slots.items()},
        }


def _close(slots: Sequence[Slot], until: float) -> None:
    for slot in slots:
        for thinker in slot.thinkers():
            thinker.abandon()
            thinker.lifeline.close()
    for slot in slots:
        slot.close(until)
