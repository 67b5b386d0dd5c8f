"""An observer that flags cheats, with evidence."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

from pydantic import Field

import loopengine
from loopengine import Brain, Context, InputError, Percept
from loopengine.plugin import suggest

from .absence import AbsenceCheck
from .aim import AimCheck, AimSettings

CheatKind = Literal["fast clock", "illegal input", "impossible state", "perfect play", "link cutting"]
CLOCK_MARGIN_MS, CLOCK_DRIFT = 50, 0.002
"""An honest clock gains only by drift, which is about 0.0001. Delay and loss make it seem slow, never fast."""
FAR_FUTURE_PACKETS = 5


class CheatCheck(Protocol):
    def judge(self, percept: Percept) -> str | None:
        """Look at one tick, and return the evidence against the player once there is enough."""


class Monitor(Brain):
    """Flags each player once for each kind of cheat. A flag costs the seat only under `net.kick`."""

    class Settings(loopengine.Settings):
        illegal: Annotated[int, Field(ge=1)] = 1
        """How many refused inputs make a flag."""
        aim: dict[str, AimSettings] = {}  # noqa: RUF012
        """By slot, the sensors that show how precisely it plays."""
        claims: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
        """By slot, the paths whose values its client decides. They are held against the twin's prediction."""
        tolerance: Annotated[float, Field(gt=0)] = 0.15
        """How far a claimed position may get ahead of the prediction."""
        models: Path | None = None
        """The twin's folder. By default, the shipped one."""
        any_settings: tuple[str, ...] = ()
        """Settings of the game that may differ from those that the models were trained with."""
        kick: tuple[CheatKind, ...] = ("fast clock", "illegal input", "impossible state")
        """Under `net.kick`, what a player is dropped for. Perfect play and link cutting are only ever likelihoods."""

    settings: Settings
    cheap = True
    plays = False

    @classmethod
    def cost_ms(cls, settings: Any, context: Context) -> float | None:
        """Only `claims` run the twin's networks, for at most 200 ms of ticks."""
        return 1.5 if settings.claims else 0.1

    def setup(self) -> None:
        settings, sensors = self.settings, self.context.sensors
        if self.context.actuators:
            raise InputError("a monitor only observes, so its slot can have no actuators")
        for slot, aim in settings.aim.items():
            for name in aim.sensors:
                if name not in sensors:
                    raise InputError(f'aim.{slot}: this slot has no sensor "{name}"{suggest(name, sensors)}')
            if aim.heading and aim.heading not in sensors:
                self.say(f'aim.{slot}: sense "{aim.heading}" too, to find aimbots that trail their target')
        self._twin = None
        if settings.claims:
            from ..playing.models import load_models
            from .claims import ClaimPredictor

            models = load_models(settings.models, self.context, settings.any_settings)
            self._twin = ClaimPredictor(models, self.context, settings.claims, settings.tolerance)

    def reset(self, seed: int) -> None:
        self._flags: dict[tuple[str, CheatKind], dict[str, Any]] = {}
        self._checks: list[tuple[str, CheatKind, CheatCheck]] = [
            (slot, "perfect play", AimCheck(slot, aim)) for slot, aim in self.settings.aim.items()
        ]
        self._absences: dict[str, AbsenceCheck] = {}
        if self._twin:
            self._checks += [(slot, "impossible state", check) for slot, check in self._twin.start()]

    def think(self, percept: Percept) -> None:
        if self._twin:
            self._twin.see(percept)
        for slot, cheat, check in self._checks:
            if (evidence := check.judge(percept)) is not None:
                self._flag(slot, cheat, percept.tick, evidence)
                self._checks = [entry for entry in self._checks if entry[:2] != (slot, cheat)]
        for slot, link in percept.get("link", {}).items():
            if slot not in self._absences:
                self._absences[slot] = AbsenceCheck(self.settings.aim.get(slot), self.context.tick_rate)
            if evidence := self._absences[slot].judge(percept, link["outages"]):
                self._flag(slot, "link cutting", percept.tick, evidence)
            if link["clock_gain_ms"] > CLOCK_MARGIN_MS or link["far_future"] or link["illegal"]:
                for cheat, evidence in self._link_faults(link):
                    self._flag(slot, cheat, percept.tick, evidence)

    def report(self) -> dict[str, Any]:
        kick = {slot: cheat for slot, cheat in reversed(self._flags) if cheat in self.settings.kick}
        return {"flags": list(self._flags.values())} | ({"kick": kick} if kick else {})

    def files(self) -> Sequence[Path]:
        return self._twin.models.files() if self._twin else ()

    def _link_faults(self, link: Any) -> Iterator[tuple[CheatKind, str]]:
        if link.clock_gain_ms > CLOCK_MARGIN_MS and link.clock_rate > 1 + CLOCK_DRIFT:
            rate = f"at least {link.clock_rate:.3f} times as fast"
            yield (
                "fast clock",
                f"its clock is {link.clock_gain_ms:.0f} ms ahead of the server's, and runs {rate}",
            )
        if link.far_future >= FAR_FUTURE_PACKETS:
            yield "fast clock", f"{link.far_future} of its packets held inputs for ticks far in the future"
        if link.illegal >= self.settings.illegal:
            yield "illegal input", f"{link.last_illegal} ({link.illegal} refused so far)"

    def _flag(self, slot: str, cheat: CheatKind, tick: int, evidence: str) -> None:
        if (slot, cheat) not in self._flags:
            self._flags[slot, cheat] = {"slot": slot, "cheat": cheat, "tick": tick, "evidence": evidence}
            # A refusal quotes what the client sent, which must not reach a terminal as control codes.
            shown = "".join(c if c.isprintable() else " " for c in evidence)
            self.say(f"{slot} is flagged for {cheat} on tick {tick}: {shown}")
