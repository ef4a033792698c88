"""Writing the chosen integers into the graph, as QuantizeLinear and DequantizeLinear nodes."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, helper, numpy_helper

from rubblescope_export.quantization.network_graph import Floats, NetworkGraph, groups_of, stride_of
from rubblescope_export.quantization.rounding import (
    FULL_LIMIT,
    UNSATURATED_LIMIT,
    Grid,
    mean_shift,
    round_weight,
    signed_grid,
    unsigned_grid,
)
from rubblescope_export.quantization.sampling import Activation
from rubblescope_export.tracing import prune

_INT32_LIMIT = 2**30


class _Writer(ABC):
    """What both targets share. Each says which tensors get a grid, and how weights are stored."""

    _scale_bits = 24

    def __init__(self, network: NetworkGraph, samples: dict[str, Activation]) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: dict[str, NDArray[Any]] = {}
        self._rounded: dict[str, tuple[NDArray[np.int8], Floats]] = {}
        self._network, self._samples = network, samples
        self._grids = self._choose_grids()

    def rewrite(self) -> None:
        """Quantize the graph in place."""
        graph, integer_nodes = self._network.model.graph, {n.name for n in self._network.nodes}
        for node in graph.node:
            if node.op_type == "Conv" and node.name in integer_nodes:
                node.input[1:] = self._conv_parameters(node, *self._round(node))
            node.input[:] = [f"{name}.dq" if name in self._grids else name for name in node.input]
            self._nodes.append(node)
            for name in filter(self._grids.__contains__, node.output):
                grid = self._store_grid(name, *self._grids[name])
                self._add("QuantizeLinear", [name, *grid], f"{name}.q")
                self._add("DequantizeLinear", [f"{name}.q", *grid], f"{name}.dq")
        graph.initializer.extend(numpy_helper.from_array(v, n) for n, v in self._constants.items())
        prune(graph, self._nodes)

    @abstractmethod
    def _choose_grids(self) -> dict[str, Grid]: ...

    @abstractmethod
    def _weight_limit(self, conv: NodeProto) -> int: ...

    @abstractmethod
    def _conv_parameters(
        self, conv: NodeProto, steps: NDArray[np.int8], scales: Floats, bias: Floats
    ) -> list[str]: ...

    def _round(self, conv: NodeProto) -> tuple[NDArray[np.int8], Floats, Floats]:
        source, name, *biases = conv.input
        weight, inputs, groups = self._network.weight(name), self._samples[source], groups_of(conv)
        if name not in self._rounded:  # later views share the raw view's integers
            limit = self._weight_limit(conv)
            self._rounded[name] = round_weight(
                weight, inputs.patches, groups, limit, self._scale_bits
            )
        steps, scales = self._rounded[name]
        error = steps * scales[:, None, None, None] - weight
        shift = mean_shift(error, inputs.mean, groups, stride_of(conv))
        return steps, scales, sum(map(self._network.weight, biases), -shift)

    def _store_grid(self, name: str, scale: Any, zero: Any) -> list[str]:
        self._constants |= {f"{name}.scale": np.array(scale), f"{name}.zero": np.array(zero)}
        return [f"{name}.scale", f"{name}.zero"]

    def _add(self, op_type: str, inputs: list[str], output: str, **attributes: Any) -> str:
        self._nodes.append(helper.make_node(op_type, inputs, [output], **attributes))
        return output


class CpuWriter(_Writer):
    """Every node is wrapped, so that ONNX Runtime fuses each into an integer kernel."""

    def _choose_grids(self) -> dict[str, Grid]:
        grids = {
            name: unsigned_grid(self._network.within_reach(name, sample.patches))
            for name, sample in self._samples.items()
            if self._network.writers[name].op_type != "DequantizeLinear"  # integers already
        }
        for node in self._network.nodes:
            if node.op_type == "MaxPool":  # its integer kernel cannot rescale
                grids[node.output[0]] = grids[node.input[0]]
        return grids

    def _weight_limit(self, conv: NodeProto) -> int:
        outputs, inputs = self._network.weight(conv.input[1]).shape[:2]
        is_depthwise = groups_of(conv) == outputs > 1 and inputs == 1  # these widen before they add
        return FULL_LIMIT if is_depthwise else UNSATURATED_LIMIT

    def _conv_parameters(
        self, conv: NodeProto, steps: NDArray[np.int8], scales: Floats, bias: Floats
    ) -> list[str]:
        bias_scales = scales * self._step_of(conv.input[0])
        bias_steps = np.rint(bias / bias_scales).clip(-_INT32_LIMIT, _INT32_LIMIT).astype(np.int32)
        return [
            self._dequantized(conv.input[1], steps, scales, f"{conv.name}.weight"),
            self._dequantized(f"{conv.name}.b", bias_steps, bias_scales, f"{conv.name}.bias"),
        ]

    def _step_of(self, activation: str) -> np.float32:
        if activation in self._grids:
            return self._grids[activation][0]
        return np.float32(self._network.weight(self._network.writers[activation].input[1]))

    def _dequantized(self, name: str, steps: NDArray[Any], scales: Floats, output: str) -> str:
        self._constants[f"{name}.q"] = steps
        grid = self._store_grid(name, scales, np.zeros(len(scales), steps.dtype))
        return self._add("DequantizeLinear", [f"{name}.q", *grid], output, axis=0)


class TensorRtWriter(_Writer):
    """Only what convolutions read is wrapped. TensorRT fuses the sums and activations by itself."""

    # Its weights are stored as floats. Short scales leave their low bytes zero, for the zip.
    _scale_bits = 3

    def _choose_grids(self) -> dict[str, Grid]:
        names = (node.input[0] for node in self._network.nodes if node.op_type == "Conv")
        return {name: signed_grid(self._samples[name].patches) for name in names}

    def _weight_limit(self, conv: NodeProto) -> int:
        return FULL_LIMIT

    def _conv_parameters(
        self, conv: NodeProto, steps: NDArray[np.int8], scales: Floats, bias: Floats
    ) -> list[str]:
        # Some versions refuse integer weights, so these are floats that lie on the grid.
        name = f"{conv.input[1]}.rounded"
        self._constants |= {name: steps * scales[:, None, None, None], f"{conv.name}.bias": bias}
        grid = self._store_grid(name, scales, np.zeros(len(scales), np.int8))
        integers = self._add("QuantizeLinear", [name, *grid], f"{conv.name}.weight.q", axis=0)
        weight = self._add("DequantizeLinear", [integers, *grid], f"{conv.name}.weight", axis=0)
        return [weight, f"{conv.name}.bias"]
