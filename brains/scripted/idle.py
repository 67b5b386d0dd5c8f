"""A brain that lets go of everything."""

from loopengine import Brain, Decision, Percept

from .ranges import at_rest


class Idle(Brain):
    """Writes each actuator's default."""

    cheap = True

    def setup(self) -> None:
        self._decision = Decision(
            set={name: at_rest(field) for name, field in self.context.actuators.items()}
        )

    def think(self, percept: Percept) -> Decision:
        return self._decision
