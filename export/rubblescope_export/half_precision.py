"""The FP16 graph. TensorRT builds strongly typed, so every change of precision is a Cast in it."""

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from rubblescope_export.tracing import in_network, prune

# An attribute sets the type that these give, or they count in floats.
_ALWAYS_FP32 = {"Cast", "Constant", "ConstantOfShape", "Range"}


def to_fp16(fp32: onnx.ModelProto) -> onnx.ModelProto:
    """A copy whose network runs in FP16. The Haar views and the SVM stay in FP32."""
    model = onnx.shape_inference.infer_shapes(fp32)
    graph = model.graph
    floats = {v.name for v in graph.value_info if v.type.tensor_type.elem_type == TensorProto.FLOAT}
    halves = {}
    for tensor in [t for t in graph.initializer if t.data_type == TensorProto.FLOAT]:
        values = numpy_helper.to_array(tensor)
        halves[tensor.name] = half = f"{tensor.name}.fp16"
        graph.initializer.append(numpy_helper.from_array(values.astype(np.float16), half))
    floats.update(halves)
    nodes: list[NodeProto] = []

    def as_half(name: str) -> str:
        if name in floats and name not in halves:
            halves[name] = f"{name}.fp16"
            nodes.append(helper.make_node("Cast", [name], [halves[name]], to=TensorProto.FLOAT16))
        return halves.get(name, name)

    for node in graph.node:
        if not in_network(node) or node.op_type in _ALWAYS_FP32:
            nodes.append(node)
            continue
        count = 1 if node.op_type == "Resize" else len(node.input)  # its scales must be FP32
        node.input[:count] = [*map(as_half, node.input[:count])]
        results = [name for name in node.output if name in floats]
        halves |= {name: f"{name}.fp16" for name in results}
        node.output[:] = [halves.get(name, name) for name in node.output]
        nodes.append(node)
        nodes += [helper.make_node("Cast", [halves[n]], [n], to=TensorProto.FLOAT) for n in results]
    prune(graph, nodes)
    return model
