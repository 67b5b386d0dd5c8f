"""The slots and the requests of a recording."""

import bisect
import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ..core.brain import Brain
from ..core.errors import InputError, explain
from ..core.percept import Percept
from ..loop.request_log import LoggedRequest
from ..loop.spec import SlotSettings, SlotSpec
from ..recording.format import Recording
from ..scene.document import Origin, locate
from ..scene.model import MAX_SLOTS, Scene
from ..scene.slots import slot_spec, with_rivals

_SLOT_KEYS = (*SlotSettings.model_fields.keys() - {"model"}, "fallback")
_BATCH = re.compile(r"#\d+$")
_OUTCOMES = {
    "applied": "applied",
    "stale": "stale, so dropped",
    "late": "late, so dropped",
    "refused": "refused",
    "failed": "failed",
    "unused": "not played then, since the slot was covered",
    "unfinished": "unfinished",
}


class UnloadedBrain(Brain):
    """Stands for a brain whose code is not installed, or whose settings are no longer valid."""

    def think(self, percept: Percept) -> None:
        return None


class RecordedRequest(NamedTuple):
    landed: int
    """The tick on which the answer came."""
    entry: LoggedRequest

    @property
    def asked(self) -> int:
        return self.landed - self.entry.waited

    @property
    def slot(self) -> str:
        """The scene's name for the slot, without an element's key."""
        return self.entry.slot.partition(".")[0]


class RunHistory:
    """Loads only installed brains, and those of `scene`, which the user has named."""

    def __init__(self, recording: Recording, scene: Scene | None = None) -> None:
        self.recording, self.scene = recording, scene
        header = recording.header
        tables = header.scene.get("brains") or {}
        if not isinstance(tables, dict) or len(tables) > MAX_SLOTS:
            raise recording.damaged("its scene's slots are no mapping")
        self._ranks = {name: rank for rank, name in enumerate(tables)}
        current = with_rivals([self._spec(name, table) for name, table in tables.items()])
        self.slots: dict[str, list[tuple[int, SlotSpec]]] = {
            name: [(0, spec)] for name, spec in current.items()
        }
        """By slot, each of its brains with the tick on which it came in."""
        for tick, swap in recording.swaps():
            if swap.slot not in self.slots:
                raise recording.damaged("a brain is swapped into a slot that is not there")
            current = with_rivals([*(current | {swap.slot: self._spec(swap.slot, swap.table)}).values()])
            self.slots[swap.slot].append((tick, current[swap.slot]))
        self.networked = "net" in header.scene or bool(header.remote)
        players = [name for name, spec in current.items() if spec.slot.actuators and not spec.slot.each]
        self.remote = set(header.remote if header.has_requests else players if self.networked else ())

    def spec_at(self, slot: str, tick: int) -> tuple[int, SlotSpec]:
        """The slot as it was on a tick, and the tick since which it had been so."""
        brains = self.slots[slot]
        return brains[max(0, bisect.bisect(brains, tick, key=lambda one: one[0]) - 1)]

    def spec_of(self, request: RecordedRequest) -> SlotSpec:
        spec = self.spec_at(request.slot, request.asked)[1]
        return spec.fallback if request.entry.fallback and spec.fallback else spec

    def is_remote(self, request: RecordedRequest) -> bool:
        return request.slot in self.remote and not request.entry.fallback

    def is_batch(self, request: RecordedRequest) -> bool:
        """Whether one request served all elements of a slot with `each`, or all those of one class."""
        name = request.entry.slot
        return bool(self.spec_of(request).slot.each) and bool(name == request.slot or _BATCH.search(name))

    def requests(self) -> Iterator[RecordedRequest]:
        """All requests, in the order in which their answers came."""
        recording, tick = self.recording, 0
        logged = recording.header.has_requests
        read = self._logged if logged else self._inferred
        for chapter in recording.chapters:
            known: list[list[LoggedRequest]] = []
            for span in recording.spans(chapter):
                known += (read(bytes(raw)) for raw in (span.new_requests if logged else span.new_decisions))
                numbers = span.requests if logged else span.decisions
                if len(numbers) != len(span.decisions) or max(numbers) >= len(known):
                    raise recording.damaged("a tick refers to requests that are not there")
                for number in numbers:
                    yield from (
                        RecordedRequest(tick, entry) for entry in known[number] if entry.waited <= tick
                    )
                    tick += 1
        for entry in self._logged(raw) if (raw := recording.last_requests()) else ():
            if entry.waited <= tick:
                yield RecordedRequest(tick, entry)

    def fate(self, request: RecordedRequest) -> str:
        """When a request was asked and what became of it, in one sentence."""
        entry, landed = request.entry, request.landed
        if not self.recording.header.has_requests:
            return f"Its decision was applied on tick {landed}."
        outcome, cause = _OUTCOMES[entry.outcome], entry.cause
        if self.is_remote(request):
            what = "its input was applied" if entry.outcome == "applied" else "no valid input came in time"
            return f"On tick {landed} {what}."
        if entry.outcome in ("stale", "late") and entry.cut is not None:
            came = f" The request ended on tick {landed}." * (entry.cut != entry.waited)
            return f"Asked on tick {request.asked}; {outcome} on tick {request.asked + entry.cut}: {cause}.{came}"
        when = "until tick" if entry.outcome == "unfinished" else "on tick"
        return f"Asked on tick {request.asked}; {outcome} {when} {landed}{f': {cause}' * bool(cause)}."

    def caveats(self, request: RecordedRequest) -> list[str]:
        """Where the rebuilt percept may not be the one that the brain had."""
        if self.is_remote(request):
            return [
                "This player was across a network. It sensed its own prediction; the percept is the server's."
            ]
        if not self.recording.header.has_requests:
            return [
                "This recording holds decisions but no requests. The percept is that of the tick of landing, less"
                " `latency_ticks`; in real time the brain may have been asked earlier."
            ]
        if not self.networked or request.entry.fallback:
            return []
        if not self.spec_of(request).slot.actuators:
            return ['An observer also senses "link", which a recording does not hold.']
        return [
            "The percept is of the final game. The brain may have sensed this tick before a rewind changed it."
        ]

    def _logged(self, raw: bytes) -> list[LoggedRequest]:
        entries = self.recording.decode(raw, list[LoggedRequest])
        if any(
            one.slot.partition(".")[0] not in self.slots or min(one.waited, one.lands_in) < 0
            for one in entries
        ):
            raise self.recording.damaged("a request has no slot, or was answered before it was asked")
        return entries

    def _inferred(self, raw: bytes) -> list[LoggedRequest]:
        """A request for each decision of a tick, for a recording that holds no requests."""
        entries = []
        for name, data in self.recording.decode(raw, dict[str, list[Any]]).items():
            if (slot := name.partition(".")[0]) in self.slots:
                spec, stand_in = self.slots[slot][0][1], len(data) > 3 and bool(data[3])
                latency = (spec.fallback if stand_in and spec.fallback else spec).slot.latency_ticks
                waited = latency if isinstance(latency, int) and (stand_in or slot not in self.remote) else 0
                entries.append(LoggedRequest(name, waited, "applied", stand_in, stand_in))
        return entries

    def _spec(self, name: str, table: Any, above: Any = None) -> SlotSpec:
        """A slot from its recorded mapping. `above` is the slot's mapping, when `table` is its fallback's."""
        if not isinstance(table, dict):
            raise self.recording.damaged(f"the slot {name!r:.60} is no mapping")
        origin = Origin(str(self.recording.path), self.recording.path.resolve().parent)
        kind = str(table.get("type")).rpartition(":")[2]
        own = {key: held for key, held in table.items() if key != "fallback"} | {
            "label": table.get("label") or kind
        }
        given = self.scene and self.scene.brains.get(name)
        given = given.fallback if given and above else given
        unloaded = {key: held for key, held in own.items() if key in (*_SLOT_KEYS, "label")}
        if given and given.brain.__name__ == kind.rpartition(".")[2]:
            own["type"] = given.brain
        spec, failure = None, None
        for attempt in (own, unloaded | {"type": UnloadedBrain}):
            try:
                parent = above and locate(above, origin)
                spec = spec or slot_spec(name, self._ranks[name], locate(attempt, origin), False, parent)
            except (InputError, ValueError, TypeError, OSError) as error:
                failure = error
        if spec is None:
            raise self.recording.damaged(
                f"the slot {name!r:.60} is not valid: {explain(failure or ValueError())}"
            )
        fallback = None if above else table.get("fallback")
        return dataclasses.replace(spec, fallback=self._spec(name, fallback, table) if fallback else None)


def outages(requests: Iterable[RecordedRequest], logged: bool, end: int) -> dict[str, list[tuple[int, int]]]:
    """By slot or element, the first tick of each period in which it was uncovered, and the tick after its last.

    Unless the requests were `logged`, a period lasts from a fallback's decision to the slot's next own.
    """
    changes: dict[str, list[tuple[int, bool]]] = defaultdict(list)
    for request in requests:
        entry = request.entry
        if not (logged and entry.fallback):
            if entry.outcome == "late" and entry.cut is not None:
                changes[entry.slot].append((request.asked + entry.cut, True))
            changes[entry.slot].append((request.landed, entry.uncovered))
    found: dict[str, list[tuple[int, int]]] = {}
    for name, steps in changes.items():
        periods, since = found.setdefault(name, []), None
        # An element may have gone, so its last period ends with its last request.
        last = max(steps)[0] + 1 if "." in name else end
        for tick, uncovered in [*sorted(dict(steps).items()), (last, False)]:
            if uncovered and since is None:
                since = tick
            elif not uncovered and since is not None:
                periods.append((since, tick))
                since = None
    return found
