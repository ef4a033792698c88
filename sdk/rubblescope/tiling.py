"""Cutting a frame into tiles."""

from itertools import pairwise
from typing import NamedTuple

from rubblescope.images import Pixels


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

    def cut(self, pixels: Pixels) -> Pixels:
        """This part of the picture, without a copy."""
        return pixels[self.top : self.bottom, self.left : self.right]

    def overlaps(self, other: "Box") -> bool:
        """Whether they share a pixel."""
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


MAX_TILES_ALONG = 64


def tile_grid(width: int, height: int, across: int = 3) -> list[Box]:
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
