"""Metres north and east of a point on the WGS 84 ellipsoid.

This is a local plane, good to a few centimetres over a kilometre, and across the date line.
"""

import math
from typing import NamedTuple

_EQUATOR_RADIUS_M = 6_378_137.0
_ECCENTRICITY_SQUARED = 6.694_379_990_14e-3
_NEAREST_TO_POLE_DEG = 89.999


class Place(NamedTuple):
    """WGS 84 degrees."""

    lat: float
    lon: float

    def moved(self, north_m: float, east_m: float) -> "Place":
        """The place that far away."""
        per_lat, per_lon = metres_per_degree(self.lat + north_m / 222_000)
        lat = max(-90.0, min(90.0, self.lat + north_m / per_lat))
        return Place(lat, wrap_deg(self.lon + east_m / per_lon))

    def offset_to(self, other: "Place") -> tuple[float, float]:
        """How far north and east `other` lies."""
        per_lat, per_lon = metres_per_degree((self.lat + other.lat) / 2)
        return (other.lat - self.lat) * per_lat, wrap_deg(other.lon - self.lon) * per_lon

    def distance_m(self, other: "Place") -> float:
        """Along the ground."""
        return math.hypot(*self.offset_to(other))

    def towards(self, other: "Place", share: float) -> "Place":
        """The place that share of the way to `other`. A share above 1 goes past it."""
        north_m, east_m = self.offset_to(other)
        return self.moved(share * north_m, share * east_m)


def valid_place(lat: float | None, lon: float | None) -> Place | None:
    """None for NaN, for what is off the globe, and for the 0,0 of a receiver without a fix."""
    if lat is None or lon is None or not (abs(lat) <= 90 and abs(lon) <= 180):
        return None
    return Place(lat, lon) if max(abs(lat), abs(lon)) >= 1e-6 else None


def metres_per_degree(lat: float) -> tuple[float, float]:
    """The length of a degree of latitude, and of one of longitude."""
    angle = math.radians(min(abs(lat), _NEAREST_TO_POLE_DEG))
    squeeze = 1 - _ECCENTRICITY_SQUARED * math.sin(angle) ** 2
    prime_vertical_m = _EQUATOR_RADIUS_M / math.sqrt(squeeze)
    meridian_m = prime_vertical_m * (1 - _ECCENTRICITY_SQUARED) / squeeze
    return math.radians(meridian_m), math.radians(prime_vertical_m * math.cos(angle))


def wrap_deg(angle_deg: float) -> float:
    """The same direction, from -180 to 180."""
    return math.remainder(angle_deg, 360)
