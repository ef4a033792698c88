"""GPX tracks."""

import logging
import math
from datetime import timezone

import gpxpy
import gpxpy.gpx

from rubblescope.errors import cause_of
from rubblescope.geodesy import valid_place
from rubblescope_edge.clocks import utc_from
from rubblescope_edge.poses import Pose
from rubblescope_edge.telemetry.timeline import Timeline

logger = logging.getLogger(__name__)

# Loggers thin out their points on a straight course.
_MAX_GAP_S = 15.0


def parse_gpx(text: str) -> Timeline:
    """On UTC. Waypoints and routes are plans, not fixes. Raises `ValueError`."""
    if "<!ENTITY" in text:
        raise ValueError("it declares XML entities, which GPX has no use for")
    try:
        tracks = gpxpy.parse(text.lstrip()).tracks
    except (gpxpy.gpx.GPXException, RecursionError) as error:
        raise ValueError(f"it is not valid GPX: {cause_of(error)}") from error
    timeline, untimed = Timeline(_MAX_GAP_S), 0
    timeline.clock_offsets_s.add(0, 0)
    for segment in (segment for track in tracks for segment in track.segments):
        timed = [(t, point) for point in segment.points if (t := _posix_s(point)) is not None]
        untimed += len(segment.points) - len(timed)
        # Between two segments the receiver was off, or had no fix.
        if timed and timeline.fixes.times and timeline.fixes.times[-1] < timed[0][0] - 1e-3:
            timeline.fixes.add(timed[0][0] - 1e-3, None)
        for time_s, point in timed:
            timeline.fixes.add(time_s, _fix(point))
    if untimed:
        logger.warning("%d track points have no usable time, and are left out", untimed)
    return timeline


def _posix_s(point: gpxpy.gpx.GPXTrackPoint) -> float | None:
    """GPX times are UTC, whether or not they say so."""
    if not point.time:
        return None
    time_s = point.time.replace(tzinfo=point.time.tzinfo or timezone.utc).timestamp()
    return time_s if utc_from(time_s) else None


def _fix(point: gpxpy.gpx.GPXTrackPoint) -> Pose | None:
    place = valid_place(point.latitude, point.longitude)
    if not place or point.type_of_gpx_fix == "none":
        return None
    known = point.elevation is not None and math.isfinite(point.elevation)
    return Pose(*place, altitude_msl_m=point.elevation if known else None)
