"""A photo's position, time and lens, from its EXIF tags."""

import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from typing import Any

from PIL.ExifTags import GPS, Base

from rubblescope.geodesy import Place, valid_place
from rubblescope_edge.clocks import FIRST_PLAUSIBLE_YEAR
from rubblescope_edge.geolocation.lens import Lens, focal_from_35mm

Tags = Mapping[int, Any]

MALFORMED = (KeyError, IndexError, TypeError, ValueError, ArithmeticError)
_MM_PER_RESOLUTION_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}
_FOCAL_ERROR = 0.04
# In picture widths: from 136 degrees across down to 1.
_PLAUSIBLE_FOCAL = (0.2, 60)


def is_void(gps: Tags) -> bool:
    """Whether the receiver marked its position as no fix."""
    return _text(gps.get(GPS.GPSStatus)) == "V"


def parse_place(gps: Tags) -> Place | None:
    """The position in a GPS directory, unless it is void, incomplete or impossible."""
    with suppress(*MALFORMED):
        lat = _degrees(gps[GPS.GPSLatitude], gps[GPS.GPSLatitudeRef], "N", "S")
        lon = _degrees(gps[GPS.GPSLongitude], gps[GPS.GPSLongitudeRef], "E", "W")
        return None if is_void(gps) else valid_place(lat, lon)
    return None


def parse_altitude_m(gps: Tags) -> float | None:
    """Above sea level by the standard, which some makers ignore."""
    with suppress(*MALFORMED):
        below = gps.get(GPS.GPSAltitudeRef) in (1, b"\x01")
        if math.isfinite(altitude_m := float(gps[GPS.GPSAltitude])):
            return -altitude_m if below else altitude_m
    return None


def parse_time(gps: Tags, details: Tags) -> datetime | None:
    """GPS time, else the camera's. That one has no zone unless the photo gives it."""
    times = []
    with suppress(*MALFORMED):
        day = datetime.strptime(_text(gps[GPS.GPSDateStamp]).replace("-", ":"), "%Y:%m:%d")
        hours, minutes, seconds = map(float, gps[GPS.GPSTimeStamp])
        since_midnight = timedelta(hours=hours, minutes=minutes, seconds=seconds)
        times.append(day.replace(tzinfo=timezone.utc) + since_midnight)
    with suppress(*MALFORMED):
        taken = datetime.strptime(_text(details[Base.DateTimeOriginal]), "%Y:%m:%d %H:%M:%S")
        with suppress(*MALFORMED):
            taken += timedelta(seconds=float("0." + _text(details[Base.SubsecTimeOriginal])) % 1)
        with suppress(*MALFORMED):
            zone = datetime.strptime(_text(details[Base.OffsetTimeOriginal]), "%z").tzinfo
            taken = taken.replace(tzinfo=zone).astimezone(timezone.utc)
        times.append(taken)
    return next((time for time in times if time.year >= FIRST_PLAUSIBLE_YEAR), None)


def full_size_px(details: Tags) -> tuple[float, float] | None:
    """The size as taken. It often outlives a resize."""
    with suppress(*MALFORMED):
        width, height = float(details[Base.ExifImageWidth]), float(details[Base.ExifImageHeight])
        return (width, height) if width > 0 and height > 0 else None
    return None


def is_zoomed_digitally(details: Tags) -> bool:
    """Makers disagree on whether the focal length then includes the zoom."""
    with suppress(*MALFORMED):
        return float(details[Base.DigitalZoomRatio]) > 1.01
    return False


def parse_lens(details: Tags, width: int, height: int) -> Lens | None:
    """From the sensor's pixel pitch, else from the 35 mm equivalent. The size is the sensor's."""
    full_width, full_height = full_size_px(details) or (width, height)
    by_pitch = by_equivalent = math.nan
    with suppress(*MALFORMED):
        unit_mm = _MM_PER_RESOLUTION_UNIT[details.get(Base.FocalPlaneResolutionUnit, 2)]
        px_per_mm = float(details[Base.FocalPlaneXResolution]) / unit_mm
        by_pitch = float(details[Base.FocalLength]) * px_per_mm / full_width
    with suppress(*MALFORMED):
        equivalent_mm = float(details[Base.FocalLengthIn35mmFilm])
        by_equivalent = focal_from_35mm(equivalent_mm, full_width / full_height)
    # An editor that shrinks a photo may rewrite its size and leave the pitch.
    if by_equivalent > 0 and not abs(by_pitch / by_equivalent - 1) < 0.15:
        by_pitch = by_equivalent
    if not _PLAUSIBLE_FOCAL[0] <= by_pitch <= _PLAUSIBLE_FOCAL[1]:
        return None
    return Lens((by_pitch, by_pitch), focal_error=_FOCAL_ERROR, aspect=full_width / full_height)


def _degrees(value: Any, reference: Any, positive: str, negative: str) -> float:
    sign = {positive: 1, negative: -1}[_text(reference)[:1]]
    degrees, *fractions = map(float, value) if isinstance(value, tuple) else [float(value)]
    # Some writers sign the degrees as well as giving the hemisphere.
    if (degrees < 0 and sign > 0) or len(fractions) > 2 or not all(0 <= f <= 60 for f in fractions):
        raise ValueError("contradictory coordinate")
    return sign * (abs(degrees) + sum(part / 60.0**i for i, part in enumerate(fractions, 1)))


def _text(value: Any) -> str:
    text = value.decode("ascii", "replace") if isinstance(value, bytes) else str(value)
    return text.strip("\0 ").upper()
