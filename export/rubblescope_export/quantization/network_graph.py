"""The part of an ONNX graph that gets quantized."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, numpy_helper

from rubblescope_export.tracing import in_network

Floats = NDArray[np.float32]

_INTEGER_OPS = {"Add", "Mul", "Sigmoid", "AveragePool", "MaxPool", "GlobalAveragePool"}
# These too make feature maps of feature maps.
_FLOAT_OPS = {"Relu", "Clip", "HardSwish", "HardSigmoid", "Concat", "BatchNormalization"}
# Below this, x * sigmoid(x) is within 0.003 of zero.
_SILU_FLAT = -8


class NetworkGraph:
    """The network's nodes that have integer kernels, and their weights."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = model
        self._weights = {tensor.name: tensor for tensor in model.graph.initializer}
        self._constants = {
            node.output[0]: node.attribute[0].t
            for node in model.graph.node
            if node.op_type == "Constant"
        }
        self.readers: defaultdict[str, list[NodeProto]] = defaultdict(list)
        for node in model.graph.node:
            for name in node.input:
                self.readers[name].append(node)
        self.writers = {name: node for node in model.graph.node for name in node.output}
        self.nodes = list(self._integer_nodes())

    @property
    def activations(self) -> list[str]:
        """The tensors that pass into, between and out of the nodes, in the graph's order."""
        names = (name for node in self.nodes for name in (*node.input, self.result(node)))
        return [name for name in dict.fromkeys(names) if name not in self._weights]

    def _integer_nodes(self) -> Iterator[NodeProto]:
        """Convolutions, and what joins their outputs. A transformer's sums, say, stay in FP32."""
        maps: set[str] = set()
        for node in self.model.graph.node:
            if node.op_type == "Conv":
                is_integer = all(name in self._weights for name in node.input[1:])
            else:
                is_integer = node.op_type in _INTEGER_OPS and maps.issuperset(node.input)
            if in_network(node) and is_integer:
                maps.update(node.output)
                yield node
            elif node.op_type in _FLOAT_OPS and node.input[0] in maps:
                maps.update(node.output)

    def result(self, node: NodeProto) -> str:
        """The node's output, or that of its ReLU, which an integer kernel applies for free."""
        readers = self.readers[node.output[0]]
        fused = [reader.op_type for reader in readers] == ["Relu"]
        return str((readers[0] if fused else node).output[0])

    def within_reach(self, name: str, values: Floats) -> Floats:
        """Without what the next activation function flattens anyway, which would waste steps."""
        kinds = sorted(reader.op_type for reader in self.readers[name])
        if kinds == ["Clip"] and all((clip := self.readers[name][0]).input):
            return values.clip(*map(self.weight, clip.input[1:]))
        if kinds == ["HardSwish"]:
            return values.clip(min=-3)
        return values.clip(min=_SILU_FLAT) if kinds == ["Mul", "Sigmoid"] else values

    def weight(self, name: str) -> Floats:
        """A weight's or bias's values."""
        return numpy_helper.to_array(
            (self._weights if name in self._weights else self._constants)[name]
        )

    def set_weight(self, name: str, values: Floats) -> None:
        """Replace a weight's or bias's values, for every view that shares it."""
        self._weights[name].CopyFrom(numpy_helper.from_array(values.astype(np.float32), name))


def groups_of(conv: NodeProto) -> int:
    """1 for an ordinary convolution, and the channel count for a depthwise one."""
    return next((int(field.i) for field in conv.attribute if field.name == "group"), 1)


def stride_of(conv: NodeProto) -> int:
    """The convolution's step, which is the same along both axes."""
    return next((int(field.ints[0]) for field in conv.attribute if field.name == "strides"), 1)
