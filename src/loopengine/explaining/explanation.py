"""The explanation of one slot on one tick, as data and as text."""

import os
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from ..core.actuators import ValidatedDecision
from ..core.errors import InputError, suggest
from ..core.reasons import WIDTH, Reason
from ..core.writes import writes_by_path
from ..loop.request_log import abridged, answer_data, answer_in_words, reading_in_words
from ..loop.world import Decisions
from ..recording.replay import Replay, open_replay
from ..scene.loading import Source, load_scene
from .history import RecordedRequest, RunHistory, UnloadedBrain, outages
from .percepts import PerceptRebuilder
from .reasons import SECONDS, ReasonFinder, RebuiltRequest

MAX_SENSED_VALUES = 20_000
_MOST_OTHERS = 10


def history_of(replay: Replay, scene: Source | None) -> RunHistory:
    return RunHistory(replay.recording, None if scene is None else load_scene(scene))


def answer_of(request: RecordedRequest, decisions: Decisions) -> Mapping[str, Any] | None:
    """A request's answer as data, or None if none came. `decisions` are those of the tick on which it landed."""
    entry = request.entry
    if isinstance(entry.answer, dict):
        return dict(abridged(entry.answer, MAX_SENSED_VALUES))
    if entry.outcome == "applied":
        return answer_data(decisions.get(entry.slot))
    return {} if entry.outcome == "unused" else None


def explain_tick(
    path: str | os.PathLike[str],
    slot: str,
    tick: int,
    *,
    why_not: str | None = None,
    scene: Source | None = None,
    seconds: float = SECONDS,
) -> dict[str, Any]:
    """What `explain --json` prints: the request that landed on `tick`, the slot's newest, and a stand-in's."""
    replay = open_replay(path, scene)
    history = history_of(replay, scene)
    name = slot.partition(".")[0]
    if name not in history.slots:
        raise InputError(f'{path} has no slot "{slot}"{suggest(slot, history.slots)}')
    if not 0 <= tick < replay.ticks:
        raise InputError(f"{path} has {replay.ticks} ticks, counted from 0, so there is no tick {tick}")
    requests = _requests_of(history, slot)
    logged = replay.recording.header.has_requests
    periods = outages(requests, logged, replay.ticks).get(slot, ())
    outage = next(([first, end] for first, end in periods if first <= tick < end), None)
    earlier = sorted((one for one in requests if one.asked <= tick), key=lambda one: one.asked)
    newest = {one.entry.fallback: one for one in earlier if outage or not one.entry.fallback}
    applied = [one for one in earlier if one.entry.outcome == "applied" and one.landed <= tick]
    in_force = max(reversed(applied), key=lambda one: one.landed, default=None)
    chosen = [newest[fallback] for fallback in sorted(newest)]
    if in_force and in_force.landed == tick and in_force not in chosen:
        chosen.insert(0, in_force)
    others = [one for one in earlier if (one.landed >= tick or one is in_force) and one not in chosen]
    with ReasonFinder(history, seconds) as finder:
        if why_not and not any(map(finder.can_explain, chosen)):
            raise InputError(
                f'--why-not needs reasons, and the recording has none for "{slot}" on tick {tick}. They come from a'
                " brain such as asp in a local run; a networked match records only what each player sent"
            )
        described = [_describe(replay, history, finder, request, why_not) for request in chosen]
    decision = _play_tick(replay, history, slot, tick).get(slot)
    return {
        "slot": slot,
        "tick": tick,
        "decision": decision and answer_data(decision),
        "stand_in": bool(decision and decision.stand_in),
        "outage": outage,
        "requests": described,
        "other_requests": [history.fate(one) for one in others[-_MOST_OTHERS:]],
        "next_request": min((one.asked for one in requests if one.asked > tick), default=None),
    }


def _requests_of(history: RunHistory, slot: str) -> list[RecordedRequest]:
    """The requests of a slot or an element. One that served a whole batch counts as each element's own."""
    name, requests, elements = slot.partition(".")[0], [], dict[str, None]()
    for request in history.requests():
        if request.entry.slot == slot:
            requests.append(request)
        elif request.slot == name and slot != name and history.is_batch(request):
            requests.append(request._replace(entry=msgspec.structs.replace(request.entry, slot=slot)))
        elif request.slot == name:
            elements[request.entry.slot] = None
    if not requests and (elements or slot != name):
        has = "has a brain for each element" if slot == name else f'has no request under "{slot}"'
        raise InputError(f'the slot "{name}" {has}{suggest(slot, elements or [name])}')
    return requests


def _play_tick(replay: Replay, history: RunHistory, slot: str, tick: int) -> Decisions:
    """The decisions of a tick. Where a batch has written to the element `slot`, those writes stand under its name."""
    replay.seek(tick)
    decisions = replay.step() if tick < replay.ticks else {}
    name, _, key = slot.partition(".")
    if not key or slot in decisions:
        return decisions
    element = f"{history.spec_at(name, tick)[1].slot.each}.{key}."
    own = [one for writer, one in decisions.items() if writer.partition(".")[0] == name]
    writes = {
        path: value for one in own for path, value in writes_by_path(one.set) if path.startswith(element)
    }
    return {slot: ValidatedDecision(writes)} if writes else {}


def _describe(
    replay: Replay, history: RunHistory, finder: ReasonFinder, request: RecordedRequest, why_not: str | None
) -> dict[str, Any]:
    entry, spec = request.entry, history.spec_of(request)
    rebuilder = PerceptRebuilder(replay, history, [request.slot], request.asked)
    percept, notes, reasons = rebuilder.percept(request), history.caveats(request), []
    context = rebuilder.context(request)
    answer = answer_of(request, _play_tick(replay, history, entry.slot, request.landed))
    if percept is None:
        notes.append(f"There was no element {entry.slot} on tick {request.asked}.")
    elif context and finder.can_explain(request):
        reasons = finder.find(RebuiltRequest(request, percept, context), answer, why_not)
    elif spec.brain is UnloadedBrain and entry.evidence is not None:
        notes.append(
            "This brain gives reasons, but is not installed. To run its code, name its scene with --scene."
        )
    return {
        "brain": spec.label,
        "fallback": entry.fallback,
        "asked": request.asked,
        "landed": request.landed,
        "outcome": entry.outcome,
        "cause": entry.cause,
        "summary": history.fate(request),
        "percept_tick": None if percept is None else percept.tick,
        "percept": {key: abridged(percept[key], MAX_SENSED_VALUES) for key in percept} if percept else {},
        "answer": answer,
        "proven": entry.proven,
        "reasons": [reason._asdict() for reason in reasons],
        "notes": notes,
    }


def as_text(explanation: Mapping[str, Any]) -> str:
    """The result of `explain_tick` for a terminal. A recording's control characters are shown escaped."""
    lines = (part for line in _lines(explanation) for part in line.split("\n"))
    return "\n".join("".join(c if c.isprintable() else repr(c)[1:-1] for c in line) for line in lines)


def _lines(explanation: Mapping[str, Any]) -> Iterator[str]:
    tick, decision, outage = explanation["tick"], explanation["decision"], explanation["outage"]
    yield f"{explanation['slot']}, tick {tick}"
    if outage:
        yield f"The slot was uncovered from tick {outage[0]} to tick {outage[1] - 1}."
    if decision is None:
        yield "Nothing was written on this tick."
    else:
        title = "Written on this tick" + ", by the fallback" * explanation["stand_in"]
        yield from Reason(title, answer_in_words(decision)).as_text()
    if not explanation["requests"]:
        later = explanation["next_request"]
        yield "The slot has no request up to this tick." + f" Its first is on tick {later}." * (
            later is not None
        )
    for request in explanation["requests"]:
        yield ""
        yield f"{'The fallback' if request['fallback'] else 'The brain'} {request['brain']}. {request['summary']}"
        yield from (f"note: {note}" for note in request["notes"])
        if request["percept"]:
            ahead = ", as anticipated" * (request["percept_tick"] != request["asked"])
            readings = [line for pair in request["percept"].items() for line in _reading_lines(*pair)]
            yield from Reason(f"Percept of tick {request['percept_tick']}{ahead}", readings).as_text()
        if request["answer"] is not None:
            title = (
                "Answer" if request["proven"] else "Answer, the best found before the search was cut short"
            )
            yield from Reason(title, answer_in_words(request["answer"])).as_text()
        for reason in request["reasons"]:
            yield from Reason(**reason).as_text()
    if explanation["other_requests"]:
        yield ""
        yield from Reason("Other requests in force or in flight", explanation["other_requests"]).as_text()


def _reading_lines(name: str, value: Any) -> list[str]:
    lines = f"{name} = {reading_in_words(value)}".split("\n")
    return [
        part
        for line in lines
        for part in textwrap.wrap(line, WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    ]
