"""Putting a frame's pose and lens together with the settings."""

import logging
import math
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

from rubblescope.errors import MissingExtraError
from rubblescope_edge.frames import Frame
from rubblescope_edge.geolocation.ground import Plane, Surface, level_ground, modelled_ground
from rubblescope_edge.geolocation.lens import Lens
from rubblescope_edge.geolocation.view import View
from rubblescope_edge.poses import Attitude, Pose
from rubblescope_edge.settings import Camera, Ground, Settings

if TYPE_CHECKING:
    from rubblescope_edge.geolocation.terrain import Terrain

logger = logging.getLogger(__name__)

_CALIBRATED_FOCAL_ERROR = 0.01
# Cameras report a nominal field of view, whatever their video mode crops.
_REPORTED_FOCAL_ERROR = 0.07
# What they report does not hold for portrait video, nor for panoramas.
_WIDEST_REPORTED_ASPECT = 1.95


class Locator:
    """Gives each frame's `View`. Settings take precedence over what a frame says of its camera."""

    def __init__(self, settings: Settings | None = None, warns: bool = True) -> None:
        self._settings = settings = settings or Settings()
        self._lens = _configured_lens(settings.camera)
        self._terrain = _open_terrain(settings.ground)
        self._warns = warns
        self._said: set[str] = set()

    def view(self, frame: Frame) -> View:
        """The frame's geometry, with as much in it as is known."""
        height, width = frame.pixels.shape[:2]
        pose = _without_nonsense(frame.pose or Pose())
        lens = self._lens_of(frame, pose)
        if lens and not lens.fits(width, height):
            self._say_once(f"The lens was not calibrated for {width}x{height} or its shape")
            lens = None
        errors = self._settings.errors
        return View(width, height, pose, lens, self._camera(pose), self._grounds(pose), errors)

    def close(self) -> None:
        """Release the terrain model."""
        if self._terrain:
            self._terrain.close()

    def _lens_of(self, frame: Frame, pose: Pose) -> Lens | None:
        lens, (height, width) = self._lens or frame.lens, frame.pixels.shape[:2]
        is_plain_video = 1 <= width / height <= _WIDEST_REPORTED_ASPECT
        if not lens and is_plain_video and 0 < (hfov_deg := pose.hfov_deg or 0) < 180:
            lens = Lens.from_hfov(hfov_deg, _REPORTED_FOCAL_ERROR)
        if not lens or frame.quarter_turns is None or pose.zoom is None or pose.zoom <= 0:
            return None
        return replace(lens.zoomed(pose.zoom), quarter_turns=frame.quarter_turns)

    def _camera(self, pose: Pose) -> Attitude | None:
        if (mount := self._settings.camera.mount) and pose.attitude:
            return pose.attitude.carrying(Attitude(mount.yaw_deg, mount.pitch_deg, mount.roll_deg))
        return pose.gimbal

    def _grounds(self, pose: Pose) -> tuple[Surface | Plane, ...]:
        ground, errors, surface = self._settings.ground, self._settings.errors, None
        if self._terrain and pose.place:
            surface = modelled_ground(pose, pose.place, self._terrain, ground, errors)
            if not surface:
                self._say_once(
                    f"The terrain model goes unused where no altitude is known in its datum "
                    f"({self._terrain.datum}). Give --home within it, or ground.geoid_height_m"
                )
        return tuple(filter(None, (surface, level_ground(pose, errors))))

    def _say_once(self, warning: str) -> None:
        if self._warns and warning not in self._said:
            self._said.add(warning)
            logger.warning("%s", warning)


def _configured_lens(camera: Camera) -> Lens | None:
    if not (measured := camera.calibration):
        return Lens.from_hfov(camera.hfov_deg) if camera.hfov_deg else None
    (width, height), (fx, fy), (cx, cy) = measured.size_px, measured.focal_px, measured.centre_px
    # OpenCV counts from the middle of the first pixel.
    centre = ((cx + 0.5 - width / 2) / width, (cy + 0.5 - height / 2) / width)
    focal = (fx / width, fy / width)
    return Lens(focal, centre, measured.distortion, _CALIBRATED_FOCAL_ERROR, width / height)


def _open_terrain(ground: Ground) -> "Terrain | None":
    if not ground.terrain:
        return None
    try:
        from rubblescope_edge.geolocation.terrain import Terrain
    except ModuleNotFoundError as error:
        raise MissingExtraError("a terrain model", error.name, "terrain") from error
    return Terrain(ground.terrain, ground.terrain_datum)


def _without_nonsense(pose: Pose) -> Pose:
    """NaN is how many sources say unknown."""
    unknown: dict[str, Any] = {}
    for field in fields(pose):
        value = getattr(pose, field.name)
        numbers = value if isinstance(value, tuple) else (value or 0,)
        if not all(map(math.isfinite, numbers)):
            unknown[field.name] = 0.0 if field.name.startswith("drift") else None
    return replace(pose, **unknown) if unknown else pose
