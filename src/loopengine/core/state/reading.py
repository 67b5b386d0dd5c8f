"""Rebuilds live values from untrusted data. The data only chooses among classes that the game itself has."""

import array
import collections
import copy
import enum
import functools
import pathlib
import random
import reprlib
import types
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import msgspec
from pydantic import BaseModel

from ..hints import UNKNOWN
from ..schema import PLAIN, schema_of
from .classes import is_buildable, known_classes
from .layout import ANYTHING, COLLECTIONS, LEVELS, VALUES, Declared, declared_fields, on_new_stack
from .packing import unflatten

MAX_REPEATED = 2_000_000
"""Values that `#same` may add to a state. Without a limit, a few bytes could stand for billions."""
_FAMILIES: dict[type | None, str] = {bool: "number", int: "number", float: "number", str: "text"}
_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
_FACTORIES = {cls.__name__: cls for cls in (int, float, bool, str, list, tuple, dict, set, collections.deque)}
_COLLECTIONS = {f"#{cls.__name__}": cls for cls in COLLECTIONS}
_VALUES: dict[str, Callable[..., Any]] = {f"#{cls.__name__}": build for cls, (_, build) in VALUES.items()}
_VALUES["#path"] = pathlib.Path


class Reader:
    """One pass over the data form. A misfit raises ValueError or TypeError, and `path` then says where."""

    def __init__(self, examples: Any) -> None:
        self._examples = examples
        self._made: list[Any] = []
        self._sizes: dict[int, int] = {}
        self._count = self._repeated = 0
        self._cyclic = False
        self._stack_ends = LEVELS
        self.path: list[str] = []

    def read_all(self, data: Any, declared: Declared, like: Any) -> Any:
        if type(data) is dict and data.keys() == {"#flat"}:
            data = unflatten(data["#flat"])
        value = self._read(data, declared, like)
        if self._repeated > MAX_REPEATED and not self._cyclic:
            raise ValueError(f"it repeats more than {MAX_REPEATED:,} values")
        return value

    def _read(self, data: Any, declared: Declared = ANYTHING, like: Any = UNKNOWN) -> Any:
        kind: type = type(data)
        if kind in PLAIN:
            value = data
        else:
            number, before = len(self._made), self._count
            # Only mutable values count, because hashing deeply nested tuples would overflow the C stack.
            if (depth := number - len(self._sizes)) >= self._stack_ends:
                self._stack_ends += LEVELS
                value = on_new_stack(depth, self._read, data, declared, like)
                self._stack_ends -= LEVELS
                return value
            self._count += 1
            value = (
                self._build(declared.bare, data, declared, like)
                if kind is list
                else self._tagged(data, declared, like)
            )
            if number < len(self._made) and self._made[number] is value:
                self._sizes[number] = self._count - before
        if type(value) is not declared.cls and type(like) is declared.cls:
            _check_fit(value, declared)
        return value

    def _tagged(self, data: Any, declared: Declared, like: Any) -> Any:
        if type(data) is not dict or len(data) != 1:
            raise ValueError(f"{reprlib.repr(data)} is no value")
        ((tag, body),) = data.items()
        if tag in _COLLECTIONS:
            return self._fill(_COLLECTIONS[tag], body, declared)
        if tag in _VALUES:
            return _VALUES[tag](*self._each(body))
        match tag, body:
            case "#same", int(number) if 0 <= number < len(self._made):
                self._cyclic |= number not in self._sizes
                self._count += self._sizes.get(number, 0)
                self._repeated += self._sizes.get(number, 0)
                return self._made[number]
            case "#int", bytes():
                return int.from_bytes(body, "big", signed=True)
            case "#str", bytes():
                return body.decode(errors="surrogatepass")
            case "#bytearray", [_, bytes(raw)]:
                return self._keep(bytearray(raw), len(raw))
            case "#array", [str(code), bytes(raw)]:
                return self._keep(array.array(code, raw), len(raw))
            case "#Random", [bytes(raw), float() | None as spare]:
                made = random.Random(0)
                made.setstate((3, tuple(array.array("I", raw)), spare))
                return self._keep(made, 625)
            case "#Generator" | "#RandomState", _:
                return self._keep(_generator(tag, Reader(None)._read(body)))
            case "#ndarray", [dtype, shape, contents]:
                return self._array(Reader(None)._read(dtype), shape, contents)
            case "#named", str(name) if found := self._known.get(f"#{name}") or _FACTORIES.get(name):
                return found
            case "#opaque", [str(name), [arguments]] if cls := self._known.get(f"#vector {name}"):
                if not {int, float}.issuperset(map(type, numbers := self._read(arguments))):
                    raise ValueError(f"{name} takes numbers")
                return schema_of(cls).build(numbers)
            case ("#opaque", [str(name), _]) | ("#named", str(name)):
                raise ValueError(f"{name:.60} cannot be rebuilt from data")
        likely = (
            cls for cls in (type(like), declared.cls) if cls and cls.__name__ == tag and is_buildable(cls)
        )
        cls = next(likely, None) or self._known.get(tag)
        if not isinstance(cls, type) or tag.startswith("#"):
            raise ValueError(f"the game has no {reprlib.repr(tag)} of this form")
        return self._build(cls, body, declared, like)

    def _build(self, cls: Any, body: Any, declared: Declared, like: Any) -> Any:
        if cls is list or cls is tuple:
            return self._fill(cls, body, declared)
        if issubclass(cls, enum.Enum):
            return cls(body) if issubclass(cls, enum.Flag) else cls[body]
        schema, fields = schema_of(cls), declared_fields(cls)
        names = schema.fields or ()
        like = like if type(like) is cls else UNKNOWN
        declares = schema.fields is not None and not schema.getstate
        if not declares and schema.base:
            contents, named = body
            return self._set_all(self._fill(cls, contents, declared), named, like)
        if declares and type(body) is list and len(body) != len(names):
            raise ValueError(f"{cls.__name__} has {len(names)} fields, not {len(body)}")
        if issubclass(cls, tuple):
            return tuple.__new__(cls, self._fields(names, body, fields, like))
        made = _blank(cls, like)
        if not (declares and schema.frozen):
            self._keep(made)
        if schema.getstate:
            (state,) = self._each(body)
            getattr(made, "__setstate__", lambda state: vars(made).update(state))(state)
            # Damaged data fails here, and not in the next checksum.
            made.__getstate__()
        elif declares and type(body) is list:
            put = msgspec.structs.force_setattr if isinstance(made, msgspec.Struct) else object.__setattr__
            for name, value in zip(names, self._fields(names, body, fields, like), strict=True):
                put(made, name, value)
        else:
            self._set_all(made, body, like)
        return made

    def _fields(
        self, names: Iterable[str], body: Iterable[Any], fields: Iterable[Declared], like: Any
    ) -> list[Any]:
        values = []
        for name, data, declared in zip(names, body, fields, strict=True):
            self._count += 1
            if type(data) is declared.cls and type(data) in PLAIN:
                values.append(data)
            else:
                self.path.append(name)
                values.append(self._read(data, declared, getattr(like, name, UNKNOWN)))
                self.path.pop()
        return values

    def _set_all(self, made: Any, named: Any, like: Any) -> Any:
        if type(named) is not dict:
            raise ValueError(f"{type(made).__name__} takes its attributes by name")
        # A plain object gains and loses attributes, so only one with none in common is another game's.
        schema = schema_of(type(made))
        own = schema_of(type(like)).attributes(like) if like is self._examples else {}
        needed = own if own.keys().isdisjoint(named) else schema.fields or ()
        if missing := [name for name in needed if name not in named]:
            raise ValueError(f'it has no "{missing[0]}"')
        for name, value in zip(
            named, self._fields(named, named.values(), [ANYTHING] * len(named), like), strict=True
        ):
            if name in schema.slots:
                object.__setattr__(made, name, value)
            elif name.startswith("__") or callable(getattr(type(made), name, None)):
                raise ValueError(f"{reprlib.repr(name)} is no field of {type(made).__name__}")
            else:
                vars(made)[name] = value
        return made

    def _each(self, body: Any, declared: Declared = ANYTHING) -> list[Any]:
        if type(body) is not list:
            raise ValueError(f"{reprlib.repr(body)} is no list")
        self._count += len(body)
        element = declared.element or ANYTHING
        return [data if type(data) in PLAIN else self._read(data, element) for data in body]

    def _fill(self, cls: Any, body: Any, declared: Declared) -> Any:
        """A collection, or an instance of a subclass of a built-in type, made without its constructor."""
        base = schema_of(cls).base
        if base in (tuple, frozenset):
            return base.__new__(cls, self._each(body, declared))
        if base in PLAIN:
            if type(plain := self._read(body)) is not base:
                raise ValueError(f"{cls.__name__} takes {base.__name__}")
            return base.__new__(cls, plain)
        base = collections.OrderedDict if issubclass(cls, collections.OrderedDict) else base
        made = self._keep(base.__new__(cls))
        if isinstance(made, dict):
            for key, held in zip(self._each(body[0]), self._each(body[1], declared), strict=True):
                base.__setitem__(made, key, held)
            if isinstance(made, collections.defaultdict):
                made.default_factory = self._read(body[2])
        elif base is collections.deque:
            base.__init__(made, self._each(body[1], declared), body[0])
        else:
            base.__init__(made, self._each(body, declared))
        return made

    def _array(self, dtype: Any, shape: Any, contents: Any) -> Any:
        import numpy

        if dtype == "O":
            made = self._keep(numpy.empty(len(contents), object).reshape(shape))
            for index, held in enumerate(self._each(contents)):
                made.flat[index] = held
            return made
        flat = numpy.frombuffer(contents, numpy.dtype(dtype))
        return flat.reshape(())[()] if shape is None else self._keep(flat.reshape(shape).copy(), flat.size)

    def _keep(self, made: Any, size: int = 0) -> Any:
        self._made.append(made)
        self._count += size
        return made

    @functools.cached_property
    def _known(self) -> Mapping[str, Any]:
        return known_classes(self._examples)


def _blank(cls: Any, like: Any) -> Any:
    if issubclass(cls, msgspec.Struct):
        # A Struct can only come from its constructor, which checks no types.
        return copy.copy(like) if type(like) is cls else cls(**dict.fromkeys(cls.__struct_fields__))
    made = types.SimpleNamespace() if cls is types.SimpleNamespace else object.__new__(cls)
    # isinstance would run pydantic's own check for every object.
    if BaseModel in cls.__mro__:
        object.__setattr__(made, "__pydantic_fields_set__", set(cls.model_fields))
        object.__setattr__(made, "__pydantic_extra__", None)
        object.__setattr__(made, "__pydantic_private__", None)
    return made


def _check_fit(value: Any, declared: Declared) -> None:
    """Refuse another kind of value where the annotation and the example agree. Games mix kinds of number."""
    assert declared.cls
    plain = value.item() if type(value).__module__ == "numpy" and not value.shape else value
    family = next((name for cls, name in _FAMILIES.items() if cls and isinstance(plain, cls)), None)
    if value is None:
        fits = declared.optional
    elif family or declared.cls in PLAIN:
        fits = isinstance(value, declared.cls) or (
            family is not None and family == _FAMILIES.get(declared.cls)
        )
    else:
        fits = isinstance(value, declared.cls) or (
            isinstance(value, Iterable) and issubclass(declared.cls, Iterable)
        )
    if not fits:
        raise ValueError(f"{declared.cls.__name__} is expected, not {type(value).__name__}")


def _generator(tag: str, state: Any) -> Any:
    import numpy

    if state["bit_generator"] not in _BIT_GENERATORS:
        raise ValueError(f"numpy has no generator {reprlib.repr(state['bit_generator'])}")
    # numpy indexes its buffers with these as they are.
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("a random generator's position is outside its buffer")
    bits = getattr(numpy.random, state["bit_generator"])(0)
    if tag == "#Generator":
        bits.state = state
        return numpy.random.Generator(bits)
    made = numpy.random.RandomState(bits)
    made.set_state(state)
    return made
