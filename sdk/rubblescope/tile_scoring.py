"""Scoring overlapping tiles: from one pass of the dense graph, or else as batches of crops."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from rubblescope.backends import Probabilities
from rubblescope.images import Pixels
from rubblescope.resize import resize
from rubblescope.results import Tile, alert_label
from rubblescope.runner import Runner
from rubblescope.tiling import MAX_PASS_TILES, Box, Grid, Slot

Scored = dict[int, Tile | None]
"""By the index of the slot. None is a tile that was passed over."""
Skip = Callable[[Pixels], bool]

# The focus takes in the cells that are at least this share as hot as the hottest.
_FOCUS_SHARE = 0.5


class _Pass(NamedTuple):
    grid: Grid
    columns: range
    rows: range
    slots: dict[int, Slot]


class TileScorer:
    """`Classifier.tile_scorer` makes one. A dense graph has thresholds of its own."""

    def __init__(
        self, runner: Runner, classes: Sequence[str], size: int, thresholds: dict[str, float]
    ) -> None:
        self.is_dense = runner.graph.tile_px is not None
        self.tile_px = runner.graph.tile_px or size
        self.thresholds, self.sure = thresholds, runner.graph.sure
        self._runner, self._classes = runner, classes

    def score(
        self,
        frame: Pixels,
        slots: Sequence[Slot],
        wanted: Sequence[int],
        skip: Skip = lambda _: False,
    ) -> Iterator[Scored]:
        """The `wanted` slots, a pass at a time and the first ones first, so a caller can stop.

        A dense pass adds the other slots that it covers. `skip` gets each tile's resized pixels.
        """
        if self.is_dense:
            for plan in _passes(slots, wanted):
                yield self._in_one_pass(frame, plan, skip)
            return
        for start in range(0, len(wanted), self._runner.batch):
            some = wanted[start : start + self._runner.batch]
            yield self._as_crops(frame, {index: slots[index].box for index in some}, skip)

    def _as_crops(self, frame: Pixels, boxes: dict[int, Box], skip: Skip) -> Scored:
        crops = {index: resize(box.cut(frame), self.tile_px) for index, box in boxes.items()}
        scored: Scored = dict.fromkeys(crops)
        if kept := [index for index, crop in crops.items() if not skip(crop)]:
            rows = self._runner.run(np.stack([crops[index] for index in kept]))[0]
            scored |= {i: self._tile(boxes[i], row) for i, row in zip(kept, rows, strict=True)}
        return scored

    def _in_one_pass(self, frame: Pixels, plan: _Pass, skip: Skip) -> Scored:
        part = plan.grid.part(plan.columns, plan.rows)
        pixels = resize(part.box.cut(frame), part.size_px(self.tile_px))
        [probabilities], [heat] = self._runner.run(pixels[np.newaxis])
        cells, scored = len(heat) // (part.rows + 1), Scored()
        for index, slot in plan.slots.items():
            column, row = slot.column - plan.columns.start, slot.row - plan.rows.start
            window = Box(column, row, column + 2, row + 2)
            scored[index] = None
            if not skip(window.times(self.tile_px // 2).cut(pixels)):
                its_heat = window.times(cells).cut(heat)
                scored[index] = self._tile(slot.box, probabilities[row, column], its_heat)
        return scored

    def _tile(self, box: Box, row: Probabilities, heat: Probabilities | None = None) -> Tile:
        scores = dict(zip(self._classes, row.tolist(), strict=True))
        label = alert_label(scores, self.thresholds)
        if label is None or heat is None:
            return Tile(box, scores, label is not None, label)
        its_heat = heat[..., self._classes.index(label)]
        return Tile(box, scores, True, label, _focus(box, its_heat), its_heat)


def _passes(slots: Sequence[Slot], wanted: Sequence[int]) -> Iterator[_Pass]:
    """Each grid falls into even blocks, and a block shrinks to the wanted slots in it."""

    def block_of(slot: Slot) -> tuple[Grid, int, int]:
        grid = slot.grid
        across, down = (-(-count // MAX_PASS_TILES) for count in (grid.columns, grid.rows))
        return grid, slot.column * across // grid.columns, slot.row * down // grid.rows

    members, due = (defaultdict[tuple[Grid, int, int], list[int]](list) for _ in range(2))
    for index, slot in enumerate(slots):
        members[block_of(slot)].append(index)
    for index in wanted:
        due[block_of(slots[index])].append(index)
    for block, indices in due.items():
        columns, rows = (
            range(min(places), max(places) + 1)
            for places in zip(*(slots[index][1:] for index in indices), strict=True)
        )
        inside = [i for i in members[block] if slots[i].column in columns and slots[i].row in rows]
        yield _Pass(block[0], columns, rows, {index: slots[index] for index in inside})


def _focus(box: Box, heat: Probabilities) -> Box:
    """The bounds of the hot patch that holds the most heat."""
    is_hot = (heat >= _FOCUS_SHARE * heat.max()).astype(np.uint8)
    _, patches, bounds, _ = cv2.connectedComponentsWithStats(is_hot)
    totals = np.bincount(patches.ravel(), (heat * is_hot).ravel())
    left, top, width, height = bounds[1 + totals[1:].argmax(), :4].tolist()
    return box.part(Box(left, top, left + width, top + height), *heat.shape[::-1])
