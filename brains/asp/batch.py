"""The brain behind `asp solve`: each percept names a file of facts, and the decision reports its answer."""

import math
import re
from pathlib import Path
from time import perf_counter

from loopengine import Brain, Decision, InputError, Percept, ThinkError

from . import native
from .grounding import Afresh, Ground
from .growth import Growth
from .program import Program
from .search import Search
from .settings import AspSettings
from .source import STRING, Source, read_text

_STATEMENT = re.compile(
    rf"""(\s*+)(?:
        ([a-z_](?:[A-Za-z0-9_(),\ '-]++|{STRING})*+)\.(?!\.)
        | (%.*|(?:[^".%]++|\.\.|{STRING}|%.*)*+\.|(?s:.+))
        | \Z
    )""",
    re.VERBOSE | re.ASCII,
)
"""The space before a statement, and then either what looks like a ground fact, or anything else."""
_ONLY_FACTS = re.compile(r"(?:\s*+[a-z][\w(), -]*+\.)*+\s*", re.ASCII)
_TO_ZEROS = str.maketrans("123456789", "000000000")
_OTHER_BASE = re.compile("0[xob]")
_NOT = re.compile(r"not(?<![\w']not)(?![\w'])")
_CHANGES_FACTS = re.compile(r"#(?:const|program|include|script|theory|!)|%\*|&")


def _misread(text: str) -> bool:
    """Whether the term parser might wrap a long number, or take `not` for a name."""
    return "0" * 10 in text.translate(_TO_ZEROS) or bool(_OTHER_BASE.search(text) or _NOT.search(text))


class Batch(Brain):
    settings: AspSettings

    def setup(self) -> None:
        settings = self.settings
        budget = [f"--solve-limit={settings.conflicts}"] if settings.conflicts else []
        self._program = Program(
            Source(settings.programs), settings.constants, [*settings.options, *budget], self.say
        )
        self._afresh = Afresh(self._program)
        self._symbols = native.Symbols(self._program.constants, _misread)
        self._search = Search()
        self._growth = Growth()

    def think(self, percept: Percept) -> Decision:
        began = perf_counter()
        due = self.request.due or math.inf
        try:
            outcome = self._search.run(*self._ground(percept["file"]), due, due)
        except RuntimeError as error:
            raise ThinkError(self._program.failure(error)) from None
        except InputError as error:
            raise ThinkError(str(error)) from None
        self.request.spent = self._growth.too_large()
        atoms = sorted(set(native.texts(outcome.symbols)))
        ms = (perf_counter() - began) * 1000
        return Decision({"atoms": atoms, "cost": list(outcome.cost), "status": outcome.status, "ms": ms})

    def close(self) -> None:
        if search := vars(self).get("_search"):
            search.close()

    def _ground(self, file: str | None) -> Ground:
        """Ground facts take the term parser, which is several times faster than the one for rules."""
        if file is None:
            return self._afresh.ground([])
        text = read_text(file)
        if _ONLY_FACTS.fullmatch(text):
            statements, facts = [], text.split(".")[:-1]
        else:
            statements = _STATEMENT.findall(text)
            facts = [fact for _, fact, _ in statements if fact]
        others = [other for _, _, other in statements if other]
        try:
            if _CHANGES_FACTS.search(" ".join(others)):
                raise ValueError
            symbols = self._symbols.parse(facts)
        except (RuntimeError, ValueError):
            return self._afresh.ground([], Source([Path(file)], loaded=self._program.source.files))
        if all(other[0] == "%" for other in others):
            return self._afresh.ground(symbols)
        rest = "".join([space + " " * len(fact and f"{fact}.") + other for space, fact, other in statements])
        return self._afresh.ground(symbols, Source([Path(file)], read=lambda _: rest))
