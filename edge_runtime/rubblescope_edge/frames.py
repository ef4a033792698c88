"""What a source hands to the pipeline."""

from dataclasses import dataclass, field
from datetime import datetime

from rubblescope.errors import UsageError
from rubblescope.images import Pixels


@dataclass(frozen=True)
class Fix:
    """Where the vehicle was, in WGS 84 degrees."""

    lat: float
    lon: float

    @property
    def valid(self) -> bool:
        """False for NaN, for what is off the globe, and for the 0,0 of a receiver without a fix."""
        on_globe = abs(self.lat) <= 90 and abs(self.lon) <= 180
        return on_globe and max(abs(self.lat), abs(self.lon)) >= 1e-6


@dataclass(frozen=True)
class Frame:
    """An upright BGR picture, and what is known of where and when it was taken."""

    pixels: Pixels = field(repr=False)
    fix: Fix | None = None
    time: datetime | None = None
    """When it was captured, with a time zone."""
    name: str | None = None
    video_time_s: float | None = None
    """Its place in a video. None marks a still photo."""

    def __post_init__(self) -> None:
        if self.time and self.time.utcoffset() is None:
            raise UsageError("a frame's time needs a time zone")


@dataclass(frozen=True)
class Unreadable:
    """A part of a source that gave no frame. The rest of the source goes on."""

    reason: str
    """Names the file and the cause."""
