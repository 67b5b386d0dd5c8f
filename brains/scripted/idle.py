"""A brain that lets go of everything."""

from typing import Any

from loopengine import Brain, Context, Decision, Percept

from .ranges import at_rest


class Idle(Brain):
    """Writes each actuator's default."""

    @classmethod
    def cost_ms(cls, settings: Any, context: Context) -> float:
        return 0.001

    def setup(self) -> None:
        self._decision = Decision(
            set={name: at_rest(field) for name, field in self.context.actuators.items()}
        )

    def think(self, percept: Percept) -> Decision:
        return self._decision
