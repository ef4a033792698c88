"""Giving recorded frames their poses from a log."""

import logging
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from rubblescope.errors import UsageError
from rubblescope_edge.frames import Frame
from rubblescope_edge.poses import Pose
from rubblescope_edge.settings import Settings
from rubblescope_edge.telemetry.logs import read_log

logger = logging.getLogger(__name__)

_MAX_SPARE_LOG_S = 90


def with_pose(frame: Frame, pose: Pose) -> Frame:
    """A position that a frame brings along is the surer one. Telemetry adds what it lacks."""
    if not (own := frame.pose):
        return replace(frame, pose=pose)
    known = {name: value for name, value in vars(own).items() if value != getattr(Pose(), name)}
    if own.place:
        pose = replace(pose, position_error_m=None, drift_m=0.0)
    else:
        known = {name: value for name, value in known.items() if name not in ("lat", "lon")}
    return replace(frame, pose=replace(pose, **known))


class FlightLog:
    """A log, and how its time relates to that of a video or of photos."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path = path
        self._timeline = read_log(path, settings)
        self._offset_s = settings.telemetry.log_offset_s
        self._timing_error_s = settings.errors.timing_s
        self._warned = False
        if not self._timeline.has_fix:
            logger.warning("%s holds no valid fix, so it gives no alert a position", path)

    def check_fits_video(self, length_s: float) -> None:
        """Only a log of about the video's length may be taken to start with it."""
        if self._offset_s is not None or not self._timeline.is_utc or not self._timeline.has_fix:
            return
        log_length_s = self._timeline.fixes.times[-1] - self._timeline.start_s
        if log_length_s > length_s + _MAX_SPARE_LOG_S:
            raise UsageError(
                f"{self.path} spans {log_length_s:.0f} s and the video {length_s:.0f} s; give "
                "--log-offset, the seconds from the log's first position report to the first frame"
            )
        logger.warning("Taking the video to start with %s; --log-offset moves it", self.path)

    def geotag_video(self, frame: Frame) -> Frame:
        """By its place in the video."""
        start_s = self._timeline.start_s + (self._offset_s or 0)
        return self._geotag(frame, start_s + (frame.video_time_s or 0))

    def geotag_photo(self, frame: Frame, taken: datetime | None) -> Frame:
        """By its time. One without a zone needs the offset, which then stands in for the zone."""
        if taken and (taken.tzinfo or self._offset_s is not None):
            taken = taken.replace(tzinfo=taken.tzinfo or timezone.utc)
            if (instant_s := self._timeline.instant_of(taken)) is not None:
                return self._geotag(frame, instant_s + (self._offset_s or 0))
        if not self._warned:
            self._warned = True
            logger.warning(
                "%s cannot be matched to %s: that needs dates in both, and --log-offset (the "
                "seconds from the camera's clock to UTC) where a photo gives no zone",
                frame.name,
                self.path,
            )
        return frame

    def _geotag(self, frame: Frame, instant_s: float) -> Frame:
        frame = with_pose(frame, self._timeline.pose_at(instant_s, self._timing_error_s))
        taken = self._timeline.time_at(instant_s) if self._timeline.is_utc else None
        return replace(frame, time=taken or frame.time)
