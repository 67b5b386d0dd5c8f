"""A networked scene in the frame benchmark: a whole local match, with one of its clients on the screen."""

from collections.abc import Sequence
from time import perf_counter

from ...core.errors import RunError
from ...core.picture import Picture
from ...loop.game_loop import PanelEntry, Stop
from ...loop.spec import Mode
from ...loop.world import Decisions
from ...net.client.dashboard import link_entry
from ...net.local.match import LocalMatch
from ...scene.model import Scene
from ...view.viewer import Screen
from .trial import Stopwatch, Trial


class _TimedMatch(LocalMatch):
    """Notes how long each client's part of a tick takes."""

    def __init__(self, scene: Scene, stop: Stop) -> None:
        super().__init__(scene, Mode(), stop=stop)
        self.client_seconds: dict[str, float] = {}

    def _tick_client(self, slot: str) -> None:
        begun = perf_counter()
        super()._tick_client(slot)
        self.client_seconds[slot] = perf_counter() - begun


class _ClientStopwatch(Stopwatch):
    """Times a tick as the server's part, this client's inline brain, and the rest of this client's part."""

    def __init__(self, match: _TimedMatch, slot: str) -> None:
        self._match, self._client = match, match.clients[slot]
        super().__init__(self._client.engine, match.room.engine)

    def tick(self) -> None:
        match, costs, thought = self._match, self._trial.costs, self._inline_seconds()
        begun = perf_counter()
        match.tick()
        took, think = perf_counter() - begun, self._inline_seconds() - thought
        costs["think"].append(think)
        costs["client"].append(max(0.0, match.client_seconds[self._client.slot] - think))
        costs["server"].append(took - sum(match.client_seconds.values()))
        if prediction := self._client.prediction:
            self._acted |= self._client.slot in prediction.applied.get(prediction.world.tick - 1, ())

    @property
    def over(self) -> bool:
        return self._match.over

    def draw(self) -> Picture:
        return self._match.presenters[self._client.slot].draw()

    def panel(self) -> Sequence[PanelEntry]:
        return [link_entry(self._client, None), *self._client.engine.panel()]


def play_networked(scene: Scene, slot: str, screen: Screen, ticks: int, capped: bool, stop: Stop) -> Trial:
    """Play a new match. The trial's `log` and `checksum` are the server's, so a baseline replays the final game."""
    log: list[Decisions] = []
    with _TimedMatch(scene, stop) as match:
        match.room.listeners.append(lambda _, decisions: log.append(decisions))
        trial = _ClientStopwatch(match, slot).play(screen, ticks, capped, stop)
        match.server.end(match.network.now)
    if cause := match.failure():
        raise RunError(cause)
    report = match.report()
    client = report["clients"][slot]
    trial.log, trial.checksum = log, report["checksum"]
    trial.slots = report["brains"]
    trial.network = {
        "rewinds": match.room.rewinds,
        "rewound": sum(inputs["rewound"] for inputs in report["inputs"].values()),
        "substituted": sum(inputs["substituted"] for inputs in report["inputs"].values()),
        "corrections": client["corrections"],
        "rtt_ms": client["rtt_ms"],
        "visible_error": client["visible_error"]["mean"],
    }
    return trial
