"""From a frame's looks to sightings of damage, each with a position."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rubblescope_edge.geolocation.view import BY_VEHICLE, Location, View
from rubblescope_edge.scanning import Look


@dataclass(frozen=True)
class Sighting:
    """Damage in one tile, or in the frame as a whole."""

    look: Look
    label: str
    strength: float
    location: Location | None
    """Its uncertainty includes not knowing where in the tile the damage is."""
    extent_m: float = 0.0
    """From the middle of the tile to its edge, on the ground."""

    @property
    def on_ground(self) -> bool:
        """Whether the position is the damage's own, and not the vehicle's."""
        return self.location is not None and self.location.located_by != BY_VEHICLE


def sight(looks: list[Look], view: View) -> list[Sighting]:
    """The strongest first. The whole frame counts only where no tile shows the place."""
    whole, *tiles = looks
    damaged = sorted((look for look in tiles if look.label), key=lambda look: -look.strength)
    sightings = [_sighting(look, view) for look in damaged]
    on_ground = [sighting for sighting in sightings if sighting.on_ground]
    if on_ground:
        # The whole frame vouches for its best tile, as it would have alerted by itself.
        best = next((s for s in on_ground if s.label == whole.label), on_ground[0])
        return [replace(s, strength=1) if s is best and whole.label else s for s in on_ground]
    if whole.label:
        return [_sighting(whole, view)]
    # Without ground positions, one frame cannot tell two sites apart.
    return [
        sighting
        for sighting in sightings
        if sighting.label == damaged[0].label and sighting.look.box.overlaps(damaged[0].box)
    ]


def _sighting(look: Look, view: View) -> Sighting:
    assert look.label is not None
    left, top, right, bottom = look.box
    x, y = (left + right) / 2, (top + bottom) / 2
    location = view.locate(x, y)
    if not location or location.located_by == BY_VEHICLE:
        return Sighting(look, look.label, look.strength, location)
    edges = np.array([(x, y), (left, y), (right, y), (x, top), (x, bottom)], float)
    middle, *others = view.offsets_m(edges)
    reaches_m = np.hypot(*(others - middle).T)
    if np.isnan(reaches_m).any():  # it runs to the horizon
        reaches_m = np.nan_to_num(reaches_m, nan=3 * math.hypot(*middle, view.height_m or 0))
    extent_m = float(reaches_m.max() if look.whole else reaches_m.mean())
    location = replace(location, uncertainty_m=math.hypot(location.uncertainty_m, extent_m))
    return Sighting(look, look.label, look.strength, location, extent_m)
