"""Synthetic inputs on which a back end proves itself when it loads a bundle."""

import logging
from collections.abc import Mapping, Sequence

import cv2
import numpy as np
import torch
from torch.nn import functional

from rubblescope.backends import Probabilities
from rubblescope.bundle import PROBE_INPUTS, probe_outputs
from rubblescope.images import Pixels
from rubblescope.runner import PROBE_TOLERANCE, answer_probes
from rubblescope_export.bundle_writing import npy
from rubblescope_export.gate import Passed
from rubblescope_trainer.model import DamageModel

logger = logging.getLogger(__name__)

CANDIDATES = 24
PROBES = 4
_CLIMBERS, _STEPS, _STEP_SIZE = 5, 40, 8.0
# Coarse pixels and noise keep a climb from patterns so fine that rounding would undo them.
_GRAIN_PX, _NOISE = 4, 6.0
_CERTAIN = 0.97
_STEADY = PROBE_TOLERANCE["int8"] / 4


def probe_members(
    model: DamageModel, graphs: Mapping[str, Passed], size: int, class_count: int
) -> dict[str, bytes]:
    """The probes, and each graph's answers."""
    candidates = draw_candidates(size)
    candidates = np.concatenate([climb(model, candidates, class_count), candidates])
    answers = {
        name: answer_probes(each.backend, candidates, each.graph.tile_px)
        for name, each in graphs.items()
    }
    chosen = choose_probes(list(answers.values()))
    for name, rows in answers.items():
        if np.ptp(rows[chosen], axis=0).max() <= 2 * PROBE_TOLERANCE[graphs[name].graph.precision]:
            logger.warning("The probes cannot tell %s from one that always says the same", name)
    members = {probe_outputs(name): npy(rows[chosen]) for name, rows in answers.items()}
    return members | {PROBE_INPUTS: npy(candidates[chosen])}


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


def climb(model: DamageModel, mosaics: Pixels, class_count: int) -> Pixels:
    """An image per class, by gradient ascent. A field model calls every mosaic undamaged."""
    size, count = mosaics.shape[1], min(class_count, _CLIMBERS)
    random = torch.Generator().manual_seed(0)
    start = torch.from_numpy(mosaics[3::6].mean(axis=0, dtype=np.float32)).permute(2, 0, 1)
    coarse = functional.adaptive_avg_pool2d(start, size // _GRAIN_PX).repeat(count, 1, 1, 1)
    for step in range(_STEPS + 1):
        coarse.requires_grad_()
        images = functional.interpolate(coarse, (size, size), mode="bilinear").permute(0, 2, 3, 1)
        reached = model(images + _NOISE * torch.randn(images.shape, generator=random)).diagonal()
        if step == _STEPS or reached.min() >= _CERTAIN:
            break
        [slope] = torch.autograd.grad(reached.clamp(min=1e-30).log().sum(), coarse)
        coarse = (coarse.detach() + _STEP_SIZE * slope.sign()).clamp(0, 255)
    return images.detach().round().byte().contiguous().numpy()


def choose_probes(answers: Sequence[Probabilities]) -> list[int]:
    """Which candidates to keep, given every graph's answers to all of them.

    Those on which the graphs agree are the least sensitive to rounding. Among them, the ones
    with the most different answers expose a back end that always says the same.
    """
    disagreement = np.ptp(answers, axis=0).max(axis=1)
    count = max(PROBES, int(np.sum(disagreement <= _STEADY)))
    steady = np.argsort(disagreement, kind="stable")[:count].tolist()
    chosen = [steady.pop(0)]
    while len(chosen) < PROBES:
        gaps = np.abs(answers[0][steady, None] - answers[0][chosen]).sum(axis=2).min(axis=1)
        chosen.append(steady.pop(int(gaps.argmax())))
    return chosen
