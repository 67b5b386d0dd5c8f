"""One timed stretch of a game on a screen: with its brains, or replaying their decisions without them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, NamedTuple, cast

from ...core.picture import Picture
from ...loop.engine import Engine
from ...loop.game_loop import Control, GameLoop, PanelEntry, Stop
from ...loop.timings import Timings
from ...loop.world import Decisions
from ...view.viewer import Screen, Viewer


class Frame(NamedTuple):
    """One drawn frame. `seconds` is the time since the frame before, and `draw` the part of it spent drawing."""

    tick: int
    seconds: float
    draw: float
    sensed: bool
    acted: bool


class Samples(Timings):
    """Timings that also keep each duration, for plots and for pooling rounds."""

    def __init__(self) -> None:
        super().__init__()
        self.kept: list[float] = []

    def add(self, seconds: float) -> None:
        self.kept.append(seconds)
        super().add(seconds)


@dataclass
class Trial:
    """What was measured in one stretch of a game. All durations are in seconds."""

    frames: list[Frame] = field(default_factory=list)
    costs: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """What each tick spent on `sense`, `think` (in the loop's own thread), `act` and `step`; in a
    networked match, on `think`, `client` and `server`."""
    log: list[Decisions] = field(default_factory=list)
    latencies: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    """By slot and phase. The phase `total` is from percept to decision."""
    slots: dict[str, dict[str, Any]] = field(default_factory=dict)
    late_ticks: int = 0
    checksum: str = ""
    network: dict[str, Any] = field(default_factory=dict)
    """In a networked match, what its link caused."""


class Stopwatch:
    """An engine as a `Playable` whose ticks are timed in parts. The brains of `others` get their latencies kept."""

    def __init__(self, engine: Engine, *others: Engine) -> None:
        self._engine = engine
        self.title, self.tick_rate, self.keys = engine.title, engine.tick_rate, engine.keys
        self._replayed: Sequence[Decisions] | None = None
        self._trial = Trial()
        self._acted = False
        self._pools = [pool for slot in engine.slots.values() for pool in slot.pools()]
        for pool in self._pools:
            pool.time_inline_calls()
        more = [
            pool for other in others for slot in other.slots.values() for pool in slot.pools() if pool.runners
        ]
        self._stats = [pool.stats for pool in (*self._pools, *more)]

    def play(
        self,
        screen: Screen,
        ticks: int,
        capped: bool,
        stop: Stop,
        replayed: Sequence[Decisions] | None = None,
    ) -> Trial:
        """Play `ticks` ticks, or until the game ends. Closing the view counts as a request to stop."""
        trial = self._trial = Trial()
        self._replayed, self._acted = replayed, False
        for stats in self._stats:
            stats.latency, stats.phases = Samples(), defaultdict(Samples)
        game_loop = GameLoop(self, ticks=ticks, stop=stop)
        last, requests = None, self._requests()

        def on_frame(begun: float, out: float) -> None:
            nonlocal last, requests
            if last is not None:
                before, requests = requests, self._requests()
                frame = Frame(game_loop.ticks, out - last, out - begun, requests > before, self._acted)
                trial.frames.append(frame)
                self._acted = False
            last = out

        viewer = Viewer(game_loop, pausable=False)
        viewer.play(screen, capped, on_frame)
        stop.requested |= viewer.closed
        for stats in self._stats:
            phases = {"total": stats.latency, **stats.phases}
            trial.latencies[stats.name] = {phase: cast(Samples, s).kept.copy() for phase, s in phases.items()}
        trial.slots = {name: slot.report() for name, slot in self._engine.slots.items()}
        trial.late_ticks, trial.checksum = game_loop.late_ticks, self._engine.world.checksum()
        return trial

    def tick(self) -> None:
        engine, trial, thought = self._engine, self._trial, self._inline_seconds()
        begun = perf_counter()
        decisions = engine.gather() if self._replayed is None else self._replayed[len(trial.log)]
        gathered = perf_counter()
        engine.world.apply(decisions)
        applied = perf_counter()
        engine.world.step()
        stepped, think = perf_counter(), self._inline_seconds() - thought
        costs = {
            "sense": gathered - begun - think,
            "act": applied - gathered,
            "think": think,
            "step": stepped - applied,
        }
        for part, seconds in costs.items():
            trial.costs[part].append(max(0.0, seconds))
        trial.log.append(decisions)
        self._acted |= bool(decisions)

    @property
    def over(self) -> bool:
        return self._engine.over

    def draw(self) -> Picture:
        return self._engine.draw()

    def panel(self) -> Sequence[PanelEntry]:
        if self._replayed is None:
            return self._engine.panel()
        return [PanelEntry("baseline", "replaying", ["the same decisions, with no brain"])]

    def controls(self) -> Mapping[str, Control]:
        return {}

    def _requests(self) -> int:
        return sum([pool.stats.requests for pool in self._pools])

    def _inline_seconds(self) -> float:
        """The time that brains inside the tick have thought so far."""
        return sum([pool.stats.thinking.total for pool in self._pools if pool.executor == "inline"])
