"""The picture that lets a person judge a site."""

import cv2
import numpy as np

from rubblescope.images import Pixels
from rubblescope.resize import shrink
from rubblescope.tiling import Box
from rubblescope_edge.poses import Floats
from rubblescope_edge.scanning import Look

MAX_SIDE_PX = 480
_MARGIN = 0.25
_JPEG_QUALITY = 80
_WHOLE_FRAME_MERIT = 0.9
_ARM = 0.2
_BLACK, _YELLOW = (0, 0, 0), (0, 255, 255)


def picture_merit(look: Look) -> float:
    """Confidence first, then detail. A tile points more exactly than a whole frame."""
    detail = min(1, (look.box.right - look.box.left) / MAX_SIDE_PX)
    return float(look.confidence * detail**0.1 * (_WHOLE_FRAME_MERIT if look.whole else 1))


def take_picture(frame: Pixels, look: Look) -> bytes:
    """A JPEG of the look's box and its surroundings, with corner marks around its focus."""
    box = look.box
    margin = round(_MARGIN * (box.right - box.left))
    left, top = max(0, box.left - margin), max(0, box.top - margin)
    crop = Box(left, top, box.right + margin, box.bottom + margin).cut(frame)
    picture = shrink(crop, MAX_SIDE_PX).copy()  # never the caller's frame
    if look.focus:
        scale = len(picture) / len(crop)
        _mark(picture, scale * (np.reshape(look.focus, (2, 2)) - (left, top)))
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


def _mark(picture: Pixels, bounds: Floats) -> None:
    """Only the corners, so that nothing of the damage is hidden."""
    xs, ys = bounds.clip(2, np.array(picture.shape[1::-1]) - 3).T
    corners = [
        np.array([(x + _ARM * (far_x - x), y), (x, y), (x, y + _ARM * (far_y - y))], np.int32)
        for x, far_x in (xs, xs[::-1])
        for y, far_y in (ys, ys[::-1])
    ]
    for colour, thickness in ((_BLACK, 4), (_YELLOW, 2)):
        cv2.polylines(picture, corners, False, colour, thickness)
