"""Still photos."""

from pathlib import Path

from rubblescope.errors import ImageError
from rubblescope.images import read_image
from rubblescope_edge.frames import Frame, Unreadable
from rubblescope_edge.photo_tags import read_tags
from rubblescope_edge.telemetry.geotagging import FlightLog


def read_photo(path: Path, root: Path, log: FlightLog | None = None) -> Frame | Unreadable:
    """A frame named by its path below `root`, with what its tags and the log say."""
    try:
        pixels = read_image(path)
    except ImageError as error:
        return Unreadable(str(error))
    tags = read_tags(path)
    time = tags.time if tags.time and tags.time.tzinfo else None
    frame = Frame(
        pixels,
        tags.pose,
        time,
        path.relative_to(root).as_posix(),
        lens=tags.lens,
        quarter_turns=tags.quarter_turns,
    )
    return log.geotag_photo(frame, tags.time) if log else frame
