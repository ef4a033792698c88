"""From the trainer's torch module to an ONNX graph."""

import io
import warnings
from collections.abc import Sequence

import onnx
import torch
from onnx import helper
from torch import nn

from rubblescope.backends import HEAT_NAME, INPUT_NAME, OUTPUT_NAME

# The newest that both JetPack 6's TensorRT and its ONNX Runtime read.
OPSET = 17
IR_VERSION = 8
# The exporter names each node after the torch module that it came from.
_NETWORK_SCOPE = "/features/network"


def trace(model: nn.Module, input_size: int) -> onnx.ModelProto:
    """The FP32 graph, for any batch size, with batch normalisation folded into the convolutions."""
    axes = {name: {0: "batch"} for name in (INPUT_NAME, OUTPUT_NAME)}
    return _export(model, (2, input_size, input_size, 3), axes)


def trace_dense(model: nn.Module, tile_px: int) -> onnx.ModelProto:
    """As `trace`, for one frame of any size."""
    axes = {
        INPUT_NAME: {1: "height", 2: "width"},
        OUTPUT_NAME: {1: "rows", 2: "columns"},
        HEAT_NAME: {1: "cells_down", 2: "cells_across"},
    }
    return _export(model, (1, 2 * tile_px, 3 * tile_px, 3), axes)


def in_network(node: onnx.NodeProto) -> bool:
    """Whether it lies after the Haar views and before the SVM."""
    return bool(node.name.startswith(_NETWORK_SCOPE))


def prune(graph: onnx.GraphProto, nodes: Sequence[onnx.NodeProto]) -> None:
    """Make these the graph's nodes, without the ones and the weights that no output needs."""
    read, needed = {output.name for output in graph.output}, []
    for node in reversed(nodes):
        if not read.isdisjoint(node.output):
            needed.append(node)
            read.update(node.input)
    weights = [tensor for tensor in graph.initializer if tensor.name in read]
    graph.CopyFrom(helper.make_graph(needed[::-1], graph.name, graph.input, graph.output, weights))


def _export(
    model: nn.Module, shape: tuple[int, ...], axes: dict[str, dict[int, str]]
) -> onnx.ModelProto:
    example = torch.zeros(shape, dtype=torch.uint8)
    stream = io.BytesIO()
    with warnings.catch_warnings():
        # The exporter that replaces this one starts at opset 18.
        warnings.simplefilter("ignore", DeprecationWarning)
        # Libraries check their input's size in Python. The gate checks the graph.
        warnings.simplefilter("ignore", torch.jit.TracerWarning)  # type: ignore[attr-defined]
        torch.onnx.export(
            model.eval(),
            (example,),
            stream,  # type: ignore[arg-type]
            input_names=[INPUT_NAME],
            output_names=list(axes)[1:],
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    graph = onnx.load_from_string(stream.getvalue())
    graph.ir_version = IR_VERSION
    _share_weights(graph.graph)
    return graph


def _share_weights(graph: onnx.GraphProto) -> None:
    """Let every view's convolutions name the same weights, not an Identity of them."""
    weights = {tensor.name for tensor in graph.initializer}
    copies = [n for n in graph.node if n.op_type == "Identity" and n.input[0] in weights]
    originals = {node.output[0]: node.input[0] for node in copies}
    for node in copies:
        graph.node.remove(node)
    for node in graph.node:
        node.input[:] = [originals.get(name, name) for name in node.input]
