"""What real telemetry gets wrong, and what a flat map leaves out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rubblescope_sim.earth import Vector

_WAVES = 12
_HILLS_M = (400, 1600)
_WANDER_S = (20, 200)
_STEADY_SHARE = 0.8


@dataclass(frozen=True)
class Noise:
    """One standard deviation of each. All are zero by default."""

    position_m: float = 0
    height_m: float = 0
    compass_deg: float = 0
    tilt_deg: float = 0
    timing_s: float = 0
    focal_share: float = 0
    relief_m: float = 0


# A receiver without RTK, a barometer, a compass on a small airframe, a lens from its data sheet,
# and rolling country.
REALISTIC = Noise(2.5, 1.5, 4, 1, 0.1, 0.03, 10)


class Waves:
    """A smooth random function of any number of dimensions, with a spread of 1."""

    def __init__(
        self, random: np.random.Generator, lengths: tuple[float, float], axes: int
    ) -> None:
        directions = random.standard_normal((axes, _WAVES))
        directions /= np.linalg.norm(directions, axis=0)
        self._numbers = 2 * np.pi * directions / random.uniform(*lengths, _WAVES)
        self._phases = random.uniform(0, 2 * np.pi, _WAVES)

    def __call__(self, points: ArrayLike) -> Vector:
        waves = np.sin(np.asarray(points) @ self._numbers + self._phases)
        return np.asarray(waves.sum(-1) * np.sqrt(2 / _WAVES))


class Wander:
    """A sensor's error: mostly a bias for the whole flight, and the rest a slow drift."""

    def __init__(self, random: np.random.Generator, deviation: float) -> None:
        self._bias = deviation * _STEADY_SHARE * random.standard_normal()
        self._drift = deviation * np.sqrt(1 - _STEADY_SHARE**2)
        self._waves = Waves(random, _WANDER_S, 1)

    def __call__(self, time_s: float) -> float:
        return float(self._bias + self._drift * self._waves([time_s]))


class Relief:
    """The ground's height above the take-off point, which is the world's origin."""

    def __init__(self, random: np.random.Generator, deviation_m: float) -> None:
        self._waves = Waves(random, _HILLS_M, 2)
        # The difference between two distant points has twice the variance of one.
        self._scale_m = deviation_m / np.sqrt(2)

    def __call__(self, east_north_m: Vector) -> Vector:
        return np.asarray(self._scale_m * (self._waves(east_north_m) - self._waves([0, 0])))
