"""The simulator's own way between metres and degrees: through the Earth's centre."""

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

# The world's south-west corner is in the open Atlantic, so that no alert points at anyone's home.
ORIGIN_LAT, ORIGIN_LON = 30.0, -40.0
_MAJOR_M, _MINOR_M = 6_378_137.0, 6_356_752.314_245
_RADII_M = np.array([_MAJOR_M, _MAJOR_M, _MINOR_M])


def to_degrees(east_m: float, north_m: float) -> tuple[float, float]:
    """Latitude and longitude, from the ellipsoid's normal there."""
    x, y, z = (_ORIGIN + east_m * _EAST + north_m * _NORTH) / _RADII_M**2
    return float(np.degrees(np.arctan2(z, np.hypot(x, y)))), float(np.degrees(np.arctan2(y, x)))


def to_metres(lat: float, lon: float) -> tuple[float, float]:
    """East and north of the origin."""
    away = _surface(_normal(lat, lon)) - _ORIGIN
    return float(away @ _EAST), float(away @ _NORTH)


def _normal(lat: float, lon: float) -> Vector:
    north, east = np.radians([lat, lon])
    return np.array([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])


def _surface(normal: Vector) -> Vector:
    return np.asarray(_RADII_M**2 * normal / np.linalg.norm(_RADII_M * normal))


_ORIGIN = _surface(_normal(ORIGIN_LAT, ORIGIN_LON))
_EAST = _normal(0, ORIGIN_LON + 90)
_NORTH = _normal(ORIGIN_LAT + 90, ORIGIN_LON)
