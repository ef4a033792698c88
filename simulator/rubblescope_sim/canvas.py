"""Drawing on a picture of the ground, in metres east and south of its top left corner."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from rubblescope.images import Pixels

PX_PER_M = 10

Field = NDArray[np.float32]


class Canvas:
    """A BGR picture, and the random generator that everything on it is drawn with."""

    def __init__(self, width_m: float, height_m: float, random: np.random.Generator) -> None:
        self.width_m, self.height_m, self.random = width_m, height_m, random
        self.shape = (round(height_m * PX_PER_M), round(width_m * PX_PER_M))
        self.pixels: Pixels = np.zeros((*self.shape, 3), np.uint8)

    def polygon(self, corners_m: ArrayLike, colour: ArrayLike) -> None:
        """Fill a polygon."""
        corners = np.round(np.asarray(corners_m) * PX_PER_M).astype(np.int32)
        cv2.fillPoly(self.pixels, [corners], _scalar(colour), cv2.LINE_AA)

    def box(
        self, centre_m: ArrayLike, size_m: ArrayLike, colour: ArrayLike, turn_rad: float = 0
    ) -> None:
        """Fill a rectangle, turned about its centre."""
        cos, sin = np.cos(turn_rad), np.sin(turn_rad)
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * np.asarray(size_m) / 2
        self.polygon(corners @ np.array([(cos, sin), (-sin, cos)]) + np.asarray(centre_m), colour)

    def disc(self, centre_m: ArrayLike, radius_m: float, colour: ArrayLike) -> None:
        """Fill a circle."""
        centre = np.round(np.asarray(centre_m) * PX_PER_M).astype(int).tolist()
        cv2.circle(
            self.pixels, centre, round(radius_m * PX_PER_M), _scalar(colour), -1, cv2.LINE_AA
        )

    def noise(self, grain_m: float, octaves: int = 4) -> Field:
        """Cloud-like noise of about unit spread, whose largest features are `grain_m` wide."""
        total = np.zeros(self.shape, np.float32)
        for octave in range(octaves):
            cells = [max(2, round(side * 2**octave / (grain_m * PX_PER_M))) for side in self.shape]
            coarse = self.random.standard_normal(cells, np.float32)
            total += (
                cv2.resize(coarse, self.shape[::-1], interpolation=cv2.INTER_CUBIC) * 0.6**octave
            )
        return total

    def distance(self, centre_m: ArrayLike, radii_m: ArrayLike) -> Field:
        """Each pixel's distance from a point, as 1 on the ellipse with these radii."""
        south, east = np.indices(self.shape, np.float32) / PX_PER_M
        (x, y), (x_radius, y_radius) = np.asarray(centre_m).tolist(), np.asarray(radii_m).tolist()
        return np.asarray(np.hypot((east - x) / x_radius, (south - y) / y_radius), np.float32)

    def blend(self, colour: ArrayLike, opacity: ArrayLike, shading: ArrayLike = 0) -> None:
        """Lay a colour over the picture. `shading` lightens or darkens it from place to place."""
        alpha = np.clip(opacity, 0, 1)[..., None]
        paint = np.asarray(colour, np.float32) * (1 + np.asarray(shading, np.float32)[..., None])
        self.pixels[:] = np.clip(self.pixels * (1 - alpha) + paint * alpha, 0, 255)


def _scalar(colour: ArrayLike) -> list[float]:
    return list(np.clip(np.asarray(colour, float), 0, 255).tolist())
