"""A picture of the ground, and where on it the damage is."""

from dataclasses import dataclass
from typing import NamedTuple

from rubblescope.images import Pixels


class TrueSite(NamedTuple):
    """Its middle, in metres east and north of the world's south-west corner."""

    label: str
    east_m: float
    north_m: float


@dataclass(frozen=True)
class World:
    """North is at the top."""

    pixels: Pixels
    px_per_m: float
    sites: list[TrueSite]

    @property
    def size_m(self) -> tuple[float, float]:
        """From west to east, and from south to north."""
        return self.pixels.shape[1] / self.px_per_m, self.pixels.shape[0] / self.px_per_m
