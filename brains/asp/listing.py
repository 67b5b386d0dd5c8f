"""The atoms that a slot's brain gets and gives, for `asp template`."""

import contextlib
from typing import Any

from loopengine import Context, ThinkError
from loopengine.plugin import StateField

from .answers import AnswerDecoder
from .facts import FactEncoder
from .places import Place
from .settings import AspSettings
from .terms import holds_floats, term

MAX_EXAMPLES = 3


def atoms_of(settings: AspSettings, context: Context) -> dict[str, list[dict[str, Any]]]:
    facts, answers = FactEncoder(settings, context, print), AnswerDecoder(settings, context, print, {})
    gets = [
        _entry(place, facts.scale_of(place)) | {"examples": _examples(facts, place)} for place in facts.places
    ]
    if context.key is not None:
        gets.append({"atom": "self(K)", "name": "", "values": "this element's key", "examples": facts.own})
    gives = [_entry(place, place.scale or _scale(place.value_field, settings)) for place in answers.places]
    plans = []
    for name, arguments in answers.actions.items() if context.actuators else ():
        plans.append({"atom": f"applyAction(N,{term(name)})", "name": name, "values": "N orders the steps"})
        plans += [
            {
                "atom": f"actionArgument(N,{term(key)},V)",
                "name": name,
                "values": _values(field, _scale(field, settings)),
            }
            for key, field in arguments.items()
        ]
    return {"facts": gets, "answers": gives, "plans": plans}


def as_comments(slot: str, atoms: dict[str, list[dict[str, Any]]]) -> str:
    """The listing as ASP comments, which can start a program."""
    lines = [f"% Slot {slot!r}"]
    for section, title in (
        ("facts", "It gets these facts"),
        ("answers", "It may derive"),
        ("plans", "Or a plan of"),
    ):
        if atoms[section]:
            width = max(len(entry["atom"]) for entry in atoms[section])
            lines += ["%", f"% {title}:"]
            for entry in atoms[section]:
                examples = " ".join(f"{example}." for example in entry.get("examples", ()))
                lines.append(f"%   {entry['atom']:{width}}  {entry['values']}")
                lines += [f"%   {'':{width}}  at the start: {examples[:200]}"] if examples else []
    lines += [
        "%",
        "% It gets landsIn(N) if it uses it: the answer lands N ticks after the facts were sensed.",
        "% set(Atom,Offset) writes Offset ticks after they were sensed, and overlay(Shape) draws.",
    ]
    return "\n".join(lines)


def _entry(place: Place, scale: float | None) -> dict[str, Any]:
    values = _values(place.value_field, scale)
    if place.is_set:
        values = "holds for each element" + (f", times {scale:g}" if scale else "")
    return {
        "atom": place.written(),
        "name": place.label,
        "values": values if place.has_value else "holds where true",
    }


def _scale(field: StateField | None, settings: AspSettings) -> float | None:
    return settings.scale if holds_floats(field) else None


def _values(field: StateField | None, scale: float | None) -> str:
    if field and field.choices:
        with contextlib.suppress(ValueError):
            return "V is one of " + ", ".join(term(choice, scale) for choice in field.choices)
    text = 'a "string"' if field and field.kind is str else field.summary if field else "any"
    return f"V is {text}" + (f", times {scale:g}" if scale else "")


def _examples(facts: FactEncoder, place: Place) -> list[str]:
    with contextlib.suppress(ThinkError):
        return facts.at(place)[:MAX_EXAMPLES]
    return []
