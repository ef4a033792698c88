"""Where frames come from."""

import os
from collections.abc import Generator
from pathlib import Path

from rubblescope.errors import ImageError, UsageError
from rubblescope.images import find_photos, is_image
from rubblescope.prefetch import read_ahead
from rubblescope.videos import open_video
from rubblescope_edge.frames import SourceItem
from rubblescope_edge.settings import Settings
from rubblescope_edge.sources.cameras import parse_camera
from rubblescope_edge.sources.live import read_live
from rubblescope_edge.sources.photos import PhotoReader
from rubblescope_edge.sources.video import play_as_live, read_video, subtitles_of
from rubblescope_edge.sources.watched import watch_folder
from rubblescope_edge.telemetry.geotagging import FlightLog
from rubblescope_edge.telemetry.links import LinkAddress

Source = Generator[SourceItem, None, None]

_VIDEO_FRAMES_AHEAD = 3


def open_source(
    source: str | os.PathLike[str],
    settings: Settings | None = None,
    watch: bool = False,
    input_size: int | None = None,
) -> Source:
    """The frames of a camera, a video file, a photo or a folder, with poses from any log.

    A wrong source fails here, and not at the first frame. With `watch`, a folder never ends.
    With the model's `input_size`, large JPEGs come at a reduced size that loses it nothing.
    """
    settings, name = settings or Settings(), os.fspath(source)
    if not name:  # as a path, this would be the working folder
        raise UsageError("the source is an empty name")
    telemetry, path = settings.telemetry.source, Path(source)
    is_live_telemetry = bool(telemetry and LinkAddress.parse(telemetry))
    log_path = Path(telemetry) if telemetry and not is_live_telemetry else None
    is_folder, is_file = os.path.isdir(path), os.path.isfile(path)  # noqa: PTH112, PTH113
    if watch and not is_folder:
        raise UsageError("--watch needs a folder that exists")
    if not (is_folder or is_file):
        if not (camera := parse_camera(name, settings.camera)):
            shown = (
                "the source" if "@" in name or ":/" in name else name
            )  # a mistyped URL may hold a password
            raise ImageError(f"{shown} is neither a folder of photos, a file nor a camera")
        if log_path:
            raise UsageError("a live camera needs live telemetry, not a log")
        return read_live(camera, settings.camera.latency_s)
    if is_file and not is_image(path):
        capture = open_video(path)
        if is_live_telemetry:
            return play_as_live(read_video(capture, path))
        log_path = log_path or subtitles_of(path)
        log = FlightLog(log_path, settings) if log_path else None
        return read_ahead(read_video(capture, path, log), _VIDEO_FRAMES_AHEAD)
    log = FlightLog(log_path, settings) if log_path else None
    reader = PhotoReader(path if is_folder else path.parent, settings, log, input_size)
    if watch:
        return watch_folder(path, reader, settings.camera.latency_s)
    photos, terrain = find_photos(path) if is_folder else [path], settings.ground.terrain
    frames = (reader.read(p) for p in photos if not (terrain and p.resolve() == terrain.resolve()))
    return read_ahead(frames, 1)
