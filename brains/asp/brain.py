"""The `asp` brain: facts from sensors, and a decision from the best answer set."""

import math
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING

from loopengine import Brain, Decision, InputError, Percept, ThinkError

from .settings import AspSettings

if TYPE_CHECKING:
    from .trace import Trace

SHIPPED = Path(__file__).resolve().parent / "programs"
CONFLICTS_PER_MS = 100
CONFLICTS_WITHOUT_DEADLINE = 100_000


class Asp(Brain):
    Settings = AspSettings
    settings: AspSettings
    slow = True

    @classmethod
    def bounded(cls, settings: AspSettings) -> bool:
        return all(path.resolve().is_relative_to(SHIPPED) for path in settings.programs)

    def setup(self) -> None:
        # clingo is imported here, so that a game whose brain is in a worker never loads it.
        from .answers import Answers
        from .facts import Facts
        from .growth import Growth
        from .search import Search

        self._facts = Facts(self.settings, self.context)
        self._answers = Answers(self.settings, self.context, self.say)
        self._search = Search(lambda: self.request.cancelled)
        self._growth = Growth()
        self._new_game = True
        self._tracing: Trace | None = None
        self._files: dict[Path, None] = {}
        self.reload()

    def reload(self) -> None:
        from .answers import ERROR_ATOM, PLAN_ATOMS
        from .program import Program
        from .reasoner import Reasoner, ReusingReasoner
        from .source import Source, read_text

        def read(path: Path) -> str:
            # Noted before it can fail, so that --watch sees the save that mends it.
            self._files[path] = None
            return read_text(path)

        settings, facts = self.settings, self._facts
        outputs = self._answers.signatures | PLAN_ATOMS | {ERROR_ATOM}
        program = Program(
            Source(settings.programs, read),
            settings.constants,
            [*settings.options, *self._budget],
            self.say,
            facts.signatures,
            outputs,
        )
        if self.context.virtual and program.threads > 1:
            raise InputError("options: several solver threads race, so a --fast run could not be repeated")
        once = settings.ground == "once"
        try:
            self._reasoner = (
                ReusingReasoner(program, facts, settings, self.say) if once else Reasoner(program, facts)
            )
        except RuntimeError as error:
            raise InputError(program.failure(error)) from None
        except ThinkError as error:
            raise InputError(str(error)) from None
        self._program = program

    def reset(self, seed: int) -> None:
        self._reasoner.reset()
        self._new_game = True

    def think(self, percept: Percept) -> Decision | None:
        began = perf_counter()
        if self._new_game:
            self._facts.read_static(percept)
            self._new_game = False
        facts = self._reasoner.sense(percept)
        if self._tracing:
            self._tracing.begin(percept.tick, self._program, facts)
        sensed = perf_counter()
        due, kind = self.request.due or math.inf, self.context.deadline_kind
        give_up = max(due, began + 0.9 * self.context.limit_seconds) if kind == "soft" else due
        try:
            control, assumptions = self._reasoner.ground()
            grounded = perf_counter()
            outcome = self._search.run(control, assumptions, _with_margin(due, began), give_up)
        except RuntimeError as error:
            raise ThinkError(self._program.failure(error)) from None
        if self._tracing:
            self._tracing.end(outcome)
        # A new process would break ties unlike this reused solver, which the virtual clock must not see.
        if not (self.context.virtual and self.settings.ground == "once") and self._growth.too_large():
            self.request.spent = True
        # Past a deadline the engine counts a miss, which is no fault of the program's.
        missed = outcome.status == "timeout" and kind in ("firm", "hard") and perf_counter() >= due
        if self.request.cancelled or missed:
            return None
        if outcome.status == "unsat":
            raise ThinkError("no answer set: the program is unsatisfiable with this tick's facts")
        if outcome.status == "timeout":
            setting = "conflicts" if self.context.virtual else "limits.seconds"
            raise ThinkError(f"no answer set found within the search budget; `{setting}` raises it")
        values, plan, restart = self._answers.read(outcome.symbols)
        phases = {
            "facts": (sensed - began) * 1000,
            "ground": (grounded - sensed) * 1000,
            "solve": (perf_counter() - grounded) * 1000,
        }
        return Decision(values, plan, restart, outcome.proven, phases)

    def rest(self) -> None:
        self._reasoner.rest()

    def cancel(self) -> None:
        if search := vars(self).get("_search"):
            search.cancel()

    def close(self) -> None:
        if search := vars(self).get("_search"):
            search.close()
        # The brain is in reference cycles, and the collector does not see how much memory its solvers hold.
        vars(self).pop("_reasoner", None)

    def check(self) -> Sequence[str]:
        from .lint import likely_mistakes

        return list(likely_mistakes(self._program, self._facts, self._answers))

    def files(self) -> Sequence[Path]:
        return list(self._files)

    def trace(self, directory: Path) -> None:
        from .trace import Trace

        self._tracing = Trace(directory, self.settings.ground == "once")

    @property
    def _budget(self) -> list[str]:
        deadline = self.context.deadline_ms
        if not self.context.virtual or any(one.startswith("--solve-l") for one in self.settings.options):
            return []
        default = math.ceil(deadline * CONFLICTS_PER_MS) if deadline else CONFLICTS_WITHOUT_DEADLINE
        return [f"--solve-limit={self.settings.conflicts or min(default, 2**31)}"]


def _with_margin(due: float, now: float) -> float:
    """When to stop searching, so that the answer has time to be read and reach the game."""
    left = due - now
    return due - min(max(0.2 * left, 0.006), 0.5 * left, 0.1)
