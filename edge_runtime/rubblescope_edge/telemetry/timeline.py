"""Telemetry on one time axis, and the pose at any instant of it."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

from rubblescope.geodesy import Place
from rubblescope_edge.clocks import utc_from
from rubblescope_edge.poses import Attitude, Pose
from rubblescope_edge.settings import GimbalFrame

Value = TypeVar("Value")

MAX_GAP_S = 3.0
MAX_AGE_S = 1.5
_STATUS_AGE_S = 5.0
# A velocity from a shorter step would magnify each jump of the estimator.
_BASELINE_S = 0.5
_VELOCITY_ERROR = 0.3
# What a vehicle may be doing between two samples, as one standard deviation.
_ACCELERATION_M_S2 = 1.0
_SPEED_M_S = 8.0
_TURN_DEG_S = 3.0
_MAX_SPEED_M_S = 200.0
_JITTER_M = 20.0
_MAX_RANGEFINDER_TILT_DEG = 30.0
_HEIGHTS = ("height_above_home_m", "altitude_msl_m", "altitude_ellipsoid_m")


class Gimbal(NamedTuple):
    """A camera's attitude: from level and north, from level and the nose, or from the airframe."""

    attitude: Attitude
    frame: GimbalFrame = "north"
    may_be_airframe: bool = False


@dataclass(frozen=True)
class Span(Generic[Value]):
    """The two samples nearest an instant. They are one and the same where it has no neighbour."""

    first: Value
    second: Value
    since_first_s: float
    length_s: float

    @property
    def share(self) -> float:
        """How far the instant is from the first to the second. Above 1 it is past both."""
        return self.since_first_s / self.length_s if self.length_s else 0.0

    @property
    def age_s(self) -> float:
        """The time to the nearer sample."""
        return min(abs(self.since_first_s), abs(self.since_first_s - self.length_s))


class Series(Generic[Value]):
    """Samples in time order. None is a sample too: it says that the value was lost."""

    def __init__(self, max_gap_s: float = MAX_GAP_S) -> None:
        self.max_gap_s = max_gap_s
        self.times: list[float] = []
        self.values: list[Value | None] = []

    def add(self, time_s: float, value: Value | None) -> None:
        """It replaces a sample of the same instant."""
        start, end = bisect_left(self.times, time_s), bisect_right(self.times, time_s)
        self.times[start:end], self.values[start:end] = [time_s], [value]

    def forget_before(self, time_s: float) -> None:
        """Drop what is older, except the newest of it, which may still hold."""
        count = max(0, bisect_left(self.times, time_s) - 1)
        del self.times[:count], self.values[:count]

    def latest(self, time_s: float, max_age_s: float = math.inf) -> Value | None:
        """The last word at that instant."""
        index = bisect_right(self.times, time_s) - 1
        return (
            self.values[index] if index >= 0 and time_s - self.times[index] <= max_age_s else None
        )

    def span(self, time_s: float) -> Span[Value] | None:
        """The samples around an instant, else the last and one a little before. None if stale."""
        index = bisect_right(self.times, time_s) - 1
        if around := self._pair(index, index + 1, time_s):
            return around
        index = max(index, 0)
        if not self.times or abs(time_s - self.times[index]) > MAX_AGE_S:
            return None
        start = index
        while self.times[index] - self.times[start] < _BASELINE_S and self._pair(
            start - 1, index, time_s
        ):
            start -= 1
        return self._pair(start, index, time_s)

    def _pair(self, one: int, other: int, time_s: float) -> Span[Value] | None:
        if one < 0 or other >= len(self.times):
            return None
        first, second = self.values[one], self.values[other]
        length_s = self.times[other] - self.times[one]
        if first is None or second is None or length_s > self.max_gap_s:
            return None
        return Span(first, second, time_s - self.times[one], length_s)


class Timeline:
    """Each quantity arrives at its own rate, and goes stale by itself."""

    def __init__(self, max_fix_gap_s: float = MAX_GAP_S) -> None:
        self.fixes = Series[Pose](max_fix_gap_s)
        self.attitudes = Series[Attitude]()
        self.gimbals = Series[Gimbal]()
        self.ranges_m = Series[float]()
        """Along the airframe's down axis."""
        self.terrain_heights_m = Series[float]()
        """Above sea level, below the vehicle."""
        self.zooms = Series[float]()
        """NaN for an unknown factor."""
        self.hfovs_deg = Series[float]()
        self.homes = Series[Place]()
        self.landed = Series[bool]()
        self.clock_offsets_s = Series[float]()
        """What to add to this axis to get POSIX time."""
        self.is_utc = True
        """False where that is a local time in an unknown zone."""

    def pose_at(self, time_s: float, timing_error_s: float = 0.0) -> Pose:
        """What was known at that instant. It has no position where the fix was lost or stale."""
        fix = _fix(self.fixes.span(time_s), timing_error_s)
        attitude, gimbal, drift_deg = self._directions(time_s, timing_error_s)
        range_m = self.ranges_m.latest(time_s, MAX_AGE_S)
        upright = attitude.matrix[2, 2] if attitude and range_m else 0.0
        if range_m and upright >= math.cos(math.radians(_MAX_RANGEFINDER_TILT_DEG)):
            fix = replace(fix, height_above_ground_m=float(range_m * upright))
        terrain_m = self.terrain_heights_m.latest(time_s, _STATUS_AGE_S)
        if terrain_m is not None and fix.altitude_msl_m is not None:
            fix = replace(fix, height_above_terrain_m=fix.altitude_msl_m - terrain_m)
        zoom = self.zooms.latest(time_s) or 1.0
        return replace(
            fix,
            home=self.homes.latest(time_s),
            attitude=attitude,
            gimbal=gimbal,
            drift_deg=drift_deg,
            zoom=None if math.isnan(zoom) else zoom,
            hfov_deg=self.hfovs_deg.latest(time_s),
            landed=self.landed.latest(time_s, _STATUS_AGE_S),
        )

    def time_at(self, time_s: float) -> datetime | None:
        """The date and time of an instant. It has no zone where the log gives none."""
        offsets = self.clock_offsets_s
        offset_s = offsets.latest(max(time_s, offsets.times[0])) if offsets.times else None
        time = None if offset_s is None else utc_from(time_s + offset_s)
        return time if self.is_utc or not time else time.replace(tzinfo=None)

    def instant_of(self, time: datetime) -> float | None:
        """Where a time with a zone lies on this axis."""
        offset_s = self.clock_offsets_s.latest(math.inf)
        return time.timestamp() - offset_s if self.is_utc and offset_s is not None else None

    def track(self) -> Iterator[tuple[float, Pose]]:
        """Every valid fix with its instant, oldest first."""
        for time_s, fix in zip(self.fixes.times, self.fixes.values, strict=True):
            if fix:
                yield time_s, replace(self.pose_at(time_s), lat=fix.lat, lon=fix.lon)

    @property
    def start_s(self) -> float:
        """The first position report, valid or not. Subtitles start with their video."""
        return self.fixes.times[0] if self.is_utc and self.fixes.times else 0.0

    @property
    def has_fix(self) -> bool:
        """Whether there ever was one."""
        return any(self.fixes.values)

    def forget_before(self, time_s: float) -> None:
        """Keep a live timeline from growing."""
        for series in vars(self).values():
            if isinstance(series, Series):
                series.forget_before(time_s)

    def _directions(
        self, time_s: float, timing_error_s: float
    ) -> tuple[Attitude | None, Attitude | None, float]:
        """The airframe's attitude, the gimbal's, and how far the camera's may be off by timing."""
        attitude, drift_deg = None, 0.0
        if span := self.attitudes.span(time_s):
            attitude, drift_deg = _turned(span, timing_error_s)
        if not (gimbals := self.gimbals.span(time_s)):
            return attitude, None, drift_deg
        first, second = gimbals.first, gimbals.second
        if first.frame != second.frame:
            first = second = first if gimbals.share < 0.5 else second
        span = Span(first.attitude, second.attitude, gimbals.since_first_s, gimbals.length_s)
        gimbal, gimbal_drift_deg = _turned(span, timing_error_s)
        if first.frame == "north":
            return attitude, gimbal, gimbal_drift_deg
        if not attitude:
            return None, None, 0.0
        level = Attitude(attitude.yaw_deg)
        doubt_deg = level.angle_deg(attitude) / 2 if first.may_be_airframe else 0
        gimbal = (attitude if first.frame == "airframe" else level).carrying(gimbal)
        return attitude, gimbal, math.hypot(drift_deg, gimbal_drift_deg, doubt_deg)


def _fix(span: Span[Pose] | None, timing_error_s: float) -> Pose:
    if not (span and (first := span.first.place) and (second := span.second.place)):
        return Pose()
    nearer = span.first if span.share < 0.5 else span.second
    step_m = first.distance_m(second)
    if step_m > _MAX_SPEED_M_S * span.length_s + _JITTER_M:  # a glitch, with no path between
        return nearer if span.age_s < 1e-3 else Pose()
    # A short last step shows the velocity too poorly to be carried far.
    if not span.length_s or span.share > 1 + MAX_AGE_S / 0.05:
        return replace(nearer, drift_m=_SPEED_M_S * math.hypot(span.age_s, timing_error_s))
    heights = {}
    for name in _HEIGHTS:
        one, other = getattr(span.first, name), getattr(span.second, name)
        if one is not None and other is not None:
            heights[name] = one + min(span.share, 1) * (other - one)
    curve_m = _ACCELERATION_M_S2 / 2 * span.since_first_s * (span.length_s - span.since_first_s)
    # Timing moves it along one axis of the two.
    late_m = step_m / span.length_s * timing_error_s / math.sqrt(2)
    carried_m = _VELOCITY_ERROR * step_m * max(0, span.share - 1)
    lat, lon = first.towards(second, span.share)
    return replace(
        nearer, lat=lat, lon=lon, drift_m=math.hypot(curve_m, late_m, carried_m), **heights
    )


def _turned(span: Span[Attitude], timing_error_s: float) -> tuple[Attitude, float]:
    """The attitude and its drift. Past the last sample it is held, since turns stop abruptly."""
    if span.first == span.second:
        return span.first, _TURN_DEG_S * span.age_s
    rate_deg_s = span.first.angle_deg(span.second) / span.length_s
    held_s = max(0.0, span.since_first_s - span.length_s)
    drift_deg = math.hypot(
        rate_deg_s * math.hypot(timing_error_s, held_s), _TURN_DEG_S * span.age_s
    )
    if not 0 < span.share < 1:
        return span.second if span.share else span.first, drift_deg
    return span.first.towards(span.second, span.share), drift_deg
