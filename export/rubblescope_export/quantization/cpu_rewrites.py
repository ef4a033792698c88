"""Rewrites that spare ONNX Runtime's slow CPU kernels. Both work on the FP32 graph, in place."""

import numpy as np
from onnx import GraphProto, NodeProto, helper, numpy_helper

from rubblescope.backends import INPUT_NAME
from rubblescope_export.quantization.network_graph import NetworkGraph
from rubblescope_export.quantization.sampling import Activation

# The zero padding around a normalised image stands for this grey, give or take a slight tint.
MEAN_PIXEL = 115


def feed_pixels_directly(network: NetworkGraph) -> None:
    """Fold the raw view's normalisation into the first convolution, which then reads the input.

    The pixels are uint8 already, so this saves casting, normalising and quantizing all of them.
    """
    stem, graph = network.nodes[0], network.model.graph
    normalization = network.writers[stem.input[0]]
    source = network.writers[normalization.input[0]]
    if (stem.op_type, normalization.op_type, source.op_type) != ("Conv", "Conv", "Transpose"):
        return  # the views pass as one batch, of which the raw image is only a part
    mixing, offset = (network.weight(name).squeeze() for name in normalization.input[1:])
    weight = network.weight(stem.input[1])
    shift = weight.sum(axis=(2, 3)) @ (mixing.sum(axis=1) * MEAN_PIXEL + offset)
    constants = {
        "raw.weight": np.einsum("oihw,ij->ojhw", weight, mixing),
        "raw.bias": sum(map(network.weight, stem.input[2:]), shift).astype(np.float32),
        "raw.step": np.array(1, np.float32),
        "raw.zero": np.array(MEAN_PIXEL, np.uint8),
    }
    graph.initializer.extend(numpy_helper.from_array(v, name) for name, v in constants.items())
    stem.input[:] = ["raw", "raw.weight", "raw.bias"]
    _prepend(
        graph,
        helper.make_node("Transpose", [INPUT_NAME], ["raw.planes"], perm=[0, 3, 1, 2]),
        helper.make_node("DequantizeLinear", ["raw.planes", "raw.step", "raw.zero"], ["raw"]),
    )


def average_by_convolution(network: NetworkGraph, samples: dict[str, Activation]) -> None:
    """Turn average pooling into a depthwise convolution, whose integer kernel is far faster."""
    for node in network.nodes:
        fields = {field.name: helper.get_attribute_value(field) for field in node.attribute}
        if node.op_type != "AveragePool" or fields.pop("ceil_mode", 0):
            continue
        if fields.pop("count_include_pad", 0):
            channels, kernel = len(samples[node.input[0]].mean), fields["kernel_shape"]
            taps = np.full((channels, 1, *kernel), 1 / np.prod(kernel), np.float32)
            name = f"{node.name}.taps"
            network.model.graph.initializer.append(numpy_helper.from_array(taps, name))
            inputs = [node.input[0], name]
            node.CopyFrom(
                helper.make_node("Conv", inputs, node.output, node.name, group=channels, **fields)
            )


def _prepend(graph: GraphProto, *nodes: NodeProto) -> None:
    for index, node in enumerate(nodes):
        graph.node.insert(index, node)
