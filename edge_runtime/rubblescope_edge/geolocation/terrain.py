"""A GeoTIFF of ground heights."""

import logging
import math
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import Resampling
from rasterio.warp import transform
from rasterio.windows import Window

from rubblescope.errors import TerrainError, UsageError, cause_of
from rubblescope.geodesy import Place
from rubblescope_edge.poses import Floats
from rubblescope_edge.settings import Datum

logger = logging.getLogger(__name__)

_PATCH_RADIUS_M = 2000
_PATCH_RENEWAL_M = 500
_MAX_PATCH_PX = 2048
_MAX_STEPS = 512
# Beyond the Dead Sea and Everest lie the no-data marks that a file failed to declare.
_PLAUSIBLE_M = (-500, 9000)
_FOOT_M = 0.3048


@dataclass(frozen=True)
class _Patch:
    """The heights around one place, in memory."""

    centre: Place
    heights_m: NDArray[np.float32]
    pixel_from_metres: Floats
    """(3, 2): north, east and 1 to column and row."""
    lowest_m: float
    highest_m: float

    def sample(self, north_east_m: Floats) -> Floats:
        """Bilinear heights at (rows, columns, 2) offsets from the centre. NaN where unknown."""
        pixels = north_east_m @ self.pixel_from_metres[:2] + self.pixel_from_metres[2]
        x, y = np.moveaxis(pixels.astype(np.float32), -1, 0)
        heights = cv2.remap(self.heights_m, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        rows, columns = self.heights_m.shape
        inside = (x >= -0.5) & (x <= columns - 0.5) & (y >= -0.5) & (y <= rows - 0.5)
        return np.where(inside, heights, np.nan).astype(np.float64)


class Terrain:
    """Reads only the part around the vehicle, so the file may be of any size and projection."""

    def __init__(self, path: Path, datum: Datum | None) -> None:
        self.path = path
        try:
            path.open("rb").close()  # GDAL would take some names for URLs
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
                self._file = rasterio.open(path.absolute(), driver="GTiff")
        except rasterio.errors.RasterioError as error:
            raise TerrainError(f"terrain model {path} is not a GeoTIFF") from error
        except OSError as error:
            raise TerrainError(f"terrain model {path}: {cause_of(error)}") from error
        if not self._file.crs:
            raise TerrainError(f"terrain model {path} has no coordinate system")
        if self._file.count > 2 or self._file.dtypes[0] == "uint8":
            raise TerrainError(f"terrain model {path} is a picture, not a band of heights")
        self.datum = datum or self._declared_datum()
        self._unit_m = self._declared_unit_m()
        self._patch: _Patch | None = None
        self._spot_heights: dict[Place, float] = {}

    def height_m(self, place: Place) -> float:
        """The height at a place that is asked for again and again. NaN where it is unknown."""
        if place not in self._spot_heights:
            patch = self._read(place, radius_m=10)
            self._spot_heights = {place: float(patch.sample(np.zeros((1, 1, 2)))[0, 0])}
        return self._spot_heights[place]

    def height_below_m(self, vehicle: Place) -> float:
        """The height under the vehicle. NaN where it is unknown."""
        patch = self._patch_at(vehicle)
        return float(patch.sample(np.array([[patch.centre.offset_to(vehicle)]]))[0, 0])

    def drops_m(self, vehicle: Place, altitude_m: float, slopes: Floats) -> Floats:
        """How far each ray descends until it first meets the ground. NaN where that is unknown.

        `slopes` is (N, 2): metres north and east per metre down.
        """
        patch = self._patch_at(vehicle)
        shallowest, deepest = max(0, altitude_m - patch.highest_m - 1), altitude_m - patch.lowest_m
        if not (len(slopes) and deepest > 0):
            return np.full(len(slopes), np.nan)
        px_per_m = np.abs(patch.pixel_from_metres[:2]).max()
        crossed_px = (deepest - shallowest) * np.abs(slopes).max() * px_per_m
        drops = np.linspace(shallowest, deepest + 1, min(_MAX_STEPS, 4 + int(2 * crossed_px)))
        path = np.array(patch.centre.offset_to(vehicle)) + slopes[:, None] * drops[:, None]
        clearance = altitude_m - drops - patch.sample(path)
        rays, under = np.arange(len(slopes)), np.argmax(clearance <= 0, axis=1)
        before, after = clearance[rays, under - 1], clearance[rays, under]
        with np.errstate(all="ignore"):
            met = drops[under] + (drops[1] - drops[0]) * after / (before - after)
        return np.where(under > 0, met, np.nan)

    def close(self) -> None:
        """Release the file."""
        self._file.close()

    def _patch_at(self, vehicle: Place) -> _Patch:
        if not self._patch or self._patch.centre.distance_m(vehicle) > _PATCH_RENEWAL_M:
            self._patch = self._read(vehicle, _PATCH_RADIUS_M)
        return self._patch

    def _read(self, centre: Place, radius_m: float) -> _Patch:
        unknown = _Patch(centre, np.full((1, 1), np.nan, "f"), np.zeros((3, 2)), np.nan, np.nan)
        try:
            to_pixel = self._pixel_from_metres(centre)
            span = radius_m * np.abs(to_pixel[:2]).sum(0) + 2
            first = np.maximum(np.floor(to_pixel[2] - span), 0)
            size = np.minimum(np.ceil(to_pixel[2] + span), self._file.shape[::-1]) - first
            if not (size > 0).all():
                return unknown
            shape = np.minimum(size, _MAX_PATCH_PX).astype(int)
            stored = self._file.read(
                1,
                window=Window(*first, *size),
                out_shape=tuple(shape[::-1]),
                masked=True,
                resampling=Resampling.nearest,
            )
        except Exception as error:  # GDAL's errors share no base, and a flight must go on
            logger.warning("Cannot read terrain model %s here: %s", self.path, cause_of(error))
            return unknown
        stated = stored.astype(np.float32).filled(np.nan)
        heights = (stated * self._file.scales[0] + self._file.offsets[0]) * self._unit_m
        heights[(heights < _PLAUSIBLE_M[0]) | (heights > _PLAUSIBLE_M[1])] = np.nan
        if np.isnan(heights).all():
            return unknown
        to_pixel[2] -= first
        to_pixel *= shape / size
        to_pixel[2] -= 0.5  # a height belongs to its pixel's middle
        return _Patch(centre, heights, to_pixel, np.nanmin(heights), np.nanmax(heights))

    def _pixel_from_metres(self, centre: Place) -> Floats:
        # Step towards Greenwich, so as not to cross the date line.
        east_m = -math.copysign(100, centre.lon)
        lats, lons = zip(centre.moved(100, 0), centre.moved(0, east_m), centre, strict=True)
        points = np.column_stack([*transform("EPSG:4326", self._file.crs, lons, lats), np.ones(3)])
        north, east, middle = points @ np.reshape(~self._file.transform, (3, 3))[:2].T
        return np.array([(north - middle) / 100, (east - middle) / east_m, middle])

    def _declared_datum(self) -> Datum:
        description = self._file.crs.to_wkt(version="WKT2_2019").lower()
        if "ellipsoidal height" in description:
            return "ellipsoid"
        if "vertcrs" in description:
            return "sea-level"
        raise UsageError(
            f"terrain model {self.path} does not say what its heights are measured from; give "
            "--terrain-datum sea-level (SRTM, Copernicus, most maps) or ellipsoid (RTK surveys)"
        )

    def _declared_unit_m(self) -> float:
        unit = (self._file.units[0] or "").lower()
        if re.search("f[oe]*t", unit):
            return _FOOT_M
        if not unit and re.search("f[oe]*t", self._file.crs.linear_units.lower()):
            raise TerrainError(
                f"terrain model {self.path} is laid out in feet and does not give the unit of its "
                "heights; set it with `gdal_edit -units ft` or `-units m`"
            )
        return 1.0
