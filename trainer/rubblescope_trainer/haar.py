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
    """The named bands of (N, 3, size, size) planes. LL is PyWavelets' cA, and LH its cH."""

    def __init__(self, views: Sequence[str], size: int) -> None:
        super().__init__()
        self.views = list(views)
        self.size = size
        self.low = nn.Buffer(_filter([[0.5, 0.5], [0.5, 0.5]]), persistent=False)
        self.high = nn.Buffer(_filter([[0.5, 0.5], [-0.5, -0.5]]), persistent=False)

    def forward(self, planes: Tensor) -> list[Tensor]:
        bands = {RAW: planes}
        side = self.size
        for level in range(1, max(map(level_of, self.views)) + 1):
            if side % 2:  # PyWavelets' default, symmetric, extension
                planes = functional.pad(planes, (0, 1, 0, 1), mode="replicate")
            side = (side + 1) // 2
            if f"LH{level}" in self.views:
                bands[f"LH{level}"] = functional.conv2d(planes, self.high, stride=2, groups=3)
            planes = bands[f"LL{level}"] = functional.conv2d(planes, self.low, stride=2, groups=3)
        return [bands[view] for view in self.views]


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


def _filter(taps: list[list[float]]) -> Tensor:
    return torch.tensor(taps).repeat(3, 1, 1, 1)
