"""Encodes the data form as msgpack, at any depth."""

import itertools
from typing import Any

import msgspec

_CUT = 200
"""Nested containers that are encoded in one call, well inside Python's recursion limit."""
_encode = msgspec.msgpack.Encoder().encode


def pack(data: Any) -> tuple[Any, bytes]:
    """`data` and its bytes. Huge integers and lone surrogates, which msgpack cannot hold, are tagged in both."""
    try:
        return data, _encode(data)
    except (OverflowError, UnicodeError):
        data = _widen(data)
        return data, _encode(data)


def _widen(data: Any) -> Any:
    if type(data) is int and not -(1 << 63) <= data < 1 << 64:
        return {"#int": data.to_bytes(data.bit_length() // 8 + 1, "big", signed=True)}
    if type(data) is str and any("\ud800" <= letter <= "\udfff" for letter in data):
        return {"#str": data.encode(errors="surrogatepass")}
    if type(data) is dict:
        return {key: _widen(held) for key, held in data.items()}
    return [_widen(held) for held in data] if type(data) is list else data


def pack_below(data: Any, depth: int = _CUT) -> None:
    """Replace the containers below `depth` by their bytes. `pack` then gives the same bytes, without recursing."""
    level, cuts = [data], []
    for reached in itertools.count(1):
        keys = ((one, key) for one in level for key in (one if type(one) is dict else range(len(one))))
        if not (places := [(one, key) for one, key in keys if type(one[key]) in (list, dict)]):
            break
        if reached >= depth and (reached - depth) % _CUT == 0:
            cuts += places
        level = [one[key] for one, key in places]
    for one, key in reversed(cuts):
        one[key] = msgspec.Raw(pack(one[key])[1])


def flatten(data: Any) -> list[Any]:
    """Nested data as tokens in prefix order: `[length]` opens a list, and `[None, *keys]` a mapping."""
    tokens, stack = [], [data]
    while stack:
        token = stack.pop()
        if type(token) is list:
            stack += reversed(token)
            token = [len(token)]
        elif type(token) is dict:
            stack += reversed(token.values())
            token = [None, *token]
        tokens.append(token)
    return tokens


def unflatten(tokens: list[Any]) -> Any:
    stack: list[Any] = []
    for token in reversed(tokens):
        if type(token) is not list:
            stack.append(token)
        elif token[0] is None:
            stack.append({key: stack.pop() for key in token[1:]})
        else:
            stack.append([stack.pop() for _ in range(token[0])])
    (data,) = stack
    return data
