"""The ground below a camera, by the best of what is known."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rubblescope.geodesy import Place
from rubblescope_edge.poses import Floats, Pose
from rubblescope_edge.settings import Errors, Ground

if TYPE_CHECKING:
    from rubblescope_edge.geolocation.terrain import Terrain

MIN_HEIGHT_M, MAX_HEIGHT_M = 1.0, 10_000.0
# A rangefinder sees treetops and roofs, and an autopilot's terrain grid is 100 m wide.
_RANGEFINDER_ERROR_M = 2.0
_TERRAIN_REPORT_ERROR_M = 5.0
_TYPICAL_SLOPE = 0.1
_SHORTEST_RANGE_SHARE = 0.15


@dataclass(frozen=True)
class Plane:
    """Level ground at a known depth below the camera."""

    located_by: str
    height_m: float
    error_m: float
    relief_m: float = 0.0
    """How far the ground may come to differ from the point that was measured."""

    def drops(self, slopes: Floats) -> tuple[Floats, Floats]:
        """How far each ray descends to the ground, and one standard deviation of that."""
        away_m = self.height_m * np.hypot(*slopes.T)
        relief_m = np.minimum(_TYPICAL_SLOPE * away_m, self.relief_m)
        return np.full(len(slopes), self.height_m), np.hypot(self.error_m, relief_m)


@dataclass(frozen=True)
class Surface:
    """A terrain model, and the camera's altitude in that model's datum."""

    terrain: "Terrain"
    vehicle: Place
    altitude_m: float
    error_m: float
    located_by = "terrain-model"

    def drops(self, slopes: Floats) -> tuple[Floats, Floats]:
        """As `Plane.drops`. NaN where a ray leaves the model."""
        drops_m = self.terrain.drops_m(self.vehicle, self.altitude_m, slopes)
        return drops_m, np.full(len(slopes), self.error_m)

    def stretch(self, slope: Floats, doubt_m: float) -> float:
        """How much farther than on level ground one ray's hit moves, when the ray is that far off.

        It is well above 1 on a slope that falls away, and behind a ridge.
        """
        doubt_m = max(doubt_m, 0.1)
        high, low = (
            self.terrain.drops_m(self.vehicle, self.altitude_m + sign * doubt_m, slope[None])[0]
            for sign in (1, -1)
        )
        return float(np.fmax(1, (high - low) / (2 * doubt_m)))


def level_ground(pose: Pose, errors: Errors) -> Plane | None:
    """From a rangefinder, else the autopilot's terrain data, else the take-off point."""
    report_error_m = math.hypot(_TERRAIN_REPORT_ERROR_M, _altitude_error_m(pose, errors))
    for name, height_m, error_m, relief_m in (
        ("rangefinder", _range_m(pose), _RANGEFINDER_ERROR_M, errors.relief_m),
        ("terrain-report", pose.height_above_terrain_m, report_error_m, errors.relief_m),
        ("takeoff", pose.height_above_home_m, math.hypot(errors.height_m, errors.relief_m), 0),
    ):
        if height_m is not None and MIN_HEIGHT_M <= height_m <= MAX_HEIGHT_M:
            return Plane(name, height_m, error_m, relief_m)
    return None


def modelled_ground(
    pose: Pose, vehicle: Place, terrain: "Terrain", ground: Ground, errors: Errors
) -> Surface | None:
    """Tie the camera to the model by the most exact way that mixes no datums, if there is one."""
    above_sea_m, above_ellipsoid_m = pose.altitude_msl_m, pose.altitude_ellipsoid_m
    if (geoid_m := ground.geoid_height_m) is not None:
        if above_sea_m is None and above_ellipsoid_m is not None:
            above_sea_m = above_ellipsoid_m - geoid_m
        elif above_ellipsoid_m is None and above_sea_m is not None:
            above_ellipsoid_m = above_sea_m + geoid_m
    ties = []
    if (
        absolute_m := above_sea_m if terrain.datum == "sea-level" else above_ellipsoid_m
    ) is not None:
        ties.append((_altitude_error_m(pose, errors), absolute_m))
    if (home := ground.home or pose.home) and pose.height_above_home_m is not None:
        altitude_m = terrain.height_m(Place(*home)) + pose.height_above_home_m
        ties.append((math.hypot(errors.height_m, errors.terrain_m), altitude_m))
    if (range_m := _range_m(pose)) is not None:
        altitude_m = terrain.height_below_m(vehicle) + range_m
        ties.append((math.hypot(_RANGEFINDER_ERROR_M, errors.terrain_m), altitude_m))
    if not (ties := [tie for tie in ties if math.isfinite(tie[1])]):
        return None
    error_m, altitude_m = min(ties)
    return Surface(terrain, vehicle, altitude_m, math.hypot(error_m, errors.terrain_m))


def _range_m(pose: Pose) -> float | None:
    """Smoke, spray or a slung load gives a range that is far too short."""
    range_m, other_m = pose.height_above_ground_m, pose.height_above_terrain_m
    other_m = pose.height_above_home_m if other_m is None else other_m
    if range_m is None or other_m is None:
        return range_m
    return None if range_m < _SHORTEST_RANGE_SHARE * other_m else range_m


def _altitude_error_m(pose: Pose, errors: Errors) -> float:
    return errors.altitude_m if pose.altitude_error_m is None else pose.altitude_error_m
