"""From the data form to bytes."""

from typing import Any

import msgspec

_encode = msgspec.msgpack.Encoder().encode


def pack(data: Any) -> tuple[Any, bytes]:
    """`data` with what msgpack cannot hold tagged, and its bytes. Trying is cheaper than looking first."""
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
