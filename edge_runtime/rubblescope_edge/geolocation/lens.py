"""The direction in which each pixel looks."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rubblescope.errors import UsageError
from rubblescope_edge.poses import Floats

Complexes = NDArray[np.complex128]

_SAME_SHAPE = 0.02
_NEWTON_STEPS = 20
_CONVERGED = 1e-6


@dataclass(frozen=True)
class Lens:
    """A pinhole with Brown's distortion. Lengths are in picture widths, so any size fits it."""

    focal: tuple[float, float]
    centre: tuple[float, float] = (0.0, 0.0)
    """The optical axis, to the right of and below the middle of the picture."""
    distortion: tuple[float, float, float, float, float] = (0.0, 0.0, 0.0, 0.0, 0.0)
    """k1, k2, p1, p2 and k3, as OpenCV has them."""
    focal_error: float = 0.03
    """One standard deviation, as a share of the focal length."""
    aspect: float | None = None
    """The width over the height that it was measured for. Another shape is another crop."""
    quarter_turns: int = 0
    """How far the sensor's picture was turned clockwise to stand upright."""

    def __post_init__(self) -> None:
        numbers = (*self.focal, *self.centre, *self.distortion, self.focal_error)
        if not all(map(math.isfinite, numbers)) or min(self.focal) <= 0:
            raise UsageError("a lens needs finite numbers and a focal length above 0")

    @classmethod
    def from_hfov(cls, hfov_deg: float, focal_error: float = 0.03) -> "Lens":
        """An ideal lens with this field of view across the picture."""
        if not 0 < hfov_deg < 180:
            raise UsageError(f"a field of view lies between 0 and 180 degrees, not {hfov_deg}")
        focal = 0.5 / math.tan(math.radians(hfov_deg) / 2)
        return cls((focal, focal), focal_error=focal_error)

    def zoomed(self, factor: float) -> "Lens":
        """The middle of this lens's view, enlarged."""
        if factor == 1:
            return self
        focal = (self.focal[0] * factor, self.focal[1] * factor)
        return replace(self, focal=focal, focal_error=max(self.focal_error, 0.05))

    def fits(self, width: int, height: int) -> bool:
        """Whether a picture of this size can be the one that was calibrated, scaled."""
        across, down = self._sensor_size(width, height)
        return not self.aspect or abs(across / down / self.aspect - 1) <= _SAME_SHAPE

    def focal_px(self, width: int, height: int) -> float:
        """The focal length in the pixels of a picture of this size."""
        return self.focal[0] * self._sensor_size(width, height)[0]

    def rays(self, points: Floats, width: int, height: int) -> Floats:
        """(N, 2) pixel positions as (N, 3) rays: 1 forward, so much right and so much down.

        A ray is NaN where the distortion has no inverse.
        """
        x, y = (points - (width / 2, height / 2)).T / self._sensor_size(width, height)[0]
        for _ in range(self.quarter_turns % 4):
            x, y = y, -x
        seen = (x - self.centre[0]) / self.focal[0] + 1j * (y - self.centre[1]) / self.focal[1]
        ideal = _undistort(seen, *self.distortion) if any(self.distortion) else seen
        return np.column_stack([np.ones(len(ideal)), ideal.real, ideal.imag])

    def _sensor_size(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.quarter_turns % 2 else (width, height)


def focal_from_35mm(equivalent_mm: float, aspect: float) -> float:
    """In picture widths. The equivalent goes by the diagonal, and 16:9 is a crop of 4:3."""
    sensor_aspect = 4 / 3 if aspect > 1.6 else aspect
    return equivalent_mm / math.hypot(36, 24) * math.hypot(1, 1 / sensor_aspect)


def _undistort(seen: Complexes, k1: float, k2: float, p1: float, p2: float, k3: float) -> Complexes:
    """Newton's method on x + iy. OpenCV's five fixed steps are pixels off in a wide lens."""
    ideal = seen
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS):
            r2 = np.abs(ideal) ** 2
            gain = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
            slope = 1 + r2 * (3 * k1 + r2 * (5 * k2 + r2 * 7 * k3))
            tangential = 2 * complex(p2, p1) * r2 + complex(p2, -p1) * ideal**2
            miss = ideal * gain + tangential - seen
            if not (np.abs(miss) > _CONVERGED).any():
                break
            outward = np.exp(1j * np.angle(ideal))
            along = miss / outward
            ideal = ideal - outward * (along.real / slope + 1j * along.imag / gain)
        solved = (np.abs(miss) <= _CONVERGED) & (slope > 0) & (gain > 0)
    return np.where(solved, ideal, complex(np.nan, np.nan))
