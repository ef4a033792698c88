"""From the trainer's torch module to an ONNX graph."""

import io
import warnings

import onnx
import torch
from torch import nn

from rubblescope.backends import INPUT_NAME, OUTPUT_NAME

# The newest that both JetPack 6's TensorRT and its ONNX Runtime read.
OPSET = 17
IR_VERSION = 8


def trace(model: nn.Module, input_size: int) -> onnx.ModelProto:
    """The FP32 graph, for any batch size, with batch normalisation folded into the convolutions."""
    example = torch.zeros(2, input_size, input_size, 3, dtype=torch.uint8)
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
            output_names=[OUTPUT_NAME],
            dynamic_axes={INPUT_NAME: {0: "batch"}, OUTPUT_NAME: {0: "batch"}},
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
