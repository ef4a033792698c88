"""Video files."""

import logging
import time
from collections.abc import Generator, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from rubblescope_edge.frames import Frame, SourceItem, Unreadable
from rubblescope_edge.telemetry.geotagging import FlightLog

logger = logging.getLogger(__name__)

# A failed read is the end of the file or one damaged frame. Only reading on tells which.
_MAX_FAILED_READS = 1000
# Some containers only estimate their frame count.
_COMPLETE_SHARE = 0.9


def subtitles_of(video: Path) -> Path | None:
    """The DJI log beside a video: the same name with .srt, in any letter case."""
    wanted = video.with_suffix(".srt").name.casefold()
    with suppress(OSError):
        found = [path for path in sorted(video.parent.iterdir()) if path.name.casefold() == wanted]
        return (
            next((path for path in found if path.stem == video.stem), found[0]) if found else None
        )
    return None


def read_video(
    capture: cv2.VideoCapture, path: Path, log: FlightLog | None = None
) -> Generator[SourceItem, None, None]:
    """Every frame that decodes, then an `Unreadable` if others did not."""
    if not log:
        return _decode(capture, path)
    log.check_fits_video(
        capture.get(cv2.CAP_PROP_FRAME_COUNT) / (capture.get(cv2.CAP_PROP_FPS) or 1)
    )
    items = _decode(capture, path)
    return (log.geotag_video(item) if isinstance(item, Frame) else item for item in items)


def play_as_live(items: Iterable[SourceItem]) -> Generator[SourceItem, None, None]:
    """A video at its own pace, standing in for a camera beside live telemetry."""
    logger.warning("Playing the video as if a camera took it now, since the telemetry is live")
    start_s = time.monotonic()
    for item in items:
        if isinstance(item, Frame):
            captured_s = start_s + (item.video_time_s or 0)
            time.sleep(max(0, captured_s - time.monotonic()))
            yield replace(item, captured_s=captured_s)
        else:
            yield item


def _decode(capture: cv2.VideoCapture, path: Path) -> Generator[SourceItem, None, None]:
    stated = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    decoded = failed = damaged = 0
    time_s, interval_s = 0.0, 1 / (capture.get(cv2.CAP_PROP_FPS) or 1)
    try:
        while failed < _MAX_FAILED_READS:
            ok, pixels = capture.read()
            damaged += failed if ok else 0
            failed = 0 if ok else failed + 1
            if ok:
                decoded += 1
                # Some files stamp nothing, and those that were joined start again.
                stamp_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                time_s = stamp_s if stamp_s > time_s or decoded == 1 else time_s + interval_s
                name = f"{path.name}#t={time_s:.2f}"
                yield Frame(np.asarray(pixels, np.uint8), name=name, video_time_s=time_s)
    finally:
        capture.release()
    if damaged or decoded < max(1, stated * _COMPLETE_SHARE):
        yield Unreadable(
            f"part of {path}: only {decoded} of {max(stated, decoded + damaged, 1)} frames decode"
        )
