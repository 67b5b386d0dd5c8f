"""The settings of the `asp` brain."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt, field_validator, model_validator

from loopengine import Settings

SHIPPED = Path(__file__).resolve().parent / "programs"
MAX_DOMAIN = 10_000
MAX_OPEN_FACTS = 100_000
Scale = Annotated[float, Field(gt=0, strict=True)]


class AnswerForm(Settings):
    """How one actuator is written by atoms. A bare text is its `atom`."""

    atom: Annotated[str, Field(min_length=1)] | None = None
    """A template such as `place(V)`."""
    scale: Scale | None = None
    """Its numbers are this many times larger in the program than in the game."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, given: Any) -> Any:
        return {"atom": given} if isinstance(given, str) else given


class FactForm(AnswerForm):
    """How one sensor is written as facts."""

    sparse: bool = False
    """Leave out zero, false and the empty string."""
    unquoted: bool = False
    """Write a string that is a valid name, such as `left`, as that name."""
    domain: Annotated[list[Any], Field(max_length=MAX_DOMAIN)] | None = None
    """The values to ground for under `ground: once`: a list, or a range such as `0..9`."""

    @field_validator("domain", mode="before")
    @classmethod
    def _range(cls, given: Any) -> Any:
        if isinstance(given, str) and (ends := re.fullmatch(r"(-?\d{1,10})\s*\.\.\s*(-?\d{1,10})", given)):
            return list(range(int(ends[1]), int(ends[2]) + 1)[: MAX_DOMAIN + 1])
        return given


class AspSettings(Settings):
    program: Path | Annotated[list[Path], Field(min_length=1)]
    """A file of rules in clingo's syntax, or a list of them."""
    constants: dict[str, StrictInt | str] = Field(default_factory=dict)
    """Values for the program's `#const`s."""
    options: list[str] = Field(default_factory=list)
    """clingo's command-line options, such as `--heuristic=Domain`."""
    conflicts: Annotated[StrictInt, Field(ge=1, lt=2**31)] | None = None
    """The search budget of a decision under the virtual clock."""
    style: Literal["flat", "nested"] = "flat"
    object: str | None = None
    """The second name of a nested atom. The default is the game's class."""
    scale: Scale = 1000
    """What floats are multiplied by, since clingo has only integers."""
    facts: dict[str, FactForm] = Field(default_factory=dict)
    answers: dict[str, AnswerForm] = Field(default_factory=dict)
    ground: Literal["auto", "afresh", "once"] = "auto"
    """Whether a ground program serves one percept or many. `auto` reuses one where the facts repeat and that pays."""
    split: list[str] = Field(default_factory=list)
    """Under `ground: once`, ground a separate program for each value of these sensors."""

    @model_validator(mode="after")
    def _split_needs_once(self) -> "AspSettings":
        if self.split and self.ground != "once":
            raise ValueError('split needs "ground: once"')
        return self

    @property
    def programs(self) -> list[Path]:
        return self.program if isinstance(self.program, list) else [self.program]
