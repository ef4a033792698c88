"""Labelled images side by side, as frames for the dense graph.

The tiles of a flight photo keep their true neighbours. Any other image stands alone: among random
neighbours it scores far higher than on real ground, and a threshold set so would lose alerts.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from rubblescope.backends import Probabilities
from rubblescope.images import Pixels
from rubblescope_trainer.samples import Sample, load_batches

Layout = NDArray[np.int64]
"""The index of the sample in each row and column."""

SHAPE = (3, 4)
_MAX_SIDE = 5


def score_in_mosaics(
    function: Callable[[Pixels], Probabilities],
    samples: Sequence[Sample],
    tile_px: int,
    description: str,
) -> Probabilities:
    """A row per sample, from a function that gives one per half tile of a (1, h, w, 3) frame."""
    layouts, rows = lay_out(samples), dict[int, Probabilities]()
    for layout, frame in zip(layouts, render(samples, layouts, tile_px, description), strict=True):
        on_samples = function(frame)[0, ::2, ::2]
        rows |= dict(zip(layout.ravel().tolist(), chain(*on_samples), strict=True))
    return np.array([rows[index] for index in range(len(samples))])


def lay_out(samples: Sequence[Sample]) -> list[Layout]:
    """Every sample has a place. Gaps repeat some."""
    blocks = defaultdict[object, dict[tuple[int, int], int]](dict)
    scale, loose = ("", 0), []
    for index, sample in enumerate(samples):
        if not (box := sample.box):
            loose.append(index)
            continue
        width, height = box.right - box.left, box.bottom - box.top
        if sample.key != scale[0] or abs(width - scale[1]) > 1:
            scale = (sample.key, width)
        down, row = divmod(round(box.top / height), _MAX_SIDE)
        across, column = divmod(round(box.left / width), _MAX_SIDE)
        if blocks[scale, down, across].setdefault((row, column), index) != index:
            loose.append(index)
    layouts = []
    for places in blocks.values():
        layouts.append(np.resize([*places.values()], np.max([*places], axis=0) + 1))
        layouts[-1][tuple(zip(*places, strict=True))] = [*places.values()]
    return layouts + [np.array([[index]]) for index in loose]


def shuffled(indices: Sequence[int]) -> list[Layout]:
    """Layouts of one shape, in a fixed random order, to find the range of each activation."""
    mixed, count = np.random.default_rng(0).permutation(indices), SHAPE[0] * SHAPE[1]
    return [np.resize(mixed[at : at + count], SHAPE) for at in range(0, len(mixed), count)]


def render(
    samples: Sequence[Sample], layouts: Sequence[Layout], tile_px: int, description: str
) -> Iterator[Pixels]:
    """A (1, height, width, 3) frame per layout."""
    in_order = [samples[index] for layout in layouts for index in layout.ravel().tolist()]
    tiles = chain.from_iterable(load_batches(in_order, tile_px, description))
    for rows, columns in (layout.shape for layout in layouts):
        grid = np.reshape([*islice(tiles, rows * columns)], (rows, columns, tile_px, tile_px, 3))
        yield grid.swapaxes(1, 2).reshape(1, rows * tile_px, columns * tile_px, 3)
