"""Video files."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from rubblescope.errors import ImageError
from rubblescope.names import printable
from rubblescope_edge.frames import Frame, Unreadable

# Named, because FFmpeg would also open playlists, and render a text file as a video.
SUFFIXES = (
    ".mp4",
    ".mov",
    ".m4v",
    ".mkv",
    ".avi",
    ".ts",
    ".mts",
    ".m2ts",
    ".mpg",
    ".mpeg",
    ".webm",
)
# A failed read is the end of the file or one damaged frame. Only reading on tells which.
_MAX_FAILED_READS = 1000
# Some containers only estimate their frame count.
_COMPLETE_SHARE = 0.9


def open_video(path: Path) -> cv2.VideoCapture:
    """A capture that turns frames upright by the file's rotation tag."""
    if path.suffix.lower() not in SUFFIXES:
        raise ImageError(f"{path} is neither a photo nor a video ({', '.join(SUFFIXES)})")
    # Absolute, so that FFmpeg takes no part of the name for a protocol.
    name = str(path.absolute())
    if name != printable(name):
        raise ImageError(
            f"{path}: OpenCV cannot open a path that is not printable UTF-8; rename it"
        )
    capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG)
    if not capture.isOpened():
        raise ImageError(f"{path}: the video is damaged, or in a format that OpenCV cannot read")
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    return capture


def read_video(capture: cv2.VideoCapture, path: Path) -> Iterator[Frame | Unreadable]:
    """Every frame that decodes, then an `Unreadable` if others did not."""
    stated = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    decoded = failed = damaged = 0
    try:
        while failed < _MAX_FAILED_READS:
            ok, pixels = capture.read()
            damaged += failed if ok else 0
            failed = 0 if ok else failed + 1
            if ok:
                decoded += 1
                time_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                name = f"{path.name}#t={time_s:.2f}"
                yield Frame(np.asarray(pixels, np.uint8), name=name, video_time_s=time_s)
    finally:
        capture.release()
    if damaged or decoded < max(1, stated * _COMPLETE_SHARE):
        yield Unreadable(
            f"part of {path}: only {decoded} of {max(stated, decoded + damaged, 1)} frames decode"
        )
