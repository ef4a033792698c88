from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest

from rubblescope_export.probes import draw_candidates
from rubblescope_export.quantization import Quantizer
from rubblescope_export.quantization.cpu_rewrites import (
    average_by_convolution,
    feed_pixels_directly,
)
from rubblescope_export.quantization.network_graph import NetworkGraph, groups_of
from rubblescope_export.quantization.rounding import round_weight
from rubblescope_export.quantization.sampling import sample_activations
from rubblescope_export.tracing import in_network
from support.bundles import answers_of

IMAGES = draw_candidates(64)[:16]


def test_equalizing_changes_the_weights_and_not_the_answers(tiny_bundle):
    original = onnx.load_from_string(tiny_bundle("auto").read("fp32.onnx"))
    equalized = Quantizer(original, [IMAGES]).equalized
    assert equalized != original
    np.testing.assert_allclose(*(answers_of(m, IMAGES) for m in (original, equalized)), atol=1e-4)


def test_pooling_by_convolution_changes_no_answer(tiny_bundle):
    network = NetworkGraph(onnx.load_from_string(tiny_bundle("auto").read("fp32.onnx")))
    before = answers_of(network.model, IMAGES)
    average_by_convolution(network, sample_activations(network, [IMAGES]))
    assert "AveragePool" not in {node.op_type for node in network.nodes}
    np.testing.assert_allclose(answers_of(network.model, IMAGES), before, atol=1e-4)


def test_feeding_pixels_directly_changes_only_what_touches_the_padding(tiny_bundle):
    network = NetworkGraph(onnx.load_from_string(tiny_bundle("auto").read("fp32.onnx")))
    stem = network.result(network.nodes[0])
    before = sample_activations(network, [IMAGES[5:6]])[stem].mean
    feed_pixels_directly(network)
    network = NetworkGraph(network.model)
    after = sample_activations(network, [IMAGES[5:6]])[stem].mean
    assert network.nodes[0].input[0] == "raw"
    np.testing.assert_allclose(after[:, 1:, 1:], before[:, 1:, 1:], atol=1e-4)
    assert np.abs(after - before).max() < 0.1 * before.max()


def test_rounding_with_feedback_beats_rounding_to_nearest():
    random = np.random.default_rng(0)
    inputs = (random.normal(size=(900, 6)) @ random.normal(size=(6, 48))).astype(np.float32)
    weight = random.normal(size=(16, 48)).astype(np.float32)
    steps, scales = round_weight(weight[..., None, None], inputs[..., None, None], 1, 64)

    def output_error(integers):
        return np.std(inputs @ (integers * scales[:, None] - weight).T)

    assert output_error(steps[..., 0, 0]) < 0.7 * output_error(np.rint(weight / scales[:, None]))


@pytest.mark.parametrize("views", ["auto", "all"])
def test_the_network_really_runs_in_integers(tiny_bundle, tmp_path, views):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    onnxruntime.InferenceSession(tiny_bundle(views).read("int8-cpu.onnx"), options)
    ran = Counter(node.op_type for node in onnx.load(tmp_path / "optimized.onnx").graph.node)
    network = NetworkGraph(onnx.load_from_string(tiny_bundle(views).read("fp32.onnx")))
    assert (
        ran["QLinearConv"]
        == sum(node.op_type in ("Conv", "AveragePool") for node in network.nodes)
        > 40
    )


def test_tensorrts_graph_keeps_to_its_rules(tiny_bundle):
    """TensorRT-RTX takes more than Jetson's TensorRT does, so a build does not show this."""
    network = NetworkGraph(onnx.load_from_string(tiny_bundle("auto").read("int8-trt.onnx")))
    nodes = network.model.graph.node
    wrappers = [node for node in nodes if node.op_type == "DequantizeLinear"]
    assert len(wrappers) > 80
    for node in wrappers:
        scale, zero = map(network.weight, node.input[1:])
        assert network.writers[node.input[0]].op_type == "QuantizeLinear"
        assert (zero.dtype, zero.any(), scale.dtype, scale.min() > 0) == ("int8", False, "f4", True)
    assert [node.op_type for node in network.readers["pixels"]] == ["Cast"]


def test_fp16_holds_the_network_and_not_the_svm(tiny_bundle):
    model = onnx.load_from_string(tiny_bundle("auto").read("fp16.onnx"))
    graph = onnx.shape_inference.infer_shapes(model).graph
    types = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}
    products = [node for node in graph.node if node.op_type in ("Conv", "MatMul")]
    halves = [types[node.output[0]] == onnx.TensorProto.FLOAT16 for node in products]
    assert halves == [node.name.startswith("/features/network") for node in products]
    assert sum(halves) > 40
    assert any(node.name.startswith("/head") for node in products)


def test_no_sum_can_saturate_on_x86_without_vnni(tiny_bundle):
    network = NetworkGraph(onnx.load_from_string(tiny_bundle("auto").read("int8-cpu.onnx")))
    mixing = [n for n in network.model.graph.node if n.op_type == "Conv" and groups_of(n) == 1]
    integers = [network.writers[n.input[1]].input[0] for n in mixing if in_network(n)]
    peaks = [np.abs(network.weight(name)).max() for name in integers]
    assert len(peaks) > 40
    assert 2 * 255 * int(max(peaks)) <= 2**15 - 1
