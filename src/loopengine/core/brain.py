"""The contract of a brain."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from .errors import InputError
from .fields import StateField
from .game import Game
from .keys import Keys
from .percept import Decision, Percept
from .picture import Shape
from .plans import Action
from .reasons import Evidence, Inquiry, Reason
from .settings import Configurable


@dataclass(frozen=True)
class Context:
    """What a brain knows of its place before the first percept."""

    slot: str = ""
    """The name of its slot."""
    key: Any = None
    """The index or key of its element, in a slot with `each`. The context is replaced when the index changes."""
    sensors: Mapping[str, StateField] = field(default_factory=dict)
    """The type and range of each sensor, by name."""
    actuators: Mapping[str, StateField] = field(default_factory=dict)
    """The type, range and default of each actuator, by name."""
    actions: Mapping[str, type[Action]] = field(default_factory=dict)
    """The game's actions, which plans are made of."""
    game: str = ""
    """The name of the game's class."""
    game_settings: Mapping[str, Any] = field(default_factory=dict)
    tick_rate: float = 60
    virtual: bool = False
    """Under the virtual clock a search must stop on a count of work, never on time."""
    deadline_ms: float | None = None
    deadline_kind: Literal["soft", "firm", "hard"] | None = None
    limit_seconds: float = 10
    """After so long over one decision the brain counts as hung."""
    model: bool = False
    """Whether `simulate` works."""
    keys: Keys = field(default_factory=Keys)
    """Live only under the `inline` and `thread` executors."""


@dataclass(slots=True)
class Request:
    """What a brain and the engine tell each other beside percepts and decisions."""

    asked: int = 0
    """The tick on which the brain was asked. Under `anticipate`, `percept.tick` is later."""
    lands: int = 0
    """The tick on which the answer will land. In real time it is an estimate from the recent answers."""
    due: float | None = None
    """In real time, the `time.perf_counter()` by which to answer: the deadline, or without one, shortly before
    the brain would count as hung."""
    cancelled: bool = False
    """Turns true during `think` when the answer is no longer wanted. Never under the virtual clock."""
    ahead: bool = False
    """True for a fallback that works ahead, while its slot is still covered."""
    spent: bool = False
    """Set it to have the worker process replaced between two decisions, as a cure for a library's leak."""
    notes: tuple[str, ...] = ()
    """What was given to `say` and is not yet passed on."""
    model: Callable[[], Game] | None = None
    """What `simulate` calls."""


class Brain(Configurable):
    """A brain needs only `think`. It may be in another process, so it reaches the game by percepts alone.

    Calls come in this order: `setup`, `reset`, then `observe` and `think` as ticks pass, `report`, `close`.
    They come one at a time, but for `cancel`.
    """

    cheap: ClassVar[bool] = False
    """Claims that `think` always takes a small part of a frame. It runs inline once a few answers have shown that."""
    external: ClassVar[bool] = False
    """True if another program does its thinking, so that `latency_ticks: measured` charges wall time."""
    reads_keys: ClassVar[bool] = False
    """True if it reads `context.keys`, so that it is never given a process by default."""
    plays: ClassVar[bool] = True
    """False for a brain made only to stand in or to observe, which the window's swap key then passes over."""
    context: Context = Context()
    """Its slot, sensors, actuators and timing. It is set before `setup`."""
    request: Request
    """In `think`: the `Request` being answered, with its ticks, its time limit and whether it was cancelled."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        brain = super().__new__(cls)
        brain.request = Request()
        return brain

    @classmethod
    def bounded(cls, settings: Any) -> bool:
        """Whether `think` always ends by itself. It then runs inline by default under the virtual clock."""
        return False

    @classmethod
    def cost_ms(cls, settings: Any, context: Context) -> float | None:
        """The most that one `think` takes, for code whose work is known and measured.

        At 2 or less the brain runs inline by default, from the first tick. Under the virtual clock any figure does.
        """
        return None

    @classmethod
    def batched(cls, settings: Any) -> "type[Brain] | None":
        """A brain class with the same settings that can play all the elements of a slot with `each` at once.

        Its `observe` and `think` get a `Batch`, and `think` returns a `BatchDecision`. Its context describes one
        element. The engine takes it only where all elements are asked on the same ticks, so it must decide alike.
        """
        return None

    def setup(self) -> None:
        """Load programs or models. Raise `InputError` for a fault that is the user's to mend."""

    def reset(self, seed: int) -> None:
        """A game starts, or this brain was restarted. `seed` comes from the run's seed and the slot's name."""

    def observe(self, percept: Percept) -> None:
        """See every tick, in order, whether or not the trigger fires. It precedes that tick's `think`."""

    def observe_ahead(self, percept: Percept) -> None:
        """Under `anticipate`, before `think`: each foreseen tick after `request.asked` and before `percept.tick`.

        They hold for that `think` only. `observe` is shown the real ticks when they come.
        """

    def think(self, percept: Percept) -> Decision | Awaitable[Decision | None] | None:
        """Answer a percept. None means no change. It may be `async def`, and is then cancelled as a task is."""
        return None

    def simulate(self) -> Any:
        """In `think`, with `model: true` in the slot: a new private copy of the game at `percept.tick`.

        Its random generators are seeded anew, so it reveals no chance.
        """
        if self.request.model is None:
            raise InputError("simulate() works only in think, and in a slot with `model: true`")
        return self.request.model()

    def rest(self) -> None:
        """Use the time after an answer has been sent, say to prepare the next. Never called inline."""

    def cancel(self) -> None:
        """Called from another thread, after `request.cancelled` is set, to wake a `think` that cannot look at it."""

    def overlay(self) -> Sequence[Shape]:
        """Shapes to draw over the game, in its units. While a view is open, a worker asks after each answer."""
        return ()

    def report(self) -> Mapping[str, Any]:
        """Findings for the run's report, as plain data."""
        return {}

    def close(self) -> None:
        """Release what `setup` took."""

    def snapshot(self) -> Any:
        """What a fallback remembers, so that a rewind can give it back to `restore`."""
        return None

    def restore(self, snapshot: Any) -> None:
        """Go back to a snapshot, which may be restored again later."""

    def check(self) -> Sequence[str]:
        """Likely mistakes that do not stop it from running, for the `check` command."""
        return ()

    def files(self) -> Sequence[Path]:
        """Every file that it has read, for `--watch`, `new` and `eval`."""
        return ()

    def reload(self) -> None:
        """One of `files` was saved under `--watch`. On a fault, raise and keep the last good version."""

    def trace(self, directory: Path) -> None:
        """From now on write what explains each decision into `directory`, which exists."""

    def trace_outcome(self, tick: int, outcome: str) -> None:
        """After `trace`: the answer to the percept of `tick` was applied, stale, late, refused or unfinished."""

    def collect_evidence(self) -> Evidence | None:
        """In a recorded run, after each `think`, even one that raised `ThinkError`: what `explain_answer` will need."""
        return None

    @classmethod
    def explain_answer(cls, settings: Any, context: Context, inquiry: Inquiry) -> Iterable[Reason]:
        """Why a recorded request got its answer. It runs in a process with limits, and no brain is set up for it.

        `settings` come from the recording and are untrusted. Yield the cheapest sections first, since the user is
        shown all that came before a limit was exceeded. Raise `InputError` for a `why_not` that makes no sense.
        """
        return ()

    def say(self, note: str) -> None:
        """Tell the user something, once a run however often it is said."""
        self.request.notes += (note,)
