"""Choosing the integers that stand for activations and weights."""

import numpy as np
from numpy.typing import NDArray

from rubblescope_export.quantization.network_graph import Floats
from rubblescope_export.quantization.sampling import POSITIONS, windows_of

FULL_LIMIT = 127
# Without VNNI, x86 adds two uint8 x int8 products in 16 bits, which overflows beyond this weight.
UNSATURATED_LIMIT = 64
DAMPING = 0.02
# Beyond this there are too few samples for the covariance, whose cost also grows with the cube.
MAX_FEEDBACK_INPUTS = POSITIONS // 3
_RANGE_SHARES = (1, 0.85, 0.7, 0.6, 0.5, 0.4)
_JUDGED_VALUES = 100_000

Grid = tuple[np.float32, np.uint8 | np.int8]
"""A scale and a zero point."""


def unsigned_grid(sample: Floats) -> Grid:
    """For uint8 values. The rarest are clipped, where that leaves less error in the rest."""
    low, high = min(float(sample.min()), 0), max(float(sample.max()), 0)
    step = max(high - low, 1e-6) / 255
    zero = round(-low / step)
    return _best_step(sample, step, -zero, 255 - zero), np.uint8(zero)


def signed_grid(sample: Floats) -> Grid:
    """Likewise for int8 values around zero."""
    step = max(float(np.abs(sample).max()), 1e-6) / FULL_LIMIT
    return _best_step(sample, step, -FULL_LIMIT, FULL_LIMIT), np.int8(0)


def _best_step(sample: Floats, spanning: float, lowest: int, highest: int) -> np.float32:
    values = np.random.default_rng(0).choice(sample.ravel(), min(sample.size, _JUDGED_VALUES))

    def error(step: float) -> float:
        return float(np.mean((np.rint(values / step).clip(lowest, highest) * step - values) ** 2))

    return np.float32(min((share * spanning for share in _RANGE_SHARES), key=error))


def round_weight(
    weight: Floats, inputs: Floats, groups: int, limit: int, scale_bits: int = 24
) -> tuple[NDArray[np.int8], Floats]:
    """A convolution's weight as integers within `limit`, and the scale of each output channel.

    `inputs` holds sampled patches of what the convolution reads.
    """
    rows = weight.reshape(len(weight), -1)
    # The floor keeps a dead channel's bias within int32.
    peaks = np.abs(rows).max(axis=1)
    scales = np.maximum(peaks, max(peaks.max() * 1e-4, 1e-9)) / np.float32(limit)
    fractions, exponents = np.frexp(scales)
    scales = np.ldexp(np.ceil(fractions * 2**scale_bits), exponents - scale_bits).astype(np.float32)
    steps = rows / scales[:, None]
    fits = groups == 1 and inputs.shape[1:] == weight.shape[1:]
    if fits and rows.shape[1] <= MAX_FEEDBACK_INPUTS:
        steps = _round_with_feedback(steps, inputs.reshape(len(inputs), -1), limit)
    return np.rint(steps).astype(np.int8).reshape(weight.shape), scales


def mean_shift(error: Floats, mean_input: Floats, groups: int, stride: int) -> Floats:
    """How far a weight error moves each output channel on average. The bias takes that back."""
    # On a small band's feature map, most of a kernel lies over the padding.
    window = windows_of(mean_input, error.shape[2:])[:, ::stride, ::stride].mean(axis=(1, 2))
    shifts = error.reshape(groups, len(error) // groups, -1) @ window.reshape(groups, -1, 1)
    return np.asarray(shifts.ravel(), np.float32)


def _round_with_feedback(steps: Floats, inputs: Floats, limit: int) -> Floats:
    """Round a column at a time, and let the columns still to come make up for its error.

    Input channels are correlated, so this leaves far less error in the output than rounding each
    weight to its nearest step does (Frantar et al., GPTQ).
    """
    centred = (inputs - inputs.mean(axis=0)).astype(np.float64)
    covariance = centred.T @ centred
    covariance += np.eye(len(covariance)) * (DAMPING * covariance.diagonal().mean() + 1e-9)
    feedback = np.linalg.cholesky(np.linalg.inv(covariance)).T
    columns = steps.T.astype(np.float64, order="C")
    errors = np.zeros_like(columns)
    for index in range(len(columns)):
        wanted = columns[index] - feedback[:index, index] @ errors[:index]
        columns[index] = np.rint(wanted).clip(-limit, limit)
        errors[index] = (wanted - columns[index]) / feedback[index, index]
    return columns.T.astype(np.float32)
