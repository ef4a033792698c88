"""The hybrid network: convolutional blocks, a residual block, an inception module and CBAM.

The paper's figure was not available. Its text fixes the order, the blocks' widths and the dense
layers. The pooling, the batch normalisation and the inception module's widths are ours.
"""

import torch
from timm.layers.cbam import CbamModule
from timm.models.resnet import BasicBlock
from torch import Tensor, nn

from rubblescope_trainer.networks.network import FEATURE_COUNT, Network


class Inception(nn.Module):
    """Filters of three sizes and a max pooling, side by side, as in GoogLeNet's first module."""

    out_channels = 256

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            [
                _convolution(channels, 64, 1),
                nn.Sequential(_convolution(channels, 64, 1), _convolution(64, 128, 3)),
                nn.Sequential(_convolution(channels, 16, 1), _convolution(16, 32, 5)),
                nn.Sequential(nn.MaxPool2d(3, stride=1, padding=1), _convolution(channels, 32, 1)),
            ]
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([branch(x) for branch in self.branches], dim=1)


class Hybrid(Network):
    """0.6M parameters. No pretrained weights exist for it."""

    def __init__(self, class_count: int) -> None:
        super().__init__(
            stem=_block(3, 32),
            body=nn.Sequential(
                _block(32, 64),
                _block(64, 128),
                BasicBlock(128, 128),
                Inception(128),
                CbamModule(Inception.out_channels),
            ),
            map_channels=Inception.out_channels,
            class_count=class_count,
            pretrained=False,
            min_size=8,
        )
        self.embedding.append(nn.ReLU())
        self.classifier = nn.Sequential(
            nn.Dropout(0.5), nn.Linear(FEATURE_COUNT, 128), nn.ReLU(), nn.Linear(128, class_count)
        )


def _convolution(inputs: int, outputs: int, size: int) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _block(inputs: int, outputs: int) -> nn.Sequential:
    return _convolution(inputs, outputs, 3).append(nn.MaxPool2d(2))
