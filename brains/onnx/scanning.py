"""Two facts about a model that onnxruntime does not tell.

Both are found in the file's bytes, as reading the graph would make the `onnx` package a dependency.
"""

import os
import re
from pathlib import Path

# Field 4 of a node is its operator.
_RANDOM_OPERATOR = re.compile(rb'"[\x09-\x11](?:Random(?:Normal|Uniform)|Multinomial|Bernoulli)')
# Field 13 of a tensor (the `j`) is its external data. Metadata has the same form, under other numbers.
_WEIGHTS_FILE = re.compile(
    rb"j[\x80-\xff]?[\x01-\x7f]\n\x08location\x12([\x01-\x7f])(?=(.{1,127}))", re.DOTALL
)


def samples(model: Path) -> bool:
    """Whether it draws random numbers."""
    return bool(_RANDOM_OPERATOR.search(model.read_bytes()))


def weights_files(model: Path) -> dict[str, Path]:
    """The files that hold its weights, by the names that it gives them, if they are in its own folder."""
    found = _WEIGHTS_FILE.findall(model.read_bytes())
    files = {
        name: model.parent / name
        for name in (text[: size[0]].decode(errors="replace") for size, text in found)
    }
    folders = model.parent.resolve(), model.resolve().parent
    return {
        name: file
        for name, file in files.items()
        if os.path.isfile(file) and any(map(file.resolve().is_relative_to, folders))  # noqa: PTH113  It never raises.
    }
