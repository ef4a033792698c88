"""Telling which pictures are copies of each other, and which show one scene. It needs no model."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from rubblescope.images import Pixels
from rubblescope.resize import resize

_SIZE, _THUMBNAIL_SIZE = 256, 32
_KEYPOINTS = 200
# A thumbnail with less spread than this says too little to be compared.
_MIN_CONTRAST = 8
_COPY_LEVELS = 6
_SAME_VIEW_CORRELATION = 0.93
_MIN_MATCHES, _MIN_SPREAD_PX = 10, 12
_CANDIDATES, _SEARCH_DIMENSIONS = 4, 24


@dataclass(frozen=True, eq=False)
class Likeness:
    """What is kept of a picture to compare it, in about 11 KB."""

    pixels_digest: bytes
    thumbnail: Pixels
    contrast: float
    """The spread of its brightness, from 0 to about 100."""
    colours: NDArray[np.float32]
    points: NDArray[np.float32]
    descriptors: Pixels

    @classmethod
    def of(cls, pixels: Pixels) -> "Likeness":
        """From BGR pixels of any size."""
        small = resize(pixels, _SIZE)
        grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
        orb = cv2.ORB.create(_KEYPOINTS, nlevels=4, edgeThreshold=19, fastThreshold=10)
        keypoints, descriptors = orb.detectAndCompute(grey, None)
        counts = cv2.calcHist([small], [0, 1, 2], None, [6] * 3, [0, 256] * 3)
        return cls(
            hashlib.blake2b(np.ascontiguousarray(pixels).data, digest_size=16).digest(),
            resize(small, _THUMBNAIL_SIZE),
            float(cv2.meanStdDev(grey)[1].item()),
            np.sqrt(counts.ravel() / grey.size, dtype=np.float32),
            np.array([keypoint.pt for keypoint in keypoints], np.float32),
            np.asarray(descriptors if keypoints else [], np.uint8),
        )

    def is_copy_of(self, other: "Likeness") -> bool:
        """The same picture, though perhaps resized or saved in another format."""
        if self.pixels_digest == other.pixels_digest:
            return True
        gap = cv2.norm(self.thumbnail, other.thumbnail, cv2.NORM_INF)
        return gap <= _COPY_LEVELS and self._layout().std() >= _MIN_CONTRAST

    def shares_scene_with(self, other: "Likeness") -> bool:
        """Whether they look the same from afar, or details of one lie likewise in the other."""
        if self.is_copy_of(other):
            return True
        ours, theirs = self._layout(), other._layout()
        spreads = ours.std(), theirs.std()
        if min(spreads) >= _MIN_CONTRAST:
            correlation = (ours * theirs).mean() / (spreads[0] * spreads[1])
            if correlation >= _SAME_VIEW_CORRELATION:
                return True
        return self._matches(other) >= _MIN_MATCHES

    def _layout(self) -> NDArray[np.float32]:
        return np.asarray(self.thumbnail - self.thumbnail.mean((0, 1)), np.float32)

    def _matches(self, other: "Likeness") -> int:
        if min(len(self.points), len(other.points)) < _MIN_MATCHES:
            return 0
        pairs = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(self.descriptors, other.descriptors, 2)
        clear = {a.trainIdx: a.queryIdx for a, b in pairs if a.distance < 0.8 * b.distance}
        if len(clear) < _MIN_MATCHES:
            return 0
        ours, theirs = self.points[list(clear.values())], other.points[list(clear)]
        _, agreeing = cv2.estimateAffinePartial2D(ours, theirs, ransacReprojThreshold=5)
        points = ours[np.flatnonzero(agreeing)]
        if len(points) < _MIN_MATCHES:
            return 0
        # A logo or a caption is the same in pictures of anything, but covers little of them.
        return len(points) * bool(points.std(axis=0).min() >= _MIN_SPREAD_PX)


def related_pairs(pictures: Sequence[Likeness]) -> list[tuple[int, int]]:
    """Which of them share a scene. Each is tried with the next, and with the few most alike.

    Give them in the order of their names, in which frames of one video follow each other.
    """
    count = len(pictures)
    if count < 2:
        return []
    candidates = {(index, index + 1) for index in range(count - 1)}
    layouts = np.array([resize(picture.thumbnail, 8).ravel() for picture in pictures], np.float32)
    for rows in (np.array([picture.colours for picture in pictures]), layouts):
        _, axes = np.linalg.eigh(np.cov(rows, rowvar=False))
        points = rows @ axes[:, -_SEARCH_DIMENSIONS:]
        _, nearest = KDTree(points).query(points, min(_CANDIDATES + 1, count), eps=1)
        found = ((index, other) for index, row in enumerate(nearest.tolist()) for other in row)
        candidates |= {(min(pair), max(pair)) for pair in found if pair[0] != pair[1]}
    return [(a, b) for a, b in sorted(candidates) if pictures[a].shares_scene_with(pictures[b])]
