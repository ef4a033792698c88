"""Post-training INT8 quantization of the network inside a graph.

The Haar views before the network and the SVM after it stay in FP32.
"""

import copy
from collections.abc import Sequence

import onnx

from rubblescope.images import Pixels
from rubblescope_export.quantization.cpu_rewrites import (
    average_by_convolution,
    feed_pixels_directly,
)
from rubblescope_export.quantization.equalization import equalize
from rubblescope_export.quantization.network_graph import NetworkGraph
from rubblescope_export.quantization.qdq import CpuWriter, TensorRtWriter
from rubblescope_export.quantization.sampling import sample_activations


class Quantizer:
    """Makes copies of a graph that are fitted to these batches of images."""

    def __init__(self, fp32: onnx.ModelProto, calibration: Sequence[Pixels]) -> None:
        self.fp32, self._calibration = fp32, calibration
        self.equalized = copy.deepcopy(fp32)
        """It computes the same, with channels of more even loudness."""
        network = NetworkGraph(self.equalized)
        self._unequal_samples = sample_activations(network, calibration)
        equalize(network, self._unequal_samples)

    def for_cpu(self) -> onnx.ModelProto:
        """With uint8 activations and int8 weights."""
        model = copy.deepcopy(self.equalized)
        network = NetworkGraph(model)
        average_by_convolution(network, self._unequal_samples)
        feed_pixels_directly(network)
        network = NetworkGraph(model)
        CpuWriter(network, sample_activations(network, self._calibration)).rewrite()
        return model

    def for_tensorrt(self) -> onnx.ModelProto:
        """With symmetric int8 for both, and float biases."""
        network = NetworkGraph(copy.deepcopy(self.equalized))
        TensorRtWriter(network, sample_activations(network, self._calibration)).rewrite()
        return network.model
