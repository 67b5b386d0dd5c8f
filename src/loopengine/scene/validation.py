"""Checking a part of a scene against a pydantic model, with errors that name the file and the line."""

import typing
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..core.errors import InputError, suggest
from .document import Origin, YamlList, YamlMapping, plain, where_in

M = TypeVar("M", bound=BaseModel)


def fault(table: YamlMapping, at: str, keys: tuple[Any, ...], message: str) -> InputError:
    """The error `file:line: dotted.key: message` for the entry at `keys`. `at` is the table's own dotted key."""
    dotted = ".".join(filter(None, [at, *(key for key in keys if isinstance(key, str))]))
    return InputError(": ".join(filter(None, [str(where_in(table, keys)), dotted, message])))


def validate(model: type[M], table: YamlMapping, at: str, others: Iterable[str] = ()) -> M:
    """Validate all keys but `others`. File paths become absolute, in the model and in `table`.

    A setting whose default is `Path(".")` defaults to the folder of the file that gives the `type`.
    """
    others = tuple(others)
    for name, field in model.model_fields.items():
        if isinstance(field.default, Path) and field.default == Path() and (field.alias or name) not in table:
            table.put(field.alias or name, ".", table.where("type"))
    known = _keys(model)
    for key in table:
        if key not in known and key not in others and model.model_config.get("extra") != "allow":
            raise fault(table, at, (key,), f'unknown key "{key}"{suggest(key, [*known, *others])}')
    settings = _validate(model, table, at, others)
    for keys, value in _entries(settings, table, ()):
        given = _lookup(table, keys)
        if isinstance(given, bool) and type(value) in (int, float):
            raise fault(table, at, keys, f"a number is needed, not {str(given).lower()}")
        if isinstance(value, float) and value != value:
            raise fault(table, at, keys, "a number is needed, not NaN")
    anchored = [
        _anchor(table, keys) for keys, value in _entries(settings, table, ()) if isinstance(value, Path)
    ]
    return _validate(model, table, at, others) if anchored else settings


def _validate(model: type[M], table: YamlMapping, at: str, others: tuple[str, ...]) -> M:
    try:
        return model.model_validate({key: plain(value) for key, value in table.items() if key not in others})
    except ValidationError as error:
        problems = error.errors()
    problem = next((one for one in problems if one["type"] == "extra_forbidden"), problems[0])
    keys, message = problem["loc"], problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        inner: list[type[BaseModel]] = [model]
        for key in keys[:-1]:
            fields = [
                one.model_fields[key] for one in inner if isinstance(key, str) and key in one.model_fields
            ]
            inner = [found for field in fields for found in _models_in(field.annotation)] or inner
        message = f'unknown key "{keys[-1]}"{suggest(keys[-1], [key for one in inner for key in _keys(one)])}'
    elif problem["type"] == "missing":
        message = "this key is required"
    else:
        keys = _existing(table, keys)
        if problem["type"] != "value_error":
            message = message.replace("valid tuple", "list").replace("Input should", "should")
            message = f"{message.split(' or instance of')[0]}, not {problem['input']!r:.60}"
    raise fault(table, at, keys, message)


def _keys(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(hint: Any) -> list[type[BaseModel]]:
    if isinstance(hint, type) and issubclass(hint, BaseModel):
        return [hint]
    return [model for argument in typing.get_args(hint) for model in _models_in(argument)]


def _existing(value: Any, keys: tuple[Any, ...]) -> tuple[Any, ...]:
    """`keys` without the names that pydantic adds for the members of a union."""
    kept = []
    for key in keys:
        if isinstance(value, YamlMapping | YamlList) and key in value.origins:
            kept.append(key)
            value = value[key]
    return tuple(kept)


def _entries(value: Any, given: Any, keys: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each validated scalar that the scene gave, with the keys that lead to it in the scene."""
    if isinstance(given, YamlMapping):
        if isinstance(value, BaseModel):
            value = dict(
                zip(_keys(type(value)), (getattr(value, n) for n in type(value).model_fields), strict=True)
            )
        for key in given.keys() & (value.keys() if isinstance(value, dict) else ()):
            yield from _entries(value[key], given[key], (*keys, key))
    elif isinstance(given, YamlList):
        for index, (held, one) in enumerate(
            zip(value if isinstance(value, list | tuple) else (), given, strict=False)
        ):
            yield from _entries(held, one, (*keys, index))
    else:
        # A model may take one value where it holds a list.
        yield keys, value[0] if isinstance(value, list | tuple) and len(value) == 1 else value


def _lookup(value: Any, keys: tuple[Any, ...]) -> Any:
    for key in keys:
        value = value[key]
    return value


def _anchor(table: YamlMapping, keys: tuple[Any, ...]) -> Path:
    holder = _lookup(table, keys[:-1])
    origin: Origin = holder.where(keys[-1])
    holder[keys[-1]] = path = (origin.folder / Path(holder[keys[-1]]).expanduser()).resolve()
    return path
