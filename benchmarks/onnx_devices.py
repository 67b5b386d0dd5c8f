"""ONNX models on the CPU and on CUDA

The median time of one inference, inputs and outputs on the host, in sessions opened as the `onnx` brain
opens them: one CPU thread, or the CUDA provider. The models are dense networks with random weights, and an
LSTM of 64 that takes one step. Where CUDA does not start, the table says so. It needs only numpy, onnx and
onnxruntime beside loopengine's source.
"""

import statistics
import time

import numpy
from figures import Figure, main
from onnx import TensorProto, helper, numpy_helper

from loopengine import InputError
from loopengine.brains.onnx.session import open_session

INPUTS = 8
RANDOM = numpy.random.default_rng(0)


def weights(name, *shape):
    return numpy_helper.from_array(RANDOM.normal(0, shape[-1] ** -0.5, shape).astype(numpy.float32), name)


def model_of(nodes, initializers, rank):
    takes, gives = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * rank) for name in "xy")
    graph = helper.make_graph(nodes, "model", [takes], [gives], initializers)
    return helper.make_model(
        graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]
    ).SerializeToString()


def dense(*hidden):
    widths, nodes, initializers = (INPUTS, *hidden, 3), [], []
    names = ["x", *(f"h{layer}" for layer in range(len(hidden))), "y"]
    for layer in range(len(widths) - 1):
        initializers.append(weights(f"w{layer}", widths[layer + 1], widths[layer]))
        nodes.append(helper.make_node("Gemm", [names[layer], f"w{layer}"], [f"s{layer}"], transB=1))
        nodes.append(helper.make_node("Tanh", [f"s{layer}"], [names[layer + 1]]))
    return model_of(nodes, initializers, 2)


def lstm(size):
    node = helper.make_node("LSTM", ["x", "w", "r"], ["", "y"], hidden_size=size)
    return model_of([node], [weights("w", 1, 4 * size, INPUTS), weights("r", 1, 4 * size, size)], 3)


def timed(session, feed):
    """The median in microseconds, and the answer."""
    for _ in range(10):
        (answer,) = session.run(["y"], feed)
    times, until = [], time.perf_counter() + 0.5
    while (began := time.perf_counter()) < until:
        session.run(["y"], feed)
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1e6, answer


def measure() -> list[Figure]:
    figures = []
    for name, model, lead in (
        ("dense 2 x 64, a Pong paddle's size", dense(64, 64), ()),
        ("LSTM of 64, one step", lstm(64), (1,)),
        ("dense 3 x 512", dense(512, 512, 512), ()),
        ("dense 4 x 2048", dense(*[2048] * 4), ()),
    ):
        for batch in (1, 64):
            feed = {"x": RANDOM.normal(size=(*lead, batch, INPUTS)).astype(numpy.float32)}
            cpu, expected = timed(open_session(model), feed)
            try:
                cuda, answer = timed(open_session(model, "cuda"), feed)
            except InputError:
                other = "CUDA does not start on this machine"
            else:
                # CUDA multiplies in TF32.
                numpy.testing.assert_allclose(answer, expected, atol=0.02)
                other = f"CUDA {cuda:,.0f} µs, {cuda / cpu:.2g}x the CPU's time"
            figures.append(Figure(f"{name}, batch {batch}", f"CPU {cpu:,.0f} µs", other))
    return figures


if __name__ == "__main__":
    main(measure)
