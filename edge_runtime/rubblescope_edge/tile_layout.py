"""Laying tiles over a frame, so that each covers about the same ground."""

import math

import numpy as np
from numpy.typing import NDArray

from rubblescope_edge.geolocation.view import View
from rubblescope_edge.poses import Floats

Boxes = NDArray[np.int64]
"""(N, 4): left, top, right and bottom."""

MAX_TILES = 1500
_MIN_SIDE_PX = 96
_ACROSS_WITHOUT_SCALE = 3
_SIZE_STEP = math.sqrt(2)
# A tile of most of the frame adds nothing to the whole frame.
_MAX_SHARE_OF_FRAME = 0.7
_PROBES = (9, 9)


def lay_tiles(view: View, tile_m: float, input_size: int) -> Boxes:
    """Squares that overlap by half. They shrink towards the horizon, and stop short of it.

    Without a scale they are a third of the shorter side, and no smaller than the model's input.
    """
    size = np.array([view.width, view.height])
    probes = np.stack(np.meshgrid(*(np.linspace(0.02, 0.98, n) for n in _PROBES)), -1) * size
    wanted_px = _wanted_px(view, probes.reshape(-1, 2), tile_m)
    if np.isnan(wanted_px).all():
        return _grid(view, max(input_size, size.min() / _ACROSS_WITHOUT_SCALE))
    usual_px = float(np.nanmedian(wanted_px))
    steps = _steps(wanted_px[~np.isnan(wanted_px)], usual_px)
    kept, smallest = np.zeros((0, 4), np.int64), int(steps.min())
    for step in range(int(steps.max()), smallest - 1, -1):
        boxes = _grid(view, usual_px * _SIZE_STEP**step)
        wanted = np.maximum(_steps(_wanted_px(view, centres(boxes), tile_m), usual_px), smallest)
        keep, too_small = wanted == step, wanted > step
        keep[too_small] = ~_covered(boxes[too_small], kept)  # a gap between two sizes
        kept = np.vstack([kept, boxes[keep]])
    return kept


def centres(boxes: Boxes) -> Floats:
    """The middle of each box."""
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def _wanted_px(view: View, points: Floats, tile_m: float) -> Floats:
    smallest_px = max(_MIN_SIDE_PX, 2 * math.sqrt(view.width * view.height / MAX_TILES))
    largest_px = max(smallest_px, min(view.width, view.height))
    return np.clip(tile_m / view.pixel_sizes_m(points), smallest_px, largest_px)


def _covered(boxes: Boxes, others: Boxes) -> NDArray[np.bool_]:
    """Whether each corner of each box lies in one of the others."""
    xs, ys = boxes[:, [0, 2, 0, 2], None], boxes[:, [1, 1, 3, 3], None]
    left, top, right, bottom = others.T
    return np.asarray(((xs >= left) & (xs <= right) & (ys >= top) & (ys <= bottom)).any(2).all(1))


def _steps(wanted_px: Floats, usual_px: float) -> Floats:
    return np.asarray(np.round(np.log(wanted_px / usual_px) / math.log(_SIZE_STEP)))


def _grid(view: View, side_px: float) -> Boxes:
    width, height = (min(round(side_px), length) for length in (view.width, view.height))
    if width * height > _MAX_SHARE_OF_FRAME * view.width * view.height:
        return np.zeros((0, 4), np.int64)

    def starts(length: int, side: int) -> Floats:
        count = math.ceil(2 * (length - side) / side - 0.2) + 1
        return np.linspace(0, length - side, min(max(count, 1 + (length > side)), MAX_TILES))

    lefts, tops = np.meshgrid(starts(view.width, width), starts(view.height, height))
    corners = np.column_stack([lefts.ravel(), tops.ravel()]).round().astype(np.int64)
    return np.hstack([corners, corners + np.array([width, height])])
