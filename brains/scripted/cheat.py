"""A Pong player that cheats, for trying a server's monitor."""

from typing import Annotated, Any

from pydantic import Field

from loopengine import Decision, InputError, Percept

from .bot import Bot


class Cheat(Bot):
    """Plays as `bot` does, and cheats in each way that its settings name."""

    class Settings(Bot.Settings):
        misbehave: dict[str, Any] = {}  # noqa: RUF012
        """What the network client does wrong, in the form of `net.clients.SLOT.misbehave`."""
        speed: Annotated[float, Field(gt=0, le=100)] = 1
        """Report a paddle that moves this many times as fast as the rules allow."""
        teleport: bool = False
        """Report the paddle at its destination as soon as it starts to move."""
        steal_every_ms: Annotated[float, Field(gt=0)] | None = None
        """Add a point to the player's own score this often."""

    settings: Settings
    plays = False

    def setup(self) -> None:
        super().setup()
        settings, context = self.settings, self.context
        if (settings.speed != 1 or settings.teleport) and "reported" not in context.actuators:
            raise InputError('to lie about its paddle it needs the actuator "reported"')
        if settings.steal_every_ms and not ("score" in context.actuators and "score" in context.sensors):
            raise InputError('to steal points it needs the sensor and the actuator "score"')
        every = settings.steal_every_ms
        self._steal_every = max(1, round(every * context.tick_rate / 1000)) if every else 0

    def think(self, percept: Percept) -> Decision | None:
        decision = super().think(percept)
        if not self._steal_every or (percept.tick + 1) % self._steal_every:
            return decision
        most = self.context.actuators["score"].high or percept["score"] + 1
        return Decision(
            set={**(decision.set if decision else {}), "score": min(percept["score"] + 1, int(most))}
        )

    def _reported(self, y: float, move: int) -> float:
        if self.settings.teleport and move and self._spot is not None:
            return super()._reported(self._spot, 0)
        return super()._reported(y + move * self._stride * self.settings.speed, 0)
