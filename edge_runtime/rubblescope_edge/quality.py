"""Telling frames that show nothing, on which a classifier can only guess."""

import math
from typing import Literal

import cv2
import numpy as np

from rubblescope.images import Pixels
from rubblescope.resize import resize

Flaw = Literal["black", "blank", "blurred"]

_SIZE = 224
# Small enough to spare one house on an even field, or one fire at night.
_OUTLIER_SHARE = 0.002
_BLACK_LEVEL = 24
_BLANK_RANGE = 12
# The sharpest bends in brightness over one pixel, against those over `_FAR` pixels. Smoke and open
# water keep some sharp edge: no damage image of AIDER's training set is under 0.069.
_MIN_SHARPNESS = 0.047
_FAR = 8
_DIRECTIONS = ((0, 1, 1.0), (1, 0, 1.0), (1, 1, 1.5), (1, -1, 1.5))


def thumbnail(frame: Pixels) -> Pixels:
    """All that `flaw_of` needs of a frame."""
    return resize(frame, min(_SIZE, *frame.shape[:2]))


def flaw_of(frame: Pixels) -> Flaw | None:
    """What is wrong with a BGR frame. Blur counts from about a hundredth of the frame's width."""
    grey = cv2.cvtColor(thumbnail(frame), cv2.COLOR_BGR2GRAY)
    if flaw := _emptiness(grey):
        return flaw
    return "blurred" if len(grey) > 4 * _FAR and _sharpness(grey) < _MIN_SHARPNESS else None


def is_empty(tile: Pixels) -> bool:
    """Whether a resized tile is black or blank, as a letterbox bar or a white sky is."""
    return _emptiness(cv2.cvtColor(tile, cv2.COLOR_BGR2GRAY)) is not None


def _emptiness(grey: "cv2.typing.MatLike") -> Flaw | None:
    shares = np.cumsum(cv2.calcHist([grey], [0], None, [256], [0, 256])) / grey.size
    darkest, brightest = np.searchsorted(shares, (_OUTLIER_SHARE, 1 - _OUTLIER_SHARE))
    if brightest < _BLACK_LEVEL:
        return "black"
    return "blank" if brightest - darkest < _BLANK_RANGE else None


def _sharpness(grey: "cv2.typing.MatLike") -> float:
    """In the worst direction, since motion smears only one."""
    smooth, end = cv2.GaussianBlur(grey.astype(np.float32), (3, 3), 0.8), len(grey) - _FAR

    def bend(down: int, across: int) -> float:
        before, here, after = (
            smooth[_FAR + k * down : end + k * down, _FAR + k * across : end + k * across]
            for k in (-1, 0, 1)
        )
        bends = cv2.addWeighted(before, 0.5, after, 0.5, 0) - here
        return math.sqrt(cv2.norm(bends * bends) / len(here))  # the fourth-power mean

    ratios = (
        bend(down, across) / far / stride
        for down, across, stride in _DIRECTIONS
        if (far := bend(_FAR * down, _FAR * across)) > 0.5
    )
    return min(ratios, default=math.inf)
