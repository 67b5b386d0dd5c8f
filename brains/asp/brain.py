"""The `asp` brain: facts from sensors, and a decision from the best answer set."""

import importlib
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

from loopengine import Brain, Context, Decision, InputError, Percept, Shape, ThinkError
from loopengine.plugin import Evidence, Inquiry, Reason, SourceFile

from .settings import SHIPPED, AspSettings

if TYPE_CHECKING:
    from .diagnosis import Diagnosis
    from .grounding import Grounder, GroundProgram
    from .native import SolveResult
    from .program import LogicProgram
    from .trace import TraceWriter

CONFLICTS_PER_MS = 100
CONFLICTS_WITHOUT_DEADLINE = 100_000
_MOST_RECORDED_ATOMS = 10_000
_DIAGNOSIS_PATIENCE = 2.5
"""How long the end of a run waits for the rules of a conflict."""


class Asp(Brain):
    Settings = AspSettings
    settings: AspSettings
    slow = True

    @classmethod
    def bounded(cls, settings: AspSettings) -> bool:
        return all(path.resolve().is_relative_to(SHIPPED) for path in settings.programs)

    def setup(self) -> None:
        # clingo is imported here, so that a game whose brain is in a worker never loads it.
        from .answers import AnswerDecoder
        from .facts import FactEncoder
        from .search import Search

        if not self.context.virtual:
            # Imported by the first answer that needs it, this would make that answer late.
            importlib.import_module(".diagnosis", __package__)
        self._facts = FactEncoder(self.settings, self.context, self.say)
        self._answers = AnswerDecoder(self.settings, self.context, self.say, self._facts.turned_out_float)
        self._search = Search(lambda: self.request.cancelled)
        self._new_game = True
        self._shapes: Sequence[Shape] = ()
        self._trace: TraceWriter | None = None
        self._files: dict[Path, None] = {}
        self._diagnosis: Diagnosis | None = None
        self._searched: tuple[GroundProgram, SolveResult] | None = None
        """The search of the last `think`, until `rest`."""
        self.reload()

    def reload(self) -> None:
        from .facts import LANDS_IN
        from .program import LogicProgram
        from .source import ProgramSource, read_text

        def read(path: Path) -> str:
            # Noted before it can fail, so that --watch sees the save that mends it.
            self._files[path] = None
            return read_text(path)

        settings, facts = self.settings, self._facts
        source = ProgramSource(settings.programs, read)
        options, inputs = [*settings.options, *self._budget], facts.signatures | {LANDS_IN}
        program = LogicProgram(
            source, source.statements, settings.constants, options, self.say, inputs, self._answers.shown
        )
        if self.context.virtual and program.threads > 1:
            raise InputError("options: several solver threads race, so a --fast run could not be repeated")
        try:
            grounder = self._new_grounder(program)
        except RuntimeError as error:
            raise InputError(program.failure(error)) from None
        except ThinkError as error:
            raise InputError(str(error)) from None
        if previous := vars(self).get("_grounder"):
            previous.close()
        self._program, self._grounder = program, grounder
        self._answers.infer_floats(program)
        self._wants_landing = program.wants_landing(facts.signatures)
        self._source_files: Sequence[SourceFile] = ()
        if self._diagnosis:
            self._diagnosis.close()
        self._diagnosis = None

    def reset(self, seed: int) -> None:
        self._facts.turned_out_float.clear()
        self._grounder.reset()
        self._new_game, self._shapes = True, ()

    def think(self, percept: Percept) -> Decision | None:
        began = perf_counter()
        if self._new_game:
            self._facts.read_static(percept)
            self._new_game = False
        self._shapes, self._searched = (), None
        if self._diagnosis:
            self._say_diagnosis()
        facts = self._facts.sense(percept, self.request.lands - percept.tick if self._wants_landing else None)
        if self._trace:
            self._trace.begin(percept.tick, self._program, facts.all())
        sensed = perf_counter()
        due, kind = self.request.due or math.inf, self.context.deadline_kind
        give_up = max(due, began + 0.9 * self.context.limit_seconds) if kind == "soft" else due
        stop = _with_margin(due, began)
        try:
            while True:
                ground = self._grounder.ground(facts)
                grounded = perf_counter()
                result = self._search.run(ground, stop, give_up, self._program.core_guided)
                if self.request.cancelled or self._grounder.accepts(ground, result):
                    break
                if perf_counter() >= (give_up if result.status == "timeout" else stop):
                    break
        except RuntimeError as error:
            raise ThinkError(self._program.failure(error)) from None
        self._searched = ground, result
        if self._trace:
            self._trace.end(ground, result)
        self.request.spent = self._grounder.spent(repeatable=self.context.virtual)
        # Past a deadline the engine counts a miss, which is no fault of the program's.
        missed = result.status == "timeout" and kind in ("firm", "hard") and perf_counter() >= due
        if self.request.cancelled or missed:
            return None
        if result.status == "unsat":
            if not self._diagnosis:
                from .diagnosis import Diagnosis

                self._diagnosis = Diagnosis(
                    self._program, self.settings, self.context, percept.tick, facts.all()
                )
                self._say_diagnosis()
            raise ThinkError("no answer set: the program is unsatisfiable with this tick's facts")
        if result.status == "timeout":
            setting = "conflicts" if self.context.virtual else "limits.seconds"
            raise ThinkError(f"no answer set found within the search budget; `{setting}` raises it")
        answer = self._answers.read(result.symbols)
        self._shapes = answer.shapes
        phases = {
            "facts": (sensed - began) * 1000,
            "ground": (grounded - sensed) * 1000,
            "solve": (perf_counter() - grounded) * 1000,
        }
        return Decision(answer.set, answer.plan, answer.restart, result.proven, phases, answer.chunk or None)

    def overlay(self) -> Sequence[Shape]:
        return self._shapes

    def collect_evidence(self) -> Evidence:
        from . import native
        from .evidence import RecordedSearch, source_files

        self._source_files = self._source_files or source_files(self._program.source)
        if self._searched is None or len(self._searched[1].symbols) > _MOST_RECORDED_ATOMS:
            return Evidence(None, self._source_files)
        ground, result = self._searched
        cost = list(zip(result.priorities, native.true_cost(ground.control, result), strict=True))
        search = RecordedSearch(
            result.status, native.texts(result.symbols), cost, dict(self._facts.turned_out_float)
        )
        # As a plain tuple, or the game's process would have to import clingo to receive it.
        return Evidence(tuple(search), self._source_files)

    @classmethod
    def explain_answer(cls, settings: AspSettings, context: Context, inquiry: Inquiry) -> Iterable[Reason]:
        from .evidence import explain_request

        return explain_request(settings, context, inquiry)

    def report(self) -> Mapping[str, Any]:
        self._say_diagnosis(_DIAGNOSIS_PATIENCE)
        return {}

    def _say_diagnosis(self, patience: float = 0) -> None:
        if self._diagnosis and (note := self._diagnosis.take_note(patience)):
            self.say(note)

    def rest(self) -> None:
        self._searched = None
        self._grounder.rest()

    def cancel(self) -> None:
        if search := vars(self).get("_search"):
            search.cancel()

    def close(self) -> None:
        if search := vars(self).get("_search"):
            search.close()
        if diagnosis := vars(self).get("_diagnosis"):
            diagnosis.close()
        self._searched = self._diagnosis = None
        # The brain is in reference cycles, and the collector does not see how much memory its solvers hold.
        if grounder := vars(self).pop("_grounder", None):
            grounder.close()

    def check(self) -> Sequence[str]:
        from .lint import likely_mistakes

        return list(likely_mistakes(self._program, self._facts, self._answers))

    def files(self) -> Sequence[Path]:
        return list(self._files)

    def trace(self, directory: Path) -> None:
        from .trace import TraceWriter

        self._trace = TraceWriter(directory)

    def trace_outcome(self, tick: int, outcome: str) -> None:
        if self._trace:
            self._trace.outcome(tick, outcome)

    def _new_grounder(self, program: "LogicProgram") -> "Grounder":
        from .grounding import DomainGrounder, FreshGrounder
        from .reuse import AdaptiveGrounder

        settings, facts = self.settings, self._facts
        if settings.ground == "once":
            return DomainGrounder(program, facts, settings.split, self.say)
        # The brains of an `each` slot share processes, where each would keep a ground program of its own.
        if settings.ground == "auto" and self.context.key is None and AdaptiveGrounder.suits(program):
            return AdaptiveGrounder(program, facts.static, repeatable=self.context.virtual)
        return FreshGrounder(program, facts.static)

    @property
    def _budget(self) -> list[str]:
        """The option that stops a search under the virtual clock, after a count of conflicts."""
        deadline = self.context.deadline_ms
        if not self.context.virtual or any(one.startswith("--solve-l") for one in self.settings.options):
            return []
        default = math.ceil(deadline * CONFLICTS_PER_MS) if deadline else CONFLICTS_WITHOUT_DEADLINE
        return [f"--solve-limit={self.settings.conflicts or min(default, 2**31)}"]


def _with_margin(due: float, now: float) -> float:
    """When to stop searching, so that the answer has time to be read and reach the game."""
    left = due - now
    return due - min(max(0.2 * left, 0.006), 0.5 * left, 0.1)
