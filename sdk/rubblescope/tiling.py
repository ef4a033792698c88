"""Cutting a frame into tiles."""

from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

TILES_ACROSS = 3
MAX_TILES_ALONG = 64
MAX_PASS_TILES = 10
"""The dense graph takes this many tiles along each side at once."""

Number = TypeVar("Number", bound=np.generic)


class Box(NamedTuple):
    """Pixel bounds in the upright picture. `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def middle(self) -> tuple[float, float]:
        """Across and down."""
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def cut(self, pixels: NDArray[Number]) -> NDArray[Number]:
        """This part of the picture, without a copy."""
        return pixels[self.top : self.bottom, self.left : self.right]

    def overlaps(self, other: "Box") -> bool:
        """Whether they share a pixel."""
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom

    def times(self, factor: int) -> "Box":
        """The same part of a picture that is so much larger."""
        return Box(*(factor * edge for edge in self))

    def part(self, cells: "Box", across: int, down: int) -> "Box":
        """These of its cells, when it is divided evenly into `across` by `down` of them."""
        width, height = self.right - self.left, self.bottom - self.top
        left, right = (self.left + width * x // across for x in cells[::2])
        top, bottom = (self.top + height * y // down for y in cells[1::2])
        return Box(left, top, right, bottom)


class Grid(NamedTuple):
    """Tiles that overlap by half, and cover `box` exactly."""

    box: Box
    columns: int
    rows: int

    def slots(self) -> list["Slot"]:
        """Row by row."""
        return [Slot(self, x, y) for y in range(self.rows) for x in range(self.columns)]

    def part(self, columns: range, rows: range) -> "Grid":
        """Only these tiles."""
        halves = Box(columns.start, rows.start, columns.stop + 1, rows.stop + 1)
        return Grid(self.box.part(halves, self.columns + 1, self.rows + 1), len(columns), len(rows))

    def size_px(self, tile_px: int) -> tuple[int, int]:
        """The width and height at which each tile has this side."""
        return (self.columns + 1) * tile_px // 2, (self.rows + 1) * tile_px // 2


class Slot(NamedTuple):
    """One tile of a grid."""

    grid: Grid
    column: int
    row: int

    @property
    def box(self) -> Box:
        """Its pixels."""
        x, y = self.column, self.row
        return self.grid.part(range(x, x + 1), range(y, y + 1)).box


def tile_grid(width: int, height: int, across: int = TILES_ACROSS) -> list[Box]:
    """Near-square tiles that cover the frame exactly, `across` of them on its shorter side.

    A 4:3 photo gives 4 by 3, and a 16:9 frame 5 by 3.
    """
    shorter = min(width, height)

    def edges(side: int) -> list[int]:
        count = min(round(side * across / shorter), side, MAX_TILES_ALONG)
        return [side * index // count for index in range(count + 1)]

    return [
        Box(left, top, right, bottom)
        for top, bottom in pairwise(edges(height))
        for left, right in pairwise(edges(width))
    ]
