"""Synthetic inputs on which a back end proves itself when it loads a bundle."""

from collections.abc import Sequence

import cv2
import numpy as np

from rubblescope.backends import Probabilities
from rubblescope.images import Pixels

CANDIDATES = 48
PROBES = 4


def draw_candidates(size: int) -> Pixels:
    """Mosaics of random colours at several grains. They owe nothing to any training image."""
    random = np.random.default_rng(0)
    mosaics = []
    for index in range(CANDIDATES):
        cells = (2, 4, 8, 16, 32, 48)[index % 6]
        palette = random.integers(0, 256, (4, 3), np.uint8)
        coarse = palette[random.integers(0, len(palette), (cells, cells))]
        mosaics.append(cv2.resize(coarse, (size, size), interpolation=cv2.INTER_NEAREST))
    return np.array(mosaics, np.uint8)


def choose_probes(answers: Sequence[Probabilities]) -> list[int]:
    """Which candidates to keep, given every graph's answers to all of them.

    Those on which the graphs agree best are the least sensitive to rounding. Among them, the ones
    with the most different answers expose a back end that always says the same.
    """
    disagreement = np.ptp(answers, axis=0).max(axis=1)
    steady = np.argsort(disagreement, kind="stable")[: CANDIDATES // 2].tolist()
    chosen = [steady.pop(0)]
    while len(chosen) < PROBES:
        gaps = np.abs(answers[0][steady, None] - answers[0][chosen]).sum(axis=2).min(axis=1)
        chosen.append(steady.pop(int(gaps.argmax())))
    return chosen
