"""Likely mistakes in a program, found without grounding it."""

from collections.abc import Iterator

from loopengine.plugin import suggest

from .answers import PLAN_ATOMS, AnswerDecoder
from .facts import LANDS_IN, FactEncoder
from .program import LogicProgram


def likely_mistakes(program: LogicProgram, facts: FactEncoder, answers: AnswerDecoder) -> Iterator[str]:
    derived = program.derives()
    supplied = derived | facts.signatures | {LANDS_IN}
    # With no annotation and no first element, nothing tells what such a sensor's atoms will be.
    unknown = tuple(place.signature[0] for place in facts.places if place.unknown)
    for (name, arity), line in program.mentions().items():
        if (name, arity) not in supplied and not name.startswith(unknown):
            hint = suggest(f"{name}/{arity}", sorted(f"{n}/{a}" for n, a in supplied))
            yield f"{program.source.place(line)}: {name}/{arity} is used, but no sensor or rule supplies it{hint}"
    if answers.places and not derived & (answers.signatures | PLAN_ATOMS):
        yield f"no rule derives {answers.places[0].written()} or any other answer, so the brain never acts"
