"""The inspector: a recording as one HTML page that loads nothing.

The page's data is blocks of deflated JSON in base64, so no text of a user's is ever markup. It inflates only the
block `index` when it opens, and the others when a tick needs them:

| block | holds |
| --- | --- |
| `index` | the ticks shown, the lanes, and a column for each figure of the requests, which are in the order asked |
| `files` | the images and sounds |
| `ticks N` | `BLOCK` ticks: each one's picture, and the decisions written on it |
| `requests N` | `BLOCK` requests: each one's percept, answer and fate in words |
| `reasons N` | the reasons of those requests, by their number |
"""

import base64
import html
import itertools
import os
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from importlib import resources
from time import perf_counter
from typing import Any

import msgspec

from ..core.errors import InputError
from ..core.outputs import output_file, writing
from ..loop.request_log import abridged, answer_data, answer_in_words, reading_in_words
from ..recording.replay import Replay, open_replay
from ..scene.loading import Source
from ..view.web.encoding import PictureEncoder
from .explanation import answer_of, history_of
from .history import RecordedRequest, RunHistory, outages
from .percepts import PerceptRebuilder
from .reasons import ReasonFinder, RebuiltRequest

BLOCK = 250
MAX_REQUESTS, MAX_PAGE_BYTES = 1_000_000, 100 << 20
REASON_SECONDS, MAX_REASONED = 60.0, 5000
"""The reasons of one page get this long in all, and cover at most this many requests. Failures come first."""
_MOST_ITEMS = 1000
_SHORTER = "give --start and --seconds for a part of it"


class InspectorPage:
    """The text of the page is `html`. A notebook shows the object inline."""

    def __init__(self, text: str) -> None:
        self.html = text

    def save(self, path: str | os.PathLike[str], force: bool = False) -> None:
        with output_file(path, force) as file, writing(file):
            file.write_bytes(self.html.encode())

    def _repr_html_(self) -> str:
        frame = 'title="Inspector" sandbox="allow-scripts" style="width: 100%; height: 720px; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'


def inspect_recording(
    path: str | os.PathLike[str], *, scene: Source | None = None, start: int = 0, seconds: float | None = None
) -> InspectorPage:
    """The page that `replay --html` writes, from the tick `start` on, for `seconds` of game time or to the end."""
    replay = open_replay(path, scene)
    if not 0 <= start <= replay.ticks or not (seconds is None or 0 <= seconds < 1e12):
        raise InputError(f"start is a tick from 0 to {replay.ticks}, and seconds is 0 or more")
    last = (
        replay.ticks
        if seconds is None
        else min(replay.ticks, start + round(seconds * replay.world.tick_rate))
    )
    return build_page(replay, history_of(replay, scene), start, last)


def build_page(replay: Replay, history: RunHistory, first: int, last: int) -> InspectorPage:
    """The page for the ticks from `first` until `last` have run. The replay is left at `last`."""
    blocks = _PageBuilder(replay, history, first, last).build()
    own, views = resources.files(__package__), resources.files("loopengine.view.web")
    parts = {
        "style": (own / "inspector.css").read_text("utf-8"),
        "script": (views / "pictures.js").read_text("utf-8") + (own / "inspector.js").read_text("utf-8"),
        "data": "\n".join(
            f'<script type="text/plain" id="{name}">{text}</script>' for name, text in blocks.items()
        ),
    }
    return InspectorPage((own / "inspector.html").read_text("utf-8").format(**parts))


class _PageBuilder:
    def __init__(self, replay: Replay, history: RunHistory, first: int, last: int) -> None:
        self._replay, self._history, self._first, self._last = replay, history, first, last
        self._blocks: dict[str, str] = {}
        self._bytes = 0
        self._open: dict[str, list[Any]] = defaultdict(list)
        self._counts: dict[str, Iterator[int]] = defaultdict(itertools.count)
        self._requests = self._select()
        self._rebuilt: dict[int, RebuiltRequest] = {}
        self._answers: dict[int, Mapping[str, Any] | None] = {}

    def build(self) -> dict[str, str]:
        with ReasonFinder(self._history) as finder:
            numbers = [number for number, one in enumerate(self._requests) if finder.can_explain(one)]
            numbers.sort(key=lambda number: self._requests[number].entry.outcome == "applied")
            self._play(set(numbers[:MAX_REASONED]))
            explained = self._add_reasons(finder, numbers)
        self._store("index", self._index(len(numbers) - explained))
        return self._blocks

    def _select(self) -> list[RecordedRequest]:
        """The requests that reach into the ticks shown, after each slot's last one before them."""
        before, chosen = {}, []
        for request in self._history.requests():
            if request.landed < self._first:
                if request.entry.slot == request.slot:
                    before[request.slot, request.entry.fallback] = request
            elif request.asked <= self._last:
                chosen.append(request)
                if len(chosen) > MAX_REQUESTS:
                    raise InputError(f"the page would hold over {MAX_REQUESTS:,} requests; {_SHORTER}")
        return sorted([*before.values(), *chosen], key=lambda request: request.asked)

    def _play(self, reasoned: set[int]) -> None:
        replay, requests, encoder = self._replay, self._requests, PictureEncoder()
        files: dict[int, Any] = {}
        begin = min(self._first, requests[0].asked) if requests else self._first
        rebuilder = PerceptRebuilder(replay, self._history, list(self._history.slots), begin)
        landing: dict[int, list[int]] = defaultdict(list)
        for number in reasoned:
            landing[requests[number].landed].append(number)
        number = 0
        for tick in range(begin, self._last + 1):
            while number < len(requests) and requests[number].asked == tick:
                self._add_request(number, rebuilder, number in reasoned)
                number += 1
            frame = None
            if tick >= self._first:
                frame = encoder.encode(replay.world.draw(), whole=(tick - self._first) % BLOCK == 0)
                files |= frame.pop("files", {})
            decisions = rebuilder.step() if tick < self._last else {}
            self._answers |= {one: answer_of(requests[one], decisions) for one in landing.pop(tick, ())}
            if frame is not None:
                written = {name: answer_in_words(answer_data(one)) for name, one in decisions.items()}
                self._append("ticks", [frame, written])
        for name in list(self._open):
            self._flush(name)
        self._store("files", files)

    def _add_request(self, number: int, rebuilder: PerceptRebuilder, reasoned: bool) -> None:
        request, history = self._requests[number], self._history
        entry, percept = request.entry, rebuilder.percept(request)
        readings = (
            {}
            if percept is None
            else {name: reading_in_words(abridged(percept[name], 400)) for name in percept}
        )
        # None stands for the decision that is written on the tick of landing.
        answer = answer_of(request, {}) if entry.answer is not None or entry.outcome != "applied" else None
        ahead = 0 if percept is None else percept.tick - request.asked
        words = None if answer is None else answer_in_words(answer)
        label, fate = history.spec_of(request).label, history.fate(request)
        self._append(
            "requests", [label, history.caveats(request), ahead, entry.proven, words, fate, readings]
        )
        if reasoned and percept is not None and (context := rebuilder.context(request)):
            self._rebuilt[number] = RebuiltRequest(request, percept, context)

    def _add_reasons(self, finder: ReasonFinder, numbers: list[int]) -> int:
        """Store the reasons of as many requests as the time allows, and say how many."""
        found: dict[int, dict[int, Any]] = defaultdict(dict)
        until = perf_counter() + REASON_SECONDS
        for number in filter(self._rebuilt.__contains__, numbers):
            if perf_counter() > until:
                break
            reasons = finder.find(self._rebuilt.pop(number), self._answers.get(number))
            found[number // BLOCK][number] = [
                (title, [*lines[:_MOST_ITEMS], *["..."] * (len(lines) > _MOST_ITEMS)], inline)
                for title, lines, inline in reasons
            ]
        for block, reasons_by_number in found.items():
            self._store(f"reasons-{block}", reasons_by_number)
        return sum(map(len, found.values()))

    def _index(self, unexplained: int) -> dict[str, Any]:
        history, requests, recording = self._history, self._requests, self._replay.recording
        names = {
            name: number for number, name in enumerate(dict.fromkeys(one.entry.slot for one in requests))
        }
        notes = ["The recording is cut short."] * recording.cut_short
        if unexplained:
            notes.append(
                f"There was no time for the reasons of {unexplained:,} requests. `loopengine explain` gives them,"
                " and so does a page of fewer ticks."
            )
        return {
            "title": abridged(recording.path.name),
            "first": self._first,
            "last": self._last,
            "rate": self._replay.world.tick_rate,
            "block": BLOCK,
            "notes": notes,
            "lanes": [
                {"name": name, "brains": [(tick, spec.label) for tick, spec in brains]}
                for name, brains in history.slots.items()
            ],
            "outages": outages(requests, recording.header.has_requests, self._last + 1),
            "names": list(names),
            "name": [names[one.entry.slot] for one in requests],
            "askedAfter": [b - a for a, b in itertools.pairwise([0, *(one.asked for one in requests)])],
            "waited": [one.entry.waited for one in requests],
            "outcome": [_mark(one) for one in requests],
            "fallback": [int(one.entry.fallback) for one in requests],
        }

    def _append(self, name: str, item: Any) -> None:
        self._open[name].append(item)
        if len(self._open[name]) == BLOCK:
            self._flush(name)

    def _flush(self, name: str) -> None:
        self._store(f"{name}-{next(self._counts[name])}", self._open.pop(name))

    def _store(self, name: str, data: Any) -> None:
        self._blocks[name] = text = base64.b64encode(zlib.compress(msgspec.json.encode(data))).decode()
        self._bytes += len(text)
        if self._bytes > MAX_PAGE_BYTES:
            raise InputError(f"the page would exceed {MAX_PAGE_BYTES >> 20} MB; {_SHORTER}")


def _mark(request: RecordedRequest) -> str:
    """How the timeline draws a request. `slow` was applied after its soft deadline."""
    entry = request.entry
    return "slow" if entry.outcome == "applied" and entry.cut is not None else entry.outcome
