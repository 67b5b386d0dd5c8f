"""The link simulator: delay, jitter, loss, duplicates, reordering, outages and recorded traces."""

import heapq
import math

from ...core.rng import Rng, derive_seed
from ..protocol.wire import UDP_HEADERS
from ..settings import LinkSettings, NetSettings
from .link_trace import DelayTrace, DeliveryTrace, read_trace

REORDER_SECONDS = 0.05
MAX_IN_FLIGHT = 4096
DELIVERY_BYTES, LONGEST_QUEUE_MS = 1500, 1000
"""What one line of a Mahimahi trace delivers, and the longest that a packet waits for its turn before it is lost."""


class Link:
    """One direction. Packets go in by `put` and come out by `take`, once the time is `due`."""

    def __init__(self, settings: LinkSettings | None = None, seed: int = 0) -> None:
        self.settings = settings or LinkSettings()
        self.epoch = math.inf
        """The time at which the match started, from which outages and the trace count."""
        self.cut = False
        self.due = math.inf
        self._rng = Rng(seed)
        self._flying: list[tuple[float, int, bytes]] = []
        self._count = 0
        self._losing = False
        self._trace = read_trace(self.settings.trace) if self.settings.trace else None
        self._queued_until = 0
        """Under a Mahimahi trace: where the last packet ends, in the bytes of all deliveries since the start."""

    @property
    def settings(self) -> LinkSettings:
        return self._settings

    @settings.setter
    def settings(self, settings: LinkSettings) -> None:
        # Every packet reads these, and a pydantic model's attributes are slow.
        self._settings = settings
        self._drops = settings.loss, settings.burst, settings.outages
        self._delays = settings.delay_ms, settings.jitter_ms, settings.reorder, settings.duplicate

    def put(self, packet: bytes, now: float) -> None:
        loss, burst, outages = self._drops
        if self.cut or (loss and self._loses(loss, burst)) or len(self._flying) >= MAX_IN_FLIGHT:
            return
        for outage in outages:
            if outage.covers((now - self.epoch) * 1000):
                return
        traced = self._traced_delay(self._trace, len(packet), now) if self._trace else 0
        if traced is None:
            return
        (delay_ms, jitter_ms, reorder, duplicate), rng = self._delays, self._rng
        for _ in (1, 2) if duplicate and rng.random() < duplicate else (1,):
            ms = delay_ms + traced
            if jitter_ms:
                ms = max(0.0, ms + rng.uniform(-jitter_ms, jitter_ms))
            held = REORDER_SECONDS if reorder and rng.random() < reorder else 0
            self._count += 1
            heapq.heappush(self._flying, (now + ms / 1000 + held, self._count, packet))
        self.due = self._flying[0][0]

    def take(self) -> tuple[bytes, float]:
        """The next packet, and when it arrives."""
        at, _, packet = heapq.heappop(self._flying)
        self.due = self._flying[0][0] if self._flying else math.inf
        return packet, at

    def _traced_delay(self, trace: DelayTrace | DeliveryTrace, size: int, now: float) -> float | None:
        """The ms that the trace adds, or None if it loses the packet. Before the match it loses none."""
        ms = (now - self.epoch) * 1000
        if isinstance(trace, DelayTrace):
            delay, loss = trace.at(max(0, ms))
            return None if ms >= 0 and loss and self._rng.random() < loss else delay
        if ms < 0:
            return 0
        end = max(self._queued_until, trace.first_from(ms) * DELIVERY_BYTES) + size + UDP_HEADERS
        if (delay := trace.time_of((end - 1) // DELIVERY_BYTES) - ms) > LONGEST_QUEUE_MS:
            return None
        self._queued_until = end
        return delay

    def _loses(self, loss: float, burst: float) -> bool:
        """Gilbert's two-state chain, whose long-run share of losses is `loss`."""
        chance = loss
        if burst > 1 and loss < 1:
            recover = min(1 / burst, (1 - loss) / loss)
            chance = 1 - recover if self._losing else recover * loss / (1 - loss)
        self._losing = self._rng.random() < chance
        return self._losing


def links_for(net: NetSettings, slot: str, seed: int) -> tuple[Link, Link]:
    """A client's links, up and down."""
    return (
        Link(net.link_of(slot, "up"), derive_seed(seed, f"{slot}/up")),
        Link(net.link_of(slot, "down"), derive_seed(seed, f"{slot}/down")),
    )
