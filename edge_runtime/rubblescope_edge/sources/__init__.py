"""Where frames come from."""

import os
from collections.abc import Iterator
from pathlib import Path

from rubblescope.errors import ImageError, UsageError
from rubblescope.images import find_photos, is_image
from rubblescope_edge.frames import Frame, Unreadable
from rubblescope_edge.sources.photos import read_photos
from rubblescope_edge.sources.video import open_video, read_video


def open_source(source: str | os.PathLike[str]) -> Iterator[Frame | Unreadable]:
    """The frames of a photo folder, a photo or a video file. One with none fails at once."""
    if not os.fspath(source):  # as a path, this would be the working folder
        raise UsageError("the source is an empty name")
    path = Path(source)
    if path.is_dir():
        return read_photos(find_photos(path), path)
    if not path.is_file():
        # A stream's URL may hold a password.
        shown = "the source" if "@" in os.fspath(source) else source
        raise ImageError(f"{shown} is neither a folder of photos nor a file")
    if is_image(path):
        return read_photos([path], path.parent)
    return read_video(open_video(path), path)
