"""Labelled pictures, and loading their pixels."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from rubblescope.errors import ImageError
from rubblescope.images import Pixels, read_image
from rubblescope.prefetch import DECODERS, map_ahead
from rubblescope.resize import resize
from rubblescope.tiling import Box
from rubblescope.videos import open_video
from rubblescope_trainer.progress import track

logger = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Sample:
    """A picture, or with `box` a tile of one."""

    path: Path
    label: str
    digest: str
    """Identifies the file's content."""
    box: Box | None = None
    frame: int | None = None
    """Where the file is a video."""

    @property
    def key(self) -> str:
        """Identifies the picture, also within a video."""
        return self.digest if self.frame is None else f"{self.digest}#{self.frame}"


def digest_of(path: Path) -> str:
    """A short hash of a file's content."""
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(2**20):
            digest.update(block)
    return digest.hexdigest()[:16]


def check_pictures(paths: Sequence[Path], note: Callable[[Path, Pixels], R]) -> list[R]:
    """Decode every file and take a note of it. Those that fail are logged and left out."""

    def check(path: Path) -> list[R]:
        try:
            return [note(path, read_image(path))]
        except ImageError as error:
            logger.warning("Skipped %s", error)
            return []

    checked = track(_map_in_threads(check, paths), "Checking images", len(paths))
    return [each for notes in checked for each in notes]


def read_frame(video: Path, number: int) -> Pixels:
    """One frame, counted from 0."""
    capture = open_video(video)
    capture.set(cv2.CAP_PROP_POS_FRAMES, number)
    decoded, pixels = capture.read()
    capture.release()
    if not decoded:
        raise ImageError(f"{video}: frame {number} does not decode")
    return np.asarray(pixels, np.uint8)


def load_batches(
    samples: Sequence[Sample], size: int, description: str, batch_size: int = 16
) -> Iterator[Pixels]:
    """The samples in order, resized as in flight, in batches of (N, size, size, 3)."""

    def load(same_file: list[Sample]) -> list[Pixels]:
        path, frame = same_file[0].path, same_file[0].frame
        pixels = read_image(path) if frame is None else read_frame(path, frame)
        return [resize(s.box.cut(pixels) if s.box else pixels, size) for s in same_file]

    files = [list(group) for _, group in groupby(samples, key=lambda s: (s.path, s.frame))]
    loaded = (image for images in _map_in_threads(load, files) for image in images)
    tracked = track(loaded, description, len(samples))
    while batch := list(islice(tracked, batch_size)):
        yield np.stack(batch)


def infer_all(
    function: Callable[[Pixels], NDArray[np.float32]],
    samples: Sequence[Sample],
    size: int,
    description: str,
) -> NDArray[np.float32]:
    """A row of `function`'s output per sample."""
    return np.concatenate([function(batch) for batch in load_batches(samples, size, description)])


def _map_in_threads(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    return map_ahead(function, items, DECODERS, 8 * DECODERS)
