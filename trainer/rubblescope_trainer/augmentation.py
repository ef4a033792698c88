"""Random views of training images. Randomness comes from torch's global CPU generator."""

import math

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rubblescope.images import Pixels

CROP_AREA = (0.4, 1.0)
# Flight squeezes a whole 4:3 or 16:9 frame into a square, so wide crops are the common ones.
CROP_ASPECT = (0.75, 1.7)
ROTATION_RAD = math.radians(10)
COLOUR_GAIN = 0.25
LOG_GAMMA = 0.4
TINT = 0.1
BLUR_CHANCE, SHARPEN_CHANCE, GREY_CHANCE, COVER_CHANCE = 0.2, 0.3, 0.05, 0.4
SMEAR_CHANCE, COARSE_CHANCE, HAZE_CHANCE, EXPOSURE_CHANCE, JPEG_CHANCE = 0.12, 0.1, 0.06, 0.1, 0.2
PAPER_ROTATION_RAD, PAPER_SHIFT = math.radians(20), 0.1
PAPER_ZOOM = PAPER_BRIGHTNESS = (0.8, 1.2)
LUMA_BGR = (0.114, 0.587, 0.299)


def degrade(batch: Pixels) -> Pixels:
    """What other cameras and scenes do to BGR images: focus, tone, tint, and things in the way."""
    random = np.random.default_rng(int(torch.randint(2**31, ())))
    return np.stack([_degrade(image, random) for image in batch])


def spoil_as_in_flight(batch: Pixels) -> Pixels:
    """What a moving camera and a radio link do: smear, low resolution, haze, exposure and JPEG."""
    random = np.random.default_rng(int(torch.randint(2**31, ())))
    return np.stack([_spoil(image, random) for image in batch])


def random_crops(count: int, areas: tuple[float, float] = CROP_AREA) -> Tensor:
    """Affine maps (count, 2, 3) that crop, mirror and tilt, in `affine_grid`'s coordinates."""
    area = uniform(count, *areas)
    aspect = uniform(count, *map(math.log, CROP_ASPECT)).exp()
    width = (area * aspect).sqrt().clamp(max=1)
    height = (area / aspect).sqrt().clamp(max=1)
    x = uniform(count, -1, 1) * (1 - width)
    y = uniform(count, -1, 1) * (1 - height)
    width = width * torch.where(torch.rand(count) < 0.5, -1, 1)
    angle = uniform(count, -ROTATION_RAD, ROTATION_RAD)
    return affine_maps(width, height, angle, x, y)


def hybrid_paper_crops(count: int) -> Tensor:
    """As `random_crops`, with that paper's rotation, two flips, zoom and translation."""
    angle = uniform(count, -PAPER_ROTATION_RAD, PAPER_ROTATION_RAD)
    width, height = torch.where(torch.rand(2, count) < 0.5, -1, 1) / uniform(count, *PAPER_ZOOM)
    x, y = 2 * uniform(2 * count, -PAPER_SHIFT, PAPER_SHIFT).view(2, count)
    return affine_maps(width, height, angle, x, y)


def crop(planes: Tensor, crops: Tensor, size: int) -> Tensor:
    """Sample each crop at `size` squared. Serves images and the teacher's maps of them alike."""
    grid = affine_grid(crops, size).permute(0, 2, 3, 1)
    return functional.grid_sample(planes, grid, padding_mode="reflection", align_corners=False)


def affine_grid(maps: Tensor, size: int) -> Tensor:
    """As torch's, but (N, 2, size, size), and several times as fast on a CPU."""
    steps = (torch.arange(size, device=maps.device) + 0.5) * (2 / size) - 1
    across, down, offset = maps[..., None, None].unbind(2)
    return (across * steps + offset) + down * steps[:, None]


def jitter_colours(planes: Tensor) -> Tensor:
    """Vary the brightness, contrast and saturation of BGR planes in 0-255."""
    gains = uniform(3 * len(planes), 1 - COLOUR_GAIN, 1 + COLOUR_GAIN).to(planes.device)
    brightness, contrast, saturation = gains.view(3, -1, 1, 1, 1)
    grey = (planes * planes.new_tensor(LUMA_BGR).view(1, 3, 1, 1)).sum(1, keepdim=True)
    planes = torch.lerp(grey, planes, saturation)
    planes = torch.lerp(grey.mean((2, 3), keepdim=True), planes, contrast)
    return planes.mul_(brightness).clamp_(0, 255)


def affine_maps(width: Tensor, height: Tensor, angle: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """(N, 2, 3): a turn after a stretch, then a shift."""
    cos, sin = angle.cos(), angle.sin()
    rows = [width * cos, -height * sin, x, width * sin, height * cos, y]
    return torch.stack(rows, dim=1).view(len(angle), 2, 3)


def _degrade(pixels: Pixels, random: np.random.Generator) -> Pixels:
    image: cv2.typing.MatLike = pixels
    side, focus = len(pixels), random.random()
    if focus < BLUR_CHANCE:
        small = cv2.resize(
            image, (round(side * random.uniform(0.4, 0.8)),) * 2, interpolation=cv2.INTER_AREA
        )
        image = cv2.resize(small, (side, side))
    elif focus > 1 - SHARPEN_CHANCE:
        image = cv2.addWeighted(image, 2, cv2.GaussianBlur(image, (3, 3), 0), -1, 0)
    if random.random() < GREY_CHANCE:
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    tones = np.linspace(0, 1, 256)[:, None] ** np.exp(random.uniform(-LOG_GAMMA, LOG_GAMMA))
    tinted = 255 * tones * random.uniform(1 - TINT, 1 + TINT, 3)
    degraded = np.asarray(cv2.LUT(image, tinted.clip(0, 255).astype(np.uint8)[None]), np.uint8)
    if random.random() < COVER_CHANCE:
        height, width = random.integers(side // 8, side * 3 // 8, 2)
        top, left = random.integers(side - height), random.integers(side - width)
        degraded[top : top + height, left : left + width] = random.integers(0, 256, 3)
    return degraded


def _spoil(pixels: Pixels, random: np.random.Generator) -> Pixels:
    image: cv2.typing.MatLike = pixels
    side, focus = len(pixels), random.random()
    if focus < SMEAR_CHANCE:
        reach, angle = random.integers(1, max(2, side // 42) + 1), random.uniform(0, math.pi)
        steps = np.linspace(-reach, reach, 4 * reach + 1)
        kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
        rows, columns = (reach + np.round(steps * f(angle)).astype(int) for f in (np.sin, np.cos))
        np.add.at(kernel, (rows, columns), 1 / len(steps))
        image = cv2.filter2D(image, -1, kernel)
    elif focus > 1 - COARSE_CHANCE:
        coarse = (round(side * random.uniform(0.25, 0.45)),) * 2
        image = cv2.resize(cv2.resize(image, coarse, interpolation=cv2.INTER_AREA), (side, side))
    if random.random() < HAZE_CHANCE:
        haze = random.uniform(0.1, 0.4)
        image = cv2.convertScaleAbs(image, alpha=1 - haze, beta=haze * random.uniform(170, 240))
    if random.random() < EXPOSURE_CHANCE:
        image = cv2.convertScaleAbs(image, alpha=random.uniform(0.6, 1.4))
    if random.random() < JPEG_CHANCE:
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(20, 70))])
        image = np.asarray(cv2.imdecode(jpeg[1], cv2.IMREAD_COLOR))
    return np.asarray(image, np.uint8)


def uniform(count: int, low: float, high: float) -> Tensor:
    """Random numbers between two bounds."""
    return torch.empty(count).uniform_(low, high)
