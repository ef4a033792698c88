"""How far a model's figures can be trusted: their intervals, and its calibration."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

Labels = NDArray[np.int64]
Interval = tuple[float, float]

BINS = 10
_RESAMPLES = 1000


@dataclass(frozen=True)
class Intervals:
    """At 95%, for images that are independent of each other."""

    accuracy: Interval
    macro_f1: Interval
    weighted_f1: Interval
    classes: list[dict[str, Interval]]


def intervals(confusion: NDArray[np.int64]) -> Intervals:
    """Wilson's for each share, and the bootstrap's for averages over classes."""
    hits, true, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    classes = []
    for hit, images, calls in zip(hits.tolist(), true.tolist(), called.tolist(), strict=True):
        # F1 is 2J / (1 + J), where J is the share of hits among hits, misses and false calls.
        low, high = (2 * j / (1 + j) for j in _wilson(hit, images + calls - hit))
        classes.append(
            {"precision": _wilson(hit, calls), "recall": _wilson(hit, images), "f1": (low, high)}
        )
    rows, random = confusion[true > 0], np.random.default_rng(0)
    drawn = random.multinomial(
        true[true > 0], rows / rows.sum(1, keepdims=True), (_RESAMPLES, len(rows))
    )
    drawn = drawn[:, :, true > 0]
    f1 = 2 * drawn.diagonal(axis1=1, axis2=2) / (true[true > 0] + drawn.sum(axis=1))
    macro, weighted = (
        np.quantile(np.average(f1, axis=1, weights=weights), (0.025, 0.975)).tolist()
        for weights in (None, true[true > 0])
    )
    return Intervals(
        _wilson(int(hits.sum()), int(true.sum())), tuple(macro), tuple(weighted), classes
    )


def confidence_bins(probabilities: NDArray[np.float32], truth: Labels) -> NDArray[np.float64]:
    """For each tenth of confidence that has images: their count, mean confidence and accuracy."""
    confidences, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    bins = np.minimum(confidences * BINS, BINS - 1).astype(int)
    members = (bins == index for index in np.unique(bins))
    return np.array(
        [(some.sum(), confidences[some].mean(), right[some].mean()) for some in members]
    )


def calibration_error(bins: NDArray[np.float64]) -> float:
    """The expected gap between confidence and accuracy."""
    counts, confidences, accuracies = bins.T
    return float(np.average(np.abs(confidences - accuracies), weights=counts))


def _wilson(hits: int, count: int) -> Interval:
    if not count:
        return 0, 1
    low, high = binomtest(hits, count).proportion_ci(method="wilson")
    return float(low), float(high)
