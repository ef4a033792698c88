"""AttentionPoolMobileNeXt, reconstructed from the paper's text.

The paper's layer table is not available. Its text asks for MobileNetV2-style and ConvNeXt-style
blocks, two attention blocks made of average and max pooling, global average pooling and 256
features. MobileNetV4-conv-small is built from those two kinds of block, so its trunk and its
pretrained weights are used.
"""

import timm
import torch
from torch import Tensor, nn

from rubblescope_trainer.networks.network import Network

TRUNK = "mobilenetv4_conv_small.e2400_r224_in1k"


class PoolAttention(nn.Module):
    """Weighs each position and channel by a gate that is judged from its pooled neighbourhood.

    The pooling is local, so the network stays convolutional. The gate starts out equal
    everywhere, which the next batch normalisation undoes, so a pretrained trunk is undisturbed.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.average = nn.AvgPool2d(3, stride=1, padding=1)
        self.maximum = nn.MaxPool2d(3, stride=1, padding=1)
        self.mix = nn.Conv2d(channels, channels, 1, bias=False)
        self.norm = nn.BatchNorm2d(channels)
        nn.init.zeros_(self.norm.weight)

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.sigmoid(self.norm(self.mix(self.average(x) + self.maximum(x))))


class AttentionPoolMobileNeXt(Network):
    """1.54M parameters, convolutional up to its last pooling."""

    cell_px = 32

    def __init__(self, class_count: int, pretrained: bool) -> None:
        trunk: nn.Module = timm.create_model(TRUNK, pretrained=pretrained, drop_path_rate=0.1)
        stages = list(trunk.get_submodule("blocks").children())
        super().__init__(
            stem=nn.Sequential(
                trunk.get_submodule("conv_stem"), trunk.get_submodule("bn1"), stages[0]
            ),
            body=nn.Sequential(
                stages[1], stages[2], PoolAttention(96), stages[3], PoolAttention(128), stages[4]
            ),
            map_channels=960,
            class_count=class_count,
            pretrained=pretrained,
        )

    @property
    def last_stage(self) -> nn.Module:
        return self.body.get_submodule("3")
