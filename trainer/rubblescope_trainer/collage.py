"""Training images as a flight's tiles show things: turned, off centre, and on other ground.

Undamaged images are pasted as often as damaged ones, so that a seam tells the network nothing.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from rubblescope_trainer.augmentation import affine_grid, affine_maps, crop, random_crops, uniform

PASTE_CHANCE = 0.4
TURN_CHANCE = 0.35
PATCH_SIZE = (0.55, 1.15)
PATCH_OFFSET = 1.0
PATCH_CROP_AREA = (0.6, 1.0)
# A patch's class counts for nothing with this share of it in view, and in full from the second.
VISIBLE = (0.1, 0.4)
_MASK_SIZE = 32


@dataclass(frozen=True)
class Layer:
    """Where each output position reads its image, in `affine_grid`'s coordinates."""

    source: Tensor
    """(N, 2, 3), into the image."""
    window: Tensor
    """(N, 2, 3). The layer shows where this stays within -1 to 1."""

    def mask(self, size: int) -> Tensor:
        """(N, 1, size, size): how much of each position it covers, with an edge one wide."""
        pixel = 2 / size * self.window[:, :, :2].norm(dim=2)[..., None, None]
        inside = affine_grid(self.window, size).abs_().neg_().add_(1).div_(pixel).add_(0.5)
        covered: Tensor = inside.clamp_(0, 1)
        return covered[:, :1] * covered[:, 1:]


@dataclass(frozen=True)
class Collage:
    """The layout of a batch. Its first `pasted` images each lie on two undamaged ones."""

    subjects: Layer
    grounds: Tensor
    patches: Layer

    @classmethod
    def random(cls, count: int, for_flight: bool, device: torch.device) -> "Collage":
        """Without `for_flight`, every image is a plain upright crop."""
        pasted = int((torch.rand(count) < PASTE_CHANCE).sum()) if for_flight else 0
        turns = _turns(count, TURN_CHANCE * for_flight)
        windows = torch.cat([_windows(turns[:pasted]), torch.zeros(count - pasted, 2, 3)])
        crops = random_crops(count)
        crops[:pasted] = random_crops(pasted, PATCH_CROP_AREA)
        sources = _after(crops, torch.cat([windows[:pasted], turns[pasted:]]))
        patches = _windows(turns[:pasted])
        return cls(
            Layer(sources.to(device), windows.to(device)),
            _after(random_crops(pasted), turns[:pasted]).to(device),
            Layer(_after(random_crops(pasted), patches).to(device), patches.to(device)),
        )

    @classmethod
    def of_crops(cls, crops: Tensor) -> "Collage":
        """Nothing is pasted."""
        none = crops[:0]
        return cls(Layer(crops, torch.zeros_like(crops)), none, Layer(none, none))

    @property
    def pasted(self) -> int:
        """How many of the batch's images are pasted."""
        return len(self.grounds)

    def render(self, planes: Tensor, size: int) -> Tensor:
        """Serves images and the teacher's maps alike: the subjects, then grounds, then patches."""
        count, pasted = len(self.subjects.source), self.pasted
        subjects = crop(planes[:count], self.subjects.source, size)
        if pasted:
            ground = crop(planes[count : count + pasted], self.grounds, size)
            patch = crop(planes[count + pasted :], self.patches.source, size)
            ground = torch.lerp(ground, patch, self.patches.mask(size))
            mask = Layer(self.subjects.source[:pasted], self.subjects.window[:pasted]).mask(size)
            subjects[:pasted] = torch.lerp(ground, subjects[:pasted], mask)
        return subjects

    def blend(self, values: Tensor, by_area: bool) -> Tensor:
        """A row per image from a row per layer: by area, or by how well the subject shows."""
        count, pasted = len(self.subjects.source), self.pasted
        if not pasted:
            return values
        windows = self.subjects.window[:pasted]
        share = Layer(windows, windows).mask(_MASK_SIZE).mean((1, 2, 3))
        if not by_area:
            visible = share * windows[:, :, :2].det().abs()
            share = ((visible - VISIBLE[0]) / (VISIBLE[1] - VISIBLE[0])).clamp(0, 1)
        covered = self.patches.mask(_MASK_SIZE).mean((1, 2, 3))[:, None]
        ground = torch.lerp(values[count : count + pasted], values[count + pasted :], covered)
        return torch.cat(
            [torch.lerp(ground, values[:pasted], share[:, None]), values[pasted:count]]
        )


def _turns(count: int, chance: float) -> Tensor:
    """Seen from straight above, nothing is upright."""
    angle = torch.where(torch.rand(count) < chance, torch.randint(4, (count,)) * math.pi / 2, 0)
    angle = angle + torch.where(torch.rand(count) < chance / 3, uniform(count, -0.8, 0.8), 0)
    one, zero = torch.ones(count), torch.zeros(count)
    return affine_maps(one, one, angle, zero, zero)


def _windows(turns: Tensor) -> Tensor:
    count = len(turns)
    sizes = uniform(count, *PATCH_SIZE)[:, None] * uniform(2 * count, 0.85, 1.15).view(count, 2)
    offsets = uniform(2 * count, -PATCH_OFFSET, PATCH_OFFSET).view(count, 2, 1)
    return torch.cat([turns[:, :, :2], offsets], dim=2) / sizes[:, :, None]


def _after(second: Tensor, first: Tensor) -> Tensor:
    """One affine map after another."""
    joined = second[:, :, :2] @ first
    joined[:, :, 2] += second[:, :, 2]
    return joined
