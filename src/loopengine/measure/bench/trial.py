"""One timed stretch of a game on a screen: with its brains, or replaying their decisions without them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, NamedTuple, cast

from ...core.picture import Picture
from ...loop.engine import Engine
from ...loop.game_loop import Control, GameLoop, PanelEntry, Stop
from ...loop.slots import BrainSlot, Slot
from ...loop.stats import SlotStats
from ...loop.thinker import Thinker
from ...loop.timings import Timings
from ...loop.world import Decisions
from ...view.viewer import Screen, Viewer


class Frame(NamedTuple):
    """`seconds` passed since the frame before, of which drawing took `draw`."""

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
    """All durations are in seconds."""

    frames: list[Frame] = field(default_factory=list)
    costs: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """What each tick spent on `sense`, `think` (in the loop's own thread), `act` and `step`."""
    log: list[Decisions] = field(default_factory=list)
    latencies: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    """By slot and phase. The phase `total` is from percept to decision."""
    slots: dict[str, dict[str, Any]] = field(default_factory=dict)
    late_ticks: int = 0
    checksum: str = ""


class Stopwatch:
    """An engine as a `Playable` whose ticks are timed in parts."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.title, self.tick_rate, self.keys = engine.title, engine.tick_rate, engine.keys
        self._spent = {"think": 0.0, "step": 0.0}
        self._replayed: Sequence[Decisions] | None = None
        self._trial = Trial()
        self._acted = False
        self._time(engine.world.game, "step")
        self._tallies: dict[str, SlotStats] = {}
        self._timed: set[Thinker] = set()
        # The elements of a slot with `each` come and go, and so do their brains.
        self._changing = [s for s in engine.slots.values() if isinstance(s, BrainSlot) and s.spec.slot.each]
        self._adopt(engine.slots.values())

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
        for tally in self._tallies.values():
            _keep_samples(tally)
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
        for name, tally in self._tallies.items():
            phases = {"total": tally.latency, **tally.phases}
            trial.latencies[name] = {phase: cast(Samples, s).kept.copy() for phase, s in phases.items()}
        trial.slots = {name: slot.report() for name, slot in self._engine.slots.items()}
        trial.late_ticks, trial.checksum = game_loop.late_ticks, self._engine.world.checksum()
        return trial

    def tick(self) -> None:
        engine, trial, spent = self._engine, self._trial, self._spent
        spent["think"] = spent["step"] = 0.0
        begun = perf_counter()
        decisions = engine.gather() if self._replayed is None else self._replayed[len(trial.log)]
        gathered = perf_counter()
        engine.advance(decisions)
        advanced = perf_counter()
        costs = {"sense": gathered - begun - spent["think"], "act": advanced - gathered - spent["step"]}
        for part, seconds in (costs | spent).items():
            trial.costs[part].append(seconds)
        trial.log.append(decisions)
        self._acted |= bool(decisions)
        self._adopt(self._changing)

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

    def _adopt(self, slots: Iterable[Slot]) -> None:
        for thinker in {thinker for slot in slots for thinker in slot.thinkers()} - self._timed:
            self._timed.add(thinker)
            self._time(thinker.lifeline.hosted, "think")
            if thinker.tally.name not in self._tallies:
                self._tallies[thinker.tally.name] = thinker.tally
                _keep_samples(thinker.tally)

    def _requests(self) -> int:
        return sum([tally.requests for tally in self._tallies.values()])

    def _time(self, owner: object, method: str) -> None:
        """Wrapping from outside keeps the cost of a stopwatch out of every run that is not a benchmark."""
        call: Callable[..., Any] = getattr(owner, method)

        def timed(*arguments: Any) -> Any:
            begun = perf_counter()
            try:
                return call(*arguments)
            finally:
                self._spent[method] += perf_counter() - begun

        setattr(owner, method, timed)


def _keep_samples(tally: SlotStats) -> None:
    tally.latency, tally.phases = Samples(), defaultdict(Samples)
