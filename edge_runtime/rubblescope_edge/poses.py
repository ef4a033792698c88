"""Where the vehicle was, and where it and its camera pointed."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rubblescope.geodesy import Place, valid_place

Floats = NDArray[np.float64]


class Attitude(NamedTuple):
    """Turns of a forward-right-down frame from north-east-down: yaw, then pitch, then roll.

    Yaw is clockwise from true north. A camera looks forward, so a pitch of -90 is straight down.
    """

    yaw_deg: float = 0
    pitch_deg: float = 0
    roll_deg: float = 0

    @property
    def matrix(self) -> Floats:
        """Takes forward-right-down vectors to north-east-down."""
        (cy, cp, cr), (sy, sp, sr) = np.cos(np.radians(self)), np.sin(np.radians(self))
        return np.array(
            [
                [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
                [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
                [-sp, cp * sr, cp * cr],
            ]
        )

    @classmethod
    def from_matrix(cls, matrix: Floats) -> "Attitude":
        """Straight down, yaw and roll are one turn, which is given as yaw."""
        level = math.hypot(matrix[0, 0], matrix[1, 0])
        pitch = math.atan2(-matrix[2, 0], level)
        if level < 1e-7:
            yaw, roll = math.atan2(-matrix[0, 1], matrix[1, 1]), 0.0
        else:
            yaw = math.atan2(matrix[1, 0], matrix[0, 0])
            roll = math.atan2(matrix[2, 1], matrix[2, 2])
        return cls(math.degrees(yaw), math.degrees(pitch), math.degrees(roll))

    @classmethod
    def from_quaternion(cls, w: float, x: float, y: float, z: float) -> "Attitude":
        """Of any length but zero."""
        sine = math.hypot(x, y, z)
        turn = np.array([x, y, z], float) * (2 * math.atan2(sine, w) / sine if sine else 0)
        return cls.from_matrix(_rodrigues(turn))

    def carrying(self, mount: "Attitude") -> "Attitude":
        """The attitude of what is fixed to this frame at `mount`."""
        return Attitude.from_matrix(self.matrix @ mount.matrix)

    def towards(self, other: "Attitude", share: float) -> "Attitude":
        """That share of the shortest turn to `other`."""
        return Attitude.from_matrix(self.matrix @ _rodrigues(share * self._turn_to(other)))

    def angle_deg(self, other: "Attitude") -> float:
        """The size of the shortest turn to `other`."""
        return math.degrees(np.linalg.norm(self._turn_to(other)))

    @property
    def valid(self) -> bool:
        """False where an angle is NaN or infinite."""
        return all(map(math.isfinite, self))

    def _turn_to(self, other: "Attitude") -> Floats:
        return _rodrigues(self.matrix.T @ other.matrix)


@dataclass(frozen=True)
class Pose:
    """What is known of the vehicle at one instant. Leave out whatever is not.

    Errors are one standard deviation, per axis.
    """

    lat: float | None = None
    lon: float | None = None
    _: KW_ONLY
    height_above_home_m: float | None = None
    """Above the take-off point, which need not be level with the ground below."""
    height_above_ground_m: float | None = None
    """Straight down, by a rangefinder."""
    height_above_terrain_m: float | None = None
    """By the autopilot's own terrain data."""
    altitude_msl_m: float | None = None
    altitude_ellipsoid_m: float | None = None
    home: Place | None = None
    attitude: Attitude | None = None
    """The airframe's. It locates nothing without the camera's mount."""
    gimbal: Attitude | None = None
    """The camera's, from north and the horizon."""
    zoom: float | None = 1.0
    """Times the lens's focal length. None says that it is zoomed by an unknown factor."""
    hfov_deg: float | None = None
    """The field of view without zoom, where the camera itself reports one."""
    landed: bool | None = None
    position_error_m: float | None = None
    altitude_error_m: float | None = None
    drift_m: float = 0.0
    """Further error, from moving while the instant or the path is uncertain."""
    drift_deg: float = 0.0
    """Likewise from turning."""

    @property
    def place(self) -> Place | None:
        """The position, if it is valid."""
        return valid_place(self.lat, self.lon)


def _rodrigues(rotation: Floats) -> Floats:
    """A rotation vector as a matrix, or a matrix as a vector."""
    return np.asarray(cv2.Rodrigues(rotation)[0], np.float64)
