"""When two positions are one site, and finding the sites near a place."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import product
from typing import Generic, TypeVar

from rubblescope.geodesy import Place

MERGE_M = 30.0
MAX_REACH_M = 200.0
_MAX_STRETCH = 4 / 3
_EARTH_RADIUS_M = 6_400_000
_CUBE_M = 1.05 * MAX_REACH_M

Item = TypeVar("Item", bound=Hashable)


def reach_m(first_uncertainty_m: float, second_uncertainty_m: float, merge_m: float) -> float:
    """How far apart two positions of one site may lie.

    Uncertainty stretches `merge_m` only a little: a site reported twice costs less than two
    neighbours reported as one.
    """
    doubt_m = math.hypot(first_uncertainty_m, second_uncertainty_m)
    return min(max(merge_m, doubt_m), _MAX_STRETCH * merge_m)


class PlaceIndex(Generic[Item]):
    """Items by place, in cubes of space, which have no seam at the date line or the poles."""

    def __init__(self) -> None:
        self._cubes: defaultdict[tuple[int, ...], dict[Item, None]] = defaultdict(dict)
        self._cube_of: dict[Item, tuple[int, ...]] = {}

    def put(self, item: Item, place: Place) -> None:
        """Add an item, or move it."""
        self.discard(item)
        self._cube_of[item] = cube = _cube(place)
        self._cubes[cube][item] = None

    def discard(self, item: Item) -> None:
        """Remove an item, if it is here."""
        if (cube := self._cube_of.pop(item, None)) is not None:
            del self._cubes[cube][item]
            if not self._cubes[cube]:
                del self._cubes[cube]

    def near(self, place: Place) -> Iterator[Item]:
        """Every item within `MAX_REACH_M`, and some beyond."""
        for cube in product(*((index - 1, index, index + 1) for index in _cube(place))):
            yield from self._cubes.get(cube, ())


def _cube(place: Place) -> tuple[int, ...]:
    lat, lon = math.radians(place.lat), math.radians(place.lon)
    direction = (math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat))
    return tuple(math.floor(part * _EARTH_RADIUS_M / _CUBE_M) for part in direction)
