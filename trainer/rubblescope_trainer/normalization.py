"""From OpenCV's pixels to what an ImageNet-pretrained network expects."""

import torch
from torch import Tensor, nn

MEAN_RGB = (0.485, 0.456, 0.406)
STD_RGB = (0.229, 0.224, 0.225)


def to_planes(pixels: Tensor) -> Tensor:
    """uint8 (N, H, W, 3) as float (N, 3, H, W). TensorRT needs the cast to come first."""
    return pixels.float().permute(0, 3, 1, 2)


class Normalization(nn.Module):
    """BGR planes in 0-255 to standardised RGB planes."""

    def __init__(self) -> None:
        super().__init__()
        std = torch.tensor(STD_RGB)
        self.weight = nn.Buffer(
            torch.diag(1 / (255 * std)).flip(1).view(3, 3, 1, 1), persistent=False
        )
        self.bias = nn.Buffer(-torch.tensor(MEAN_RGB) / std, persistent=False)

    def forward(self, planes: Tensor) -> Tensor:
        return nn.functional.conv2d(planes, self.weight, self.bias)
