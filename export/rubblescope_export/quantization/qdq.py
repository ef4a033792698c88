"""Writing the chosen integers into the graph, as QuantizeLinear and DequantizeLinear nodes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, helper, numpy_helper

from rubblescope_export.quantization.network_graph import Floats, NetworkGraph, groups_of, stride_of
from rubblescope_export.quantization.rounding import activation_grid, mean_shift, round_weight
from rubblescope_export.quantization.sampling import Activation

_INT32_LIMIT = 2**30


def insert_qdq(network: NetworkGraph, samples: dict[str, Activation]) -> None:
    """Quantize the graph in place. ONNX Runtime fuses each wrapped node into an integer kernel."""
    writer = _Writer(network, samples)
    graph = network.model.graph
    for node in graph.node:
        writer.add(node)
    read = {output.name for output in graph.output}
    nodes: list[NodeProto] = []
    for node in reversed(writer.nodes):  # what the rewrites have cut off is dropped
        if not read.isdisjoint(node.output):
            nodes.insert(0, node)
            read.update(node.input)
    kept = [tensor for tensor in graph.initializer if tensor.name in read]
    kept += [numpy_helper.from_array(array, name) for name, array in writer.constants.items()]
    rewritten = helper.make_graph(nodes, graph.name, graph.input, graph.output, kept)
    graph.CopyFrom(rewritten)


class _Writer:
    def __init__(self, network: NetworkGraph, samples: dict[str, Activation]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: dict[str, NDArray[Any]] = {}
        self._network, self._samples = network, samples
        self._integer_nodes = {node.name for node in network.nodes}
        self._grids = {
            name: activation_grid(sample.patches)
            for name, sample in samples.items()
            if network.writers[name].op_type != "DequantizeLinear"  # integers already
        }
        for node in network.nodes:
            if node.op_type == "MaxPool":  # its integer kernel cannot rescale
                self._grids[node.output[0]] = self._grids[node.input[0]]

    def add(self, node: NodeProto) -> None:
        if node.op_type == "Conv" and node.name in self._integer_nodes:
            node.input[1:] = self._conv_parameters(node)
        node.input[:] = [f"{name}.dq" if name in self._grids else name for name in node.input]
        self.nodes.append(node)
        for name in filter(self._grids.__contains__, node.output):
            scale, zero = self._grids[name]
            self.constants |= {f"{name}.scale": np.array(scale), f"{name}.zero": np.array(zero)}
            grid = [f"{name}.scale", f"{name}.zero"]
            self.nodes.append(helper.make_node("QuantizeLinear", [name, *grid], [f"{name}.q"]))
            self.nodes.append(
                helper.make_node("DequantizeLinear", [f"{name}.q", *grid], [f"{name}.dq"])
            )

    def _conv_parameters(self, conv: NodeProto) -> list[str]:
        source, name, *biases = conv.input
        weight, inputs, groups = self._network.weight(name), self._samples[source], groups_of(conv)
        if f"{name}.q" not in self.constants:  # later views share the raw view's integers
            self._store(name, *round_weight(weight, inputs.patches, groups))
        scales = self.constants[f"{name}.scale"]
        error = self.constants[f"{name}.q"] * scales[:, None, None, None] - weight
        shift = mean_shift(error, inputs.mean, groups, stride_of(conv))
        bias = sum(map(self._network.weight, biases), -shift)
        bias_scales = scales * self._step_of(source)
        steps = np.rint(bias / bias_scales).clip(-_INT32_LIMIT, _INT32_LIMIT)
        self._store(f"{conv.name}.bias", steps.astype(np.int32), bias_scales)
        return [self._dequantized(stored, conv) for stored in (name, f"{conv.name}.bias")]

    def _step_of(self, activation: str) -> np.float32:
        if activation in self._grids:
            return self._grids[activation][0]
        return np.float32(self._network.weight(self._network.writers[activation].input[1]))

    def _store(self, name: str, steps: NDArray[Any], scales: Floats) -> None:
        zeros = np.zeros(len(scales), steps.dtype)
        self.constants |= {f"{name}.q": steps, f"{name}.scale": scales, f"{name}.zero": zeros}

    def _dequantized(self, name: str, reader: NodeProto) -> str:
        output = f"{reader.name}.{name}.dq"
        parts = [f"{name}.q", f"{name}.scale", f"{name}.zero"]
        self.nodes.append(helper.make_node("DequantizeLinear", parts, [output], axis=0))
        return output
