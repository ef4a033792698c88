"""A survey flight: where the camera truly is, and what the sensors say of it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rubblescope_sim.earth import Vector
from rubblescope_sim.noise import Noise, Relief, Wander

_LANE_SHARE_OF_SWATH = 0.65
_LOWEST_RAY = 0.03
_RELIEF_STEPS = 12


@dataclass(frozen=True)
class Plan:
    """Lanes run north and south, joined by half circles. The gimbal follows the heading."""

    height_m: float = 60
    pitch_deg: float = -90
    hfov_deg: float = 75
    speed_m_s: float = 10
    size_px: tuple[int, int] = (1280, 720)
    frames_per_s: float = 5


class State(NamedTuple):
    """The camera's position, and its angles from north and from the horizon."""

    east_m: float
    north_m: float
    height_m: float
    heading_deg: float
    pitch_deg: float
    roll_deg: float = 0


class Flight:
    """The geometry is built from direction vectors, and shares no code with the runtime's."""

    def __init__(
        self, size_m: tuple[float, float], plan: Plan, noise: Noise, seed: int = 0
    ) -> None:
        self.plan, self.noise = plan, noise
        random = np.random.default_rng([seed, 1])
        half_width = math.tan(math.radians(plan.hfov_deg) / 2)
        self._lanes = math.ceil(size_m[0] / (_LANE_SHARE_OF_SWATH * 2 * half_width * plan.height_m))
        self._spacing_m, self._length_m = size_m[0] / self._lanes, size_m[1]
        self._leg_m = self._length_m + math.pi * self._spacing_m / 2
        self.duration_s = ((self._lanes - 1) * self._leg_m + self._length_m) / plan.speed_m_s
        self._half_width = half_width / (1 + noise.focal_share * random.standard_normal())
        self._late_s = noise.timing_s * random.standard_normal()
        self._relief = Relief(random, noise.relief_m)
        deviations = (
            *[noise.position_m] * 2,
            noise.height_m,
            noise.compass_deg,
            *[noise.tilt_deg] * 2,
        )
        self._errors = [Wander(random, deviation) for deviation in deviations]

    def truth(self, time_s: float) -> State:
        """At a time of the video."""
        flown_m = time_s * self.plan.speed_m_s
        lane = min(max(math.floor(flown_m / self._leg_m), 0), self._lanes - 1)
        along_m, radius_m = flown_m - lane * self._leg_m, self._spacing_m / 2
        turned = 0.0 if lane == self._lanes - 1 else max(0, along_m - self._length_m) / radius_m
        along_m += radius_m * (math.sin(turned) - turned)
        east_m = (lane + 0.5) * self._spacing_m + radius_m * (1 - math.cos(turned))
        # No airframe can start or stop turning at once.
        heading_deg = 90 * (1 - math.cos(turned))
        north_m, heading_deg = (
            (self._length_m - along_m, 180 - heading_deg) if lane % 2 else (along_m, heading_deg)
        )
        return State(east_m, north_m, self.plan.height_m, heading_deg, self.plan.pitch_deg)

    def reported(self, time_s: float) -> State:
        """What the telemetry says for that time."""
        true = self.truth(time_s + self._late_s)
        return State(
            *(part + error(time_s) for part, error in zip(true, self._errors, strict=True))
        )

    def ground_seen(self, time_s: float, pixels: Vector) -> Vector:
        """Metres east and north for (…, 2) pixel positions. NaN at and above the horizon."""
        state, (width, height) = self.truth(time_s), self.plan.size_px
        heading, dip = math.radians(state.heading_deg), -math.radians(state.pitch_deg)
        ahead, up = np.array([math.sin(heading), math.cos(heading), 0]), np.array([0, 0, 1.0])
        axis = math.cos(dip) * ahead - math.sin(dip) * up
        rightward = np.cross(ahead, up)
        across, down = np.moveaxis((pixels - (width / 2, height / 2)) / (width / 2), -1, 0)
        rays = axis + self._half_width * (
            across[..., None] * rightward + down[..., None] * np.cross(axis, rightward)
        )
        fall = np.where(-rays[..., 2] > _LOWEST_RAY, -rays[..., 2], np.nan)
        run, below = rays[..., :2] / fall[..., None], np.array(state[:2])
        drop_m = np.full(fall.shape, state.height_m, float)
        for _ in range(_RELIEF_STEPS if self.noise.relief_m else 0):
            drop_m += 0.7 * (
                state.height_m - self._relief(below + run * drop_m[..., None]) - drop_m
            )
        return np.asarray(below + run * drop_m[..., None])
