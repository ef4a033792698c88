"""The paper's nine views of an image: itself, and the LL and LH bands of four Haar levels."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

LEVELS = 4
RAW = "raw"
VIEWS = (RAW, *(f"{band}{level}" for level in range(1, LEVELS + 1) for band in ("LL", "LH")))

# LH bands of photos use a small part of their range. This brings their contrast near a photo's.
LH_GAIN = 4.0


def level_of(view: str) -> int:
    """How many halvings lie between the image and this view."""
    return 0 if view == RAW else int(view[2:])


class HaarBands(nn.Module):
    """The named bands of (N, 3, size, size) planes. LL is PyWavelets' cA, and LH its cH.

    Each is one matrix down the picture and one across, so a deep band needs no level before it.
    """

    def __init__(self, views: Sequence[str], size: int) -> None:
        super().__init__()
        self.views = list(views)
        self.size = size
        for view in filter(level_of, self.views):
            low, high = _sums_and_differences(size, level_of(view))
            down = high if view.startswith("LH") else low
            self.register_buffer(f"{view}_down", down, persistent=False)
            across = (low.T * 0.5 ** level_of(view)).contiguous()
            self.register_buffer(f"{view}_across", across, persistent=False)

    def forward(self, planes: Tensor) -> list[Tensor]:
        # This is the order that the pixels came in, so a graph need not reorder all of them.
        lines = planes.permute(0, 2, 3, 1).reshape(-1, self.size, self.size * 3)
        return [planes if view == RAW else self._band(lines, view) for view in self.views]

    def _band(self, lines: Tensor, view: str) -> Tensor:
        down, across = (self.get_buffer(f"{view}_{way}") for way in ("down", "across"))
        fewer = (down @ lines).reshape(-1, down.shape[0], self.size, 3)
        return fewer.permute(0, 3, 1, 2) @ across


def stretch_band(band: Tensor, size: int) -> Tensor:
    """As the paper does: scaled to 0-255 per image (a flat band gives 0), then enlarged."""
    band = band - band.amin((1, 2, 3), keepdim=True)
    band = band * (255 / band.amax((1, 2, 3), keepdim=True).clamp(min=1e-3))
    return functional.interpolate(band, (size, size), mode="bilinear", align_corners=False)


def scale_band(band: Tensor, view: str) -> Tensor:
    """At its own size, brought to 0-255 by a fixed scale. Each level doubles a band's range."""
    scale = 0.5 ** level_of(view)
    if view.startswith("LL"):
        return band * scale
    return (band * (scale * LH_GAIN) + 127.5).clamp(0, 255)


def _sums_and_differences(size: int, level: int) -> tuple[Tensor, Tensor]:
    """The matrices that take a line of pixels to this level's two halves, unscaled."""
    low = high = torch.eye(size)
    for _ in range(level):
        if len(low) % 2:  # PyWavelets' default, symmetric, extension
            low = torch.cat([low, low[-1:]])
        low, high = low[::2] + low[1::2], low[::2] - low[1::2]
    return low, high
