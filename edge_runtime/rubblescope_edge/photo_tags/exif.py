"""A photo's position and time, from its EXIF tags."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from PIL.ExifTags import GPS, IFD, Base

from rubblescope.errors import ImageError
from rubblescope.images import open_image
from rubblescope_edge.frames import Fix

Tags = Mapping[int, Any]

# A camera whose clock was never set reports a year before this.
_FIRST_PLAUSIBLE_YEAR = 2001
_MALFORMED = (KeyError, TypeError, ValueError, ArithmeticError)


def read_exif(path: Path) -> tuple[Fix | None, datetime | None]:
    """The valid fix and the UTC capture time, each None where the photo does not tell."""
    try:
        with open_image(path) as image:
            exif = image.getexif()
            gps, details = exif.get_ifd(IFD.GPSInfo), exif.get_ifd(IFD.Exif)
    except ImageError:  # broken tags cost the position, never the alert
        return None, None
    return parse_fix(gps), parse_time(gps, details)


def parse_fix(gps: Tags) -> Fix | None:
    """The position in a GPS directory, unless it is void, incomplete or impossible."""
    if _text(gps.get(GPS.GPSStatus)) == "V":
        return None
    try:
        fix = Fix(
            _degrees(gps[GPS.GPSLatitude], gps[GPS.GPSLatitudeRef], "N", "S"),
            _degrees(gps[GPS.GPSLongitude], gps[GPS.GPSLongitudeRef], "E", "W"),
        )
    except _MALFORMED:
        return None
    return fix if fix.valid else None


def parse_time(gps: Tags, details: Tags) -> datetime | None:
    """GPS time, else the camera's time with its zone. A time without a zone is no instant."""
    times = []
    with suppress(*_MALFORMED):
        day = datetime.strptime(_text(gps[GPS.GPSDateStamp]).replace("-", ":"), "%Y:%m:%d")
        hours, minutes, seconds = map(float, gps[GPS.GPSTimeStamp])
        since_midnight = timedelta(hours=hours, minutes=minutes, seconds=seconds)
        times.append(day.replace(tzinfo=timezone.utc) + since_midnight)
    with suppress(*_MALFORMED):
        text = _text(details[Base.DateTimeOriginal]) + _text(details[Base.OffsetTimeOriginal])
        times.append(datetime.strptime(text, "%Y:%m:%d %H:%M:%S%z").astimezone(timezone.utc))
    return next((time for time in times if time.year >= _FIRST_PLAUSIBLE_YEAR), None)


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
