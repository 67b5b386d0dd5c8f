"""Gives each part of a sensor or an actuator its atom."""

import copy
import functools
import re
import string
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import clingo
from clingo.ast import ASTType

from loopengine import Context, InputError
from loopengine.plugin import StateField, split_path, suggest

from .settings import AnswerForm, AspSettings
from .syntax import Signature, parse_term
from .terms import is_name, name_for, parts_declared, term

_NUMBERED = re.compile(r"I(?:ndex)?([1-9])")


@dataclass(frozen=True)
class Vocabulary:
    """How one brain names its sensors (`facts`) or its actuators (`answers`)."""

    settings: AspSettings
    context: Context
    section: typing.Literal["facts", "answers"]

    @property
    def forms(self) -> Mapping[str, AnswerForm]:
        return self.settings.facts if self.section == "facts" else self.settings.answers

    @property
    def noun(self) -> str:
        return "sensor" if self.section == "facts" else "actuator"

    def roots(self) -> dict[str, "Place"]:
        fields = self.context.sensors if self.section == "facts" else self.context.actuators
        roots = {name: Place(self, name, field) for name, field in fields.items()}
        labels = {place.label for root in roots.values() for place in root.below()}
        open_ended = tuple(f"{p.label}." for root in roots.values() for p in root.leaves() if p.unknown)
        for key in self.forms:
            if key not in labels and not key.startswith(open_ended):
                raise InputError(f'{self.section}: no {self.noun} "{key}"{suggest(key, sorted(labels))}')
        return roots


class Place:
    """A sensor or an actuator, or a part of one, with the atom that stands for it.

    `route` leads from the sensor to the part: for the kind of each foe in a list `foes`, it is `("*", "kind")`.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        name: str,
        field: StateField | None,
        above: "Place | None" = None,
        step: str = "",
    ) -> None:
        self.vocabulary, self.name, self.field = vocabulary, name, field
        self.above = above
        self.route: tuple[str, ...] = (*above.route, step) if above else ()
        self.path: list[str] = above.path if above else split_path(field.path if field else name)
        self.label = ".".join([name, *(part for part in self.route if part != "*")])
        """Its key under `facts` or `answers`."""
        self.form: AnswerForm | None = vocabulary.forms.get(self.label) or (above.form if above else None)
        self.spread = 0
        """How many further indexes it has because a key or a set's element is a tuple."""
        self.stars: int = above.stars - 1 if above else self.path.count("*")
        """How many indexes are still to come before `field` describes what is there."""
        # A value that a rule passes from a sensor to the actuator of the same name must keep its size.
        forms = self.form, vocabulary.settings.facts.get(self.label)
        self.scale: float | None = next(
            (form.scale for form in forms if form and form.scale), above.scale if above else None
        )
        self._children: dict[str, Place] = {}

    def child(self, step: str) -> "Place":
        if step not in self._children:
            field = self.field
            if field and self.stars <= 0:
                field = field.members.get(step) if step != "*" else None if _mixed(field) else field.element
            self._children[step] = Place(self.vocabulary, self.name, field, self, step)
        return self._children[step]

    def widened(self, more: int) -> "Place":
        """A copy of this place with `more` indexes, for keys or set elements that are tuples of `more + 1` parts."""
        if not more:
            return self
        if (key := f"*{more}") not in self._children:
            wide = self._children[key] = copy.copy(self)
            for cached in ("pattern", "signature", "has_value"):
                vars(wide).pop(cached, None)
            wide.route, wide.spread, wide._children = (*self.route, *"*" * more), more, {}
        return self._children[key]

    def as_declared(self) -> "Place":
        """This place, widened if it is a set whose annotation makes each element a tuple."""
        return self.widened(max(len(parts_declared(self.value_field)) - 1, 0)) if self.is_set else self

    def children(self) -> list["Place"]:
        """Its parts, as far as annotations and the first state tell."""
        if self.stars > 0 or (
            self.field and self.field.element and not self.field.members and not self.is_set
        ):
            return [self.child("*")]
        return [self.child(name) for name in (self.field.members if self.field else ())]

    def holders(self) -> list["Place"]:
        """The places that each step of `route` starts from."""
        return [*self.above.holders(), self.above] if self.above else []

    def below(self) -> Iterator["Place"]:
        yield self
        for child in self.children():
            yield from child.below()

    def leaves(self) -> list["Place"]:
        return [place for place in self.below() if not place.children()]

    @functools.cached_property
    def is_leaf(self) -> bool:
        """Whether it is known to hold single values."""
        return not (self.children() or self.is_set or self.unknown)

    @property
    def is_set(self) -> bool:
        return bool(self.stars <= 0 and self.field and self.field.kind in (set, frozenset))

    @property
    def value_field(self) -> StateField | None:
        """What one atom holds: for a set, an element."""
        return self.field.element if self.field and self.is_set else self.field

    @property
    def unknown(self) -> bool:
        return not (self.field and self.field.kind)

    @property
    def indexes(self) -> int:
        return self.route.count("*")

    @property
    def full_path(self) -> list[str]:
        return [part for part in (*self.path, *self.route) if part != "*"]

    @functools.cached_property
    def pattern(self) -> str:
        """Its atom as a format string, which takes the indexes and then the value."""
        if self.form and self.form.atom:
            return self._from_template(self.form.atom)
        flat = self.vocabulary.settings.style == "flat"
        atom = self._flat() if flat else self._nested()
        return atom if self.vocabulary.section == "facts" else f"{'set' if flat else 'setOnActuator'}({atom})"

    @functools.cached_property
    def has_value(self) -> bool:
        """False for a template with indexes alone, whose atom holds where the value is true."""
        return any(name == str(self.indexes) for _, name, _, _ in string.Formatter().parse(self.pattern))

    @functools.cached_property
    def signature(self) -> Signature:
        atom = clingo.parse_term(self.pattern.format(*range(self.indexes + 1)))
        return "-" * atom.negative + atom.name, len(atom.arguments)

    def written(self) -> str:
        """Its atom with variables, as a rule would have it."""
        if self.form and self.form.atom and not self.has_value:
            return self.form.atom
        if self.spread and self.is_set:
            outer = [f"I{n + 1}" for n in range(self.indexes - self.spread)]
            return self.pattern.format(*outer, *(f"V{n + 1}" for n in range(self.spread + 1)))
        names = ["I"] if self.indexes == 1 else [f"I{n + 1}" for n in range(self.indexes)]
        return self.pattern.format(*names, "V")

    @property
    def _where(self) -> str:
        return f'{self.vocabulary.noun} "{self.label}"'

    def _name(self, text: str) -> str:
        if not is_name(name := name_for(text)):
            raise InputError(f'{self._where}: "{text}" makes no ASP name; rename it, or give it a template')
        return name

    def _flat(self) -> str:
        return f"{self._name(self.label)}({','.join(f'{{{n}}}' for n in range(self.indexes + 1))})"

    def _nested(self) -> str:
        """sensor(object(path(...))), where an object in a collection is wrapped in its class's name."""
        vocabulary, fields = self.vocabulary, iter(range(self.indexes + 1))
        text = f"{self._name(self.name)}({self._name(vocabulary.settings.object or vocabulary.context.game)}("
        for part in (*self.path, *self._tail()):
            if part == "*":
                text += f"{{{next(fields)}}},"
            elif re.fullmatch(r"-?[0-9]{1,9}", part):
                text += f"{int(part)},"
            else:
                text += f"{self._name(part)}("
        return f"{text}{{{next(fields)}}}{')' * text.count('(')}"

    def _tail(self) -> list[str]:
        """The names and indexes that lead from the end of the sensor's path to this place, in the nested style."""
        above = self.above
        spread = ["*"] * self.spread
        if not above or above.stars > 0:
            return [*(above._tail() if above else ()), *spread]
        step = self.route[len(above.route)]
        in_collection = (above.route[-1:] or above.path[-1:])[0] == "*"
        kind = above.field.kind if above.field else None
        wrapper = [kind.__name__] if step != "*" and in_collection and kind else []
        return [*above._tail(), *wrapper, step, *spread]

    def _from_template(self, template: str) -> str:
        template = template.strip().removesuffix(".")
        if self.label not in self.vocabulary.forms or not self.vocabulary.forms[self.label].atom:
            raise InputError(
                f'{self.vocabulary.noun} "{self.name}" holds objects, and one template cannot tell their'
                f' fields apart; give one for each, such as "{self.label}"'
            )
        not_an_atom = InputError(
            f'{self._where}: "{template}" is not an atom of names, numbers, strings and variables'
        )
        template = " ".join(template.splitlines())
        try:
            tree = parse_term(template)
        except ValueError:
            raise not_an_atom from None
        if any(tree.find(ASTType.BinaryOperation)) or "_" in tree.variables:
            raise not_an_atom
        variables = list(tree.find(ASTType.Variable))
        names = list(dict.fromkeys(variable.name for variable in variables))
        fields = {name: self.indexes for name in names if name in ("V", "Value")}
        fields |= {name: int(found[1]) - 1 for name in names if (found := _NUMBERED.fullmatch(name))}
        free = [n for n in range(self.indexes + 1) if n not in fields.values()]
        fields |= dict(zip([name for name in names if name not in fields], free, strict=False))
        used = sorted(fields.get(name, -1) for name in names)
        if used not in (list(range(self.indexes)), list(range(self.indexes + 1))):
            raise InputError(
                f"{self._where} has {self.indexes} index{'' if self.indexes == 1 else 'es'} and a value V,"
                f' which the variables of "{template}" do not match'
            )
        pattern, done = "", 0
        for variable in variables:
            begin, end = (at.column - 1 for at in variable.location)
            pattern, done = f"{pattern}{_escaped(template[done:begin])}{{{fields[variable.name]}}}", end
        pattern += _escaped(template[done:])
        try:
            # With strings for the variables, a sign on one fails here and not on some later tick.
            if clingo.parse_term(pattern.format(*[term("")] * (self.indexes + 1)), lambda *_: None).name:
                return pattern
        except (RuntimeError, ValueError):
            pass
        raise not_an_atom


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _mixed(field: StateField) -> bool:
    """Whether it is a tuple whose annotation gives its elements different types."""
    return any(place.hint != field.places[0].hint for place in field.places)
