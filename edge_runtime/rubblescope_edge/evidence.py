"""The picture that lets a person judge a site."""

import cv2

from rubblescope.images import Pixels
from rubblescope.resize import shrink
from rubblescope.tiling import Box
from rubblescope_edge.scanning import Look

MAX_SIDE_PX = 480
_MARGIN = 0.25
_JPEG_QUALITY = 80
_WHOLE_FRAME_MERIT = 0.9


def picture_merit(look: Look) -> float:
    """Confidence first, then detail. A tile points more exactly than a whole frame."""
    detail = min(1, (look.box.right - look.box.left) / MAX_SIDE_PX)
    return float(look.confidence * detail**0.1 * (_WHOLE_FRAME_MERIT if look.whole else 1))


def take_picture(frame: Pixels, box: Box) -> bytes:
    """A JPEG of the box and its surroundings."""
    margin = round(_MARGIN * (box.right - box.left))
    left, top = max(0, box.left - margin), max(0, box.top - margin)
    crop = shrink(Box(left, top, box.right + margin, box.bottom + margin).cut(frame), MAX_SIDE_PX)
    return cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
