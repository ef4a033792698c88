"""Post-training INT8 quantization of the network inside a graph.

The Haar views before the network and the SVM after it stay in FP32.
"""

from collections.abc import Sequence

import onnx

from rubblescope.images import Pixels
from rubblescope_export.quantization.cpu_rewrites import (
    average_by_convolution,
    feed_pixels_directly,
)
from rubblescope_export.quantization.equalization import equalize
from rubblescope_export.quantization.network_graph import NetworkGraph
from rubblescope_export.quantization.qdq import insert_qdq
from rubblescope_export.quantization.sampling import sample_activations


def quantize_for_cpu(fp32: onnx.ModelProto, calibration: Sequence[Pixels]) -> onnx.ModelProto:
    """A copy with uint8 activations and int8 weights, fitted to these batches of images."""
    model = onnx.ModelProto()
    model.CopyFrom(fp32)
    network = NetworkGraph(model)
    samples = sample_activations(network, calibration)
    equalize(network, samples)
    average_by_convolution(network, samples)
    feed_pixels_directly(network)
    network = NetworkGraph(model)
    insert_qdq(network, sample_activations(network, calibration))
    return model
