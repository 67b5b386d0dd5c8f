"""Reads and writes the versioned JSON files that describe a folder of logs or models."""

import json
from pathlib import Path
from typing import TypeVar

import msgspec

from loopengine import InputError

T = TypeVar("T")
MAX_BYTES = 4 * 2**20


def read_document(path: Path, kind: type[T], version: int) -> T:
    """Read a file of that version or an earlier one."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MiB")
    try:
        data = json.loads(path.read_bytes())
        if isinstance(data, dict) and data.get("version") not in range(1, version + 1):
            raise InputError(
                f"{path} has version {data.get('version')!r:.20}; this loopengine reads up to {version}"
            )
        return msgspec.convert(data, kind)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is damaged: {error}") from None


def write_document(path: Path, document: msgspec.Struct) -> None:
    text = msgspec.json.format(msgspec.json.encode(document, enc_hook=str), indent=1)
    (partial := path.with_suffix(".partial")).write_bytes(text + b"\n")
    partial.replace(path)
