"""A folder that a camera is still writing to."""

import queue
import threading
import time
import zlib
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rubblescope.images import is_image, list_files
from rubblescope_edge.frames import Frame, SourceItem, Unreadable, Waiting
from rubblescope_edge.sources.photos import PhotoReader

PATIENCE_S = 10.0
_POLL_S = 0.2
_MAX_SCAN_SHARE = 0.1
# More new photos than this in one look were copied in, not taken just now.
_MAX_TAKEN_AT_ONCE = 2
_MAX_FILE_AGE_S = 30.0


@dataclass
class _File:
    path: Path
    appeared_s: float | None
    """None where that says nothing of when it was taken."""
    version: tuple[int, int] = (-1, -1)
    queued: bool = False
    done: bool = False


def watch_folder(
    folder: Path, reader: PhotoReader, latency_s: float
) -> Generator[SourceItem, None, None]:
    """The photos that are there, then each new one once it is whole."""
    settled: queue.SimpleQueue[_File] = queue.SimpleQueue()
    closing = threading.Event()
    threading.Thread(target=_watch, args=(folder, settled, closing), daemon=True).start()
    broken: dict[Path, tuple[float, Unreadable]] = {}
    checksums: dict[Path, int] = {}
    try:
        while True:
            for path in [p for p, (at_s, _) in broken.items() if time.monotonic() > at_s]:
                yield broken.pop(path)[1]
            try:
                file = settled.get(timeout=_POLL_S)
            except queue.Empty:
                yield Waiting("ok" if folder.is_dir() else "lost")
                continue
            broken.pop(file.path, None)
            item = reader.read(file.path)
            if isinstance(item, Frame):
                appeared_s, file.done = file.appeared_s, True
                checksum = zlib.crc32(np.ascontiguousarray(item.pixels).data)
                if checksums.get(file.path) != checksum:  # or it was only touched
                    checksums[file.path] = checksum
                    yield replace(item, captured_s=appeared_s and appeared_s - latency_s)
            else:  # the camera may only have paused
                broken[file.path] = (time.monotonic() + PATIENCE_S, item)
    finally:
        closing.set()


def _watch(folder: Path, settled: "queue.SimpleQueue[_File]", closing: threading.Event) -> None:
    """In a thread, so that photos are stamped on time while earlier ones are being classified."""
    files: dict[Path, _File] = {}
    last_s: float | None = None
    while True:
        start_s = time.monotonic()
        versions = _versions(folder)
        new = [
            p
            for p, v in versions.items()
            if p not in files or (files[p].done and files[p].version != v)
        ]
        just_taken = last_s is not None and len(new) <= _MAX_TAKEN_AT_ONCE
        appeared_s = (last_s + start_s) / 2 if last_s and just_taken else None
        files |= {path: _File(path, appeared_s) for path in new}
        for path, version in versions.items():
            file = files[path]
            if version != file.version:
                file.version, file.queued = version, False
                if abs(time.time() - version[1] / 1e9) > _MAX_FILE_AGE_S:
                    file.appeared_s = None
            elif not file.queued:
                file.queued = True
                settled.put(file)
        last_s = start_s
        if closing.wait(max(_POLL_S, (time.monotonic() - start_s) / _MAX_SCAN_SHARE)):
            return


def _versions(folder: Path) -> dict[Path, tuple[int, int]]:
    versions = {}
    for path in filter(is_image, list_files(folder)):
        with suppress(OSError):  # renamed meanwhile
            status = path.stat()
            versions[path] = (status.st_size, status.st_mtime_ns)
    return versions
