"""The one resize that serves training and flight."""

import cv2
import numpy as np

from rubblescope.images import Pixels


def resize(pixels: Pixels, size: int) -> Pixels:
    """Squeeze the whole picture into `size` by `size`, without aliasing and without a crop.

    Each side is halved until it is under twice the target, and one linear step does the rest.
    A linear halving averages every pixel once, as INTER_AREA does, at a fraction of its cost.
    That holds only for an even side, so an odd one gives up its last line.
    """
    image: cv2.typing.MatLike = pixels
    while max(image.shape[:2]) >= 2 * size:
        down, across = (2 if side >= 2 * size else 1 for side in image.shape[:2])
        height, width = image.shape[0] // down, image.shape[1] // across
        image = cv2.resize(image[: height * down, : width * across], (width, height))
    return np.asarray(cv2.resize(image, (size, size)), np.uint8)


def shrink(frame: Pixels, max_side: int) -> Pixels:
    """For people to look at: it keeps its aspect, and is never enlarged."""
    if (scale := max_side / max(frame.shape[:2])) >= 1:
        return frame
    size = [max(1, round(scale * side)) for side in frame.shape[1::-1]]
    return np.asarray(cv2.resize(frame, size, interpolation=cv2.INTER_AREA), np.uint8)
