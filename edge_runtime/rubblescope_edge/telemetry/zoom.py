"""A camera's zoom, from two MAVLink messages that each tell only part of it."""

import math

from rubblescope_edge.settings import Camera

_ZOOMED = 1.01
_CLEARLY_ZOOMED = 1.15


class ZoomReports:
    """Some cameras report their field of view as they zoom. ArduPilot reports a fixed one."""

    def __init__(self, camera: Camera) -> None:
        self._max_zoom, self._configured_deg = camera.max_zoom, camera.hfov_deg or 0.0
        if measured := camera.calibration:
            half_width = measured.size_px[0] / 2 / measured.focal_px[0]
            self._configured_deg = 2 * math.degrees(math.atan(half_width))
        self._by_level: float | None = None
        self._hfov_deg = self._widest_deg = 0.0

    def take_level(self, percent: float) -> None:
        """A share of the zoom range. Some cameras start it at 1."""
        if not math.isfinite(percent):
            return
        if percent <= 1:
            self._by_level = 1.0
        elif self._max_zoom:
            self._by_level = 1 + (self._max_zoom - 1) * min(percent, 100) / 100
        else:
            self._by_level = math.nan

    def take_hfov(self, hfov_deg: float) -> None:
        """NaN and 0 say unknown."""
        self._hfov_deg = hfov_deg if 0 < hfov_deg < 180 else 0.0
        if self._by_level in (None, 1.0):
            self._widest_deg = max(self._widest_deg, self._hfov_deg)

    @property
    def unzoomed_hfov_deg(self) -> float | None:
        """The widest that was reported while nothing spoke of zoom."""
        return self._widest_deg or None

    @property
    def factor(self) -> float:
        """NaN where it is zoomed by an unknown factor."""
        if (
            self._by_level is None
            and (by_settings := self._from(self._configured_deg)) > _CLEARLY_ZOOMED
        ):
            return by_settings
        by_report = self._from(self._widest_deg)
        return by_report if by_report > _ZOOMED else self._by_level or 1.0

    def _from(self, unzoomed_deg: float) -> float:
        wide, now = (math.tan(math.radians(angle) / 2) for angle in (unzoomed_deg, self._hfov_deg))
        return wide / now if now else 1.0
