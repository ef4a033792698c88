"""What the network's tensors hold on calibration images."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from rubblescope.backends import INPUT_NAME
from rubblescope.images import Pixels
from rubblescope_export.quantization.network_graph import Floats, NetworkGraph, groups_of

POSITIONS = 4096


@dataclass(frozen=True)
class Activation:
    """One tensor, over all calibration images."""

    patches: Floats
    """(positions, channels, height, width), from random places. A patch is a single position,
    or as large as the kernel of a channel-mixing convolution that reads the tensor."""
    mean: Floats
    """(channels, height, width)."""


def sample_activations(network: NetworkGraph, batches: Sequence[Pixels]) -> dict[str, Activation]:
    """Run the FP32 graph on the batches, and keep a bounded sample of each activation."""
    names = network.activations
    kernels = {
        node.input[0]: network.weight(node.input[1]).shape[2:]
        for node in network.nodes
        if node.op_type == "Conv" and groups_of(node) == 1
    }
    tapped = onnx.ModelProto()
    tapped.CopyFrom(network.model)
    tapped.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3  # it would warn of the weights that a rewrite has cut off
    session = onnxruntime.InferenceSession(
        tapped.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    random = np.random.default_rng(0)
    per_batch, image_count = -(-POSITIONS // len(batches)), sum(map(len, batches))
    patches: dict[str, list[Floats]] = {name: [] for name in names}
    means: dict[str, Floats] = {}
    for batch in batches:
        for name, values in zip(names, session.run(names, {INPUT_NAME: batch}), strict=True):
            windows = np.moveaxis(windows_of(values, kernels.get(name, (1, 1))), 1, 3)
            total = math.prod(windows.shape[:3])
            drawn = random.choice(total, min(per_batch, total), replace=False)
            patches[name].append(windows[np.unravel_index(drawn, windows.shape[:3])])
            means[name] = means.get(name, 0) + values.mean(axis=0) * (len(batch) / image_count)
    return {name: Activation(np.concatenate(patches[name]), means[name]) for name in names}


def windows_of(values: Floats, kernel: Sequence[int]) -> Floats:
    """What a zero-padded kernel sees at each position of the last two axes, as two more axes."""
    padding = [(0, 0)] * (values.ndim - 2) + [(side // 2, side // 2) for side in kernel]
    return sliding_window_view(np.pad(values, padding), tuple(kernel), axis=(-2, -1))  # type: ignore[call-overload,no-any-return,unused-ignore]
