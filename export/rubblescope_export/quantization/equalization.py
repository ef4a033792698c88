"""Evening out the channels of each activation, without changing what the network computes.

An activation has one INT8 scale for all its channels, so a loud channel drowns the quiet ones.
Weights have a scale per output channel. Dividing a channel in the convolutions that write it, and
multiplying it back in those that read it, moves the imbalance to where it costs little.
"""

from dataclasses import dataclass, field

import numpy as np
from onnx import NodeProto

from rubblescope_export.quantization.network_graph import Floats, NetworkGraph, groups_of
from rubblescope_export.quantization.sampling import Activation

# Of the median channel's peak. One that is silent on the calibration images may be loud on others.
QUIETEST_SHARE = 0.25
# How much of the imbalance moves into a convolution that mixes channels under one scale.
MIXING_SHARE = 0.5
# Scaling a channel of every input of these scales that channel of their output alike.
_TRANSPARENT_OPS = {"Relu", "Add", "AveragePool", "MaxPool", "GlobalAveragePool"}


@dataclass
class _Stream:
    """Tensors whose channels must be scaled together, such as a stage's residual sums."""

    tensors: list[str]
    writers: list[NodeProto] = field(default_factory=list)
    readers: list[NodeProto] = field(default_factory=list)


def equalize(network: NetworkGraph, samples: dict[str, Activation]) -> None:
    """Rescale, in place, every stream that only convolutions write and read."""
    done: set[str] = set()
    for conv in network.nodes:
        # Views share their weights. The raw view comes first, and decides.
        if conv.op_type != "Conv" or conv.input[1] in done:
            continue
        if (stream := _follow(network, conv.output[0])) is None:
            continue
        done.update(writer.input[1] for writer in stream.writers)
        peaks = [
            _relative_peaks(samples[name].patches) for name in stream.tensors if name in samples
        ]
        factors = np.maximum(np.mean(peaks, axis=0), QUIETEST_SHARE)
        if any(groups_of(reader) == 1 for reader in stream.readers):
            factors = factors**MIXING_SHARE
        for name in (name for writer in stream.writers for name in writer.input[1:]):
            network.set_weight(name, (network.weight(name).T / factors).T)
        for reader in stream.readers:
            weight, groups = network.weight(reader.input[1]), groups_of(reader)
            per_input = np.repeat(factors.reshape(groups, -1), len(weight) // groups, axis=0)
            network.set_weight(reader.input[1], weight * per_input[:, :, None, None])


def _follow(network: NetworkGraph, start: str) -> _Stream | None:
    """The stream that `start` is part of, or None where a node would block the factors."""
    stream = _Stream([start])
    for tensor in stream.tensors:  # grows as it is walked
        if tensor not in network.writers:
            return None
        for node in (network.writers[tensor], *network.readers[tensor]):
            if node.op_type == "Conv" and node in network.nodes:
                (stream.writers if tensor in node.output else stream.readers).append(node)
            elif tensor in (linked := _scaled_together(network, node)):
                stream.tensors += [name for name in linked if name not in stream.tensors]
            else:
                return None
    return stream


def _scaled_together(network: NetworkGraph, node: NodeProto) -> list[str]:
    if node.op_type in _TRANSPARENT_OPS:
        return [*node.input, *node.output]
    gate = network.writers.get(node.input[-1])
    if node.op_type == "Mul" and gate is not None and gate.op_type == "Sigmoid":
        return [node.input[0], *node.output]
    return []


def _relative_peaks(sample: Floats) -> Floats:
    peaks = np.abs(sample).max(axis=(0, 2, 3))
    return np.asarray(peaks / np.median(peaks[peaks > 0]) if peaks.any() else np.ones_like(peaks))
