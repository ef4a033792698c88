"""Laying tiles over a frame, so that each covers about the same ground."""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rubblescope.tiling import Box, Grid, Slot
from rubblescope_edge.geolocation.view import View
from rubblescope_edge.poses import Floats

Boxes = NDArray[np.int64]
"""(N, 4): left, top, right and bottom."""

MAX_TILES = 1500
_MIN_SIDE_PX = 96
_ACROSS_WITHOUT_SCALE = 3
_SIZE_STEP = math.sqrt(2)
_PROBES = (9, 9)


class Layout(NamedTuple):
    """A frame's tiles, and the box of each."""

    slots: list[Slot]
    boxes: Boxes


def lay_tiles(view: View, tile_m: float, input_size: int) -> Layout:
    """Near-squares that overlap by half. They shrink towards the horizon, and stop short of it.

    Without a scale they are a third of the shorter side, and no smaller than the model's input.
    """
    size = np.array([view.width, view.height])
    probes = np.stack(np.meshgrid(*(np.linspace(0.02, 0.98, n) for n in _PROBES)), -1) * size
    wanted_px = _wanted_px(view, probes.reshape(-1, 2), tile_m)
    if np.isnan(wanted_px).all():
        return _grid(view, max(input_size, size.min() / _ACROSS_WITHOUT_SCALE), math.floor)
    usual_px = float(np.nanmedian(wanted_px))
    steps = _steps(wanted_px[~np.isnan(wanted_px)], usual_px)
    kept, smallest = _layout(None), int(steps.min())
    for step in range(int(steps.max()), smallest - 1, -1):
        slots, boxes = _grid(view, usual_px * _SIZE_STEP**step, round)
        wanted = np.maximum(_steps(_wanted_px(view, centres(boxes), tile_m), usual_px), smallest)
        keep, too_small = wanted == step, wanted > step
        keep[too_small] = ~_covered(boxes[too_small], kept.boxes)  # a gap between two sizes
        if slots and kept.slots and slots[0].grid == kept.slots[-1].grid:  # both round to it
            keep &= [slot not in kept.slots for slot in slots]
        kept = Layout([*kept.slots, *compress(slots, keep)], np.vstack([kept.boxes, boxes[keep]]))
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


def _grid(view: View, side_px: float, whole: Callable[[float], int]) -> Layout:
    """`whole` rounds the number of half tiles along each side."""
    columns, rows = (
        min(max(whole(2 * length / side_px) - 1, 1), MAX_TILES)
        for length in (view.width, view.height)
    )
    is_whole_frame = columns == rows == 1
    return _layout(
        None if is_whole_frame else Grid(Box(0, 0, view.width, view.height), columns, rows)
    )


@lru_cache(32)  # a video has the same few grids in every frame
def _layout(grid: Grid | None) -> Layout:
    slots = grid.slots() if grid else []
    return Layout(slots, np.array([slot.box for slot in slots], np.int64).reshape(-1, 4))
