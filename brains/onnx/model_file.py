"""A model's files, read once, and the facts about its graph that onnxruntime does not tell."""

import functools
import importlib.machinery
import importlib.util
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from loopengine import InputError

_RANDOM_OPERATORS = ("Random", "Multinomial", "Bernoulli")


class ModelFile(NamedTuple):
    content: bytes
    path: Path | None = None
    weights: Mapping[str, bytes] = {}
    """The contents of the files that hold its weights, by their paths from the model's folder."""
    samples: bool = False
    """Whether the model draws random numbers."""
    classes: tuple[int | str, ...] = ()
    """A classifier's labels, in the order of its scores."""
    loops: bool = False
    """Whether the model has a loop, and so may never return."""


def read_model(path: Path) -> ModelFile:
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    if not path.is_file():
        raise InputError(f"there is no model file {path}")
    content = _read(path)
    try:
        model = _messages().ModelProto.FromString(content)
    except DecodeError:
        # onnxruntime either knows the format, as it does its own `.ort`, or says what is wrong.
        return ModelFile(content, path)
    graphs = [graph for root in (model.graph, *model.functions) for graph in _with_subgraphs(root)]
    nodes = [node for graph in graphs for node in graph.node]
    tensors = [tensor for graph in graphs for tensor in getattr(graph, "initializer", ())]
    tensors += [attribute.t for node in nodes for attribute in node.attribute]
    locations = {entry.value for one in tensors for entry in one.external_data if entry.key == "location"}
    weights = {location: _read(_weights_file(path, location)) for location in sorted(locations)}
    loops = any(node.op_type == "Loop" for node in nodes)
    return ModelFile(content, path, weights, any(map(_is_random, nodes)), _classes(model.graph), loops)


def with_free_axes(model: ModelFile) -> ModelFile:
    """The model with every declared length of 1 left open, since exporters often fix the batch size at 1."""
    proto = _messages().ModelProto.FromString(model.content)
    graph = proto.graph
    weights = {tensor.name for tensor in graph.initializer}
    del graph.value_info[:]
    for tensor in (*graph.input, *graph.output):
        for dim in () if tensor.name in weights else tensor.type.tensor_type.shape.dim:
            if dim.dim_value <= 1:
                dim.Clear()
    return model._replace(content=proto.SerializeToString())


@functools.cache
def _messages() -> Any:
    """onnx's protobuf classes alone. `import onnx` would also load ml_dtypes, which holds the GIL for 0.7 s."""
    package: Any = importlib.util.find_spec("onnx")
    spec: Any = importlib.machinery.PathFinder.find_spec(
        "onnx.onnx_ml_pb2", package.submodule_search_locations
    )
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None


def _weights_file(model: Path, location: str) -> Path:
    """A model is data, so it may name no file outside its folder, or the folder that it is a link into."""
    folders = model.parent.resolve(), model.resolve().parent
    if isinstance(location, str) and "\0" not in location:
        file = model.parent / location
        if any(map(file.resolve().is_relative_to, folders)):
            return file
    raise InputError(f"{model} keeps its weights in {location!r:.200}, which is outside its folder")


def _with_subgraphs(graph: Any) -> Iterator[Any]:
    """A graph or function, and the branches and loop bodies within it."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            for inner in (attribute.g, *attribute.graphs):
                if inner.node:
                    yield from _with_subgraphs(inner)


def _is_random(node: Any) -> bool:
    # Dropout's third input turns on training mode.
    return str(node.op_type).startswith(_RANDOM_OPERATORS) or (
        node.op_type == "Dropout" and len(node.input) > 2
    )


def _classes(graph: Any) -> tuple[int | str, ...]:
    """A classifier lists its labels in an attribute, or ends by looking its answer up in a tensor of them."""
    types = _messages().TensorProto
    if not graph.output or graph.output[0].type.tensor_type.elem_type not in (types.INT64, types.STRING):
        return ()
    tables = {tensor.name: tensor for tensor in graph.initializer}
    listed = [
        [*attribute.ints, *attribute.strings]
        for node in graph.node
        for attribute in node.attribute
        if str(attribute.name).startswith("classlabels_")
    ]
    looked_up = [
        [*tables[name].int32_data, *tables[name].int64_data, *tables[name].string_data]
        for node in graph.node
        if node.op_type == "ArrayFeatureExtractor"
        for name in node.input[:1]
        if name in tables
    ]
    labels: list[Any] = next((found for found in reversed(looked_up + listed) if found), [])
    return tuple(one.decode(errors="replace") if isinstance(one, bytes) else one for one in labels)
