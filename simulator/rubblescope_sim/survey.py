"""A survey flight over a town: one geotagged photo straight down on each block."""

import math
from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from rubblescope.images import Pixels
from rubblescope_sim.town import BLOCK_HEIGHT_M, BLOCK_WIDTH_M, Town

# The town's north-west corner is in the open Atlantic, so that no alert points at anyone's home.
ORIGIN_LAT, ORIGIN_LON = 30.0, -40.0
EARTH_RADIUS_M = 6_371_000


@dataclass(frozen=True)
class Photo:
    """A photo of the survey, with the truth about it."""

    path: Path
    lat: float
    lon: float
    damage: str | None


def fly_survey(town: Town, folder: Path) -> list[Photo]:
    """Write the photos of a flight that goes back and forth along the rows."""
    folder.mkdir(parents=True, exist_ok=True)
    photos: list[Photo] = []
    for row in range(town.rows):
        for column in sorted(range(town.columns), reverse=row % 2 == 1):
            east_m, south_m = (column + 0.5) * BLOCK_WIDTH_M, (row + 0.5) * BLOCK_HEIGHT_M
            lat = ORIGIN_LAT - math.degrees(south_m / EARTH_RADIUS_M)
            lon = ORIGIN_LON + math.degrees(east_m / (EARTH_RADIUS_M * math.cos(math.radians(lat))))
            path = folder / f"synthetic_{len(photos) + 1:03d}.jpg"
            save_geotagged(town.block(column, row), path, lat, lon)
            photos.append(Photo(path, lat, lon, town.damage.get((column, row))))
    return photos


def save_geotagged(pixels: Pixels, path: Path, lat: float, lon: float) -> None:
    """Write BGR pixels as a JPEG with an EXIF position, marked as made by the simulator."""
    exif = Image.Exif()
    exif[Base.Software] = "Rubblescope simulator"
    exif[IFD.GPSInfo] = {
        GPS.GPSLatitudeRef: "N" if lat >= 0 else "S",
        GPS.GPSLatitude: _degrees_minutes_seconds(lat),
        GPS.GPSLongitudeRef: "E" if lon >= 0 else "W",
        GPS.GPSLongitude: _degrees_minutes_seconds(lon),
    }
    Image.fromarray(pixels[..., ::-1]).save(path, "JPEG", quality=95, exif=exif)


def _degrees_minutes_seconds(angle_deg: float) -> tuple[float, float, float]:
    minutes, seconds = divmod(round(abs(angle_deg) * 3600, 5), 60)
    return (*divmod(minutes, 60), round(seconds, 5))
