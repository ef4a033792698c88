"""The dense model: one pass of the trunk over a frame scores all its overlapping tiles."""

import torch
from torch import Tensor, nn

from rubblescope_trainer.model import DamageModel, SvmHead
from rubblescope_trainer.networks import FEATURE_COUNT, Network
from rubblescope_trainer.normalization import Normalization, to_planes
from rubblescope_trainer.svm import QuadraticSvm


class Windows(nn.Module):
    """The network with its last pooling made local, and its class activation maps."""

    def __init__(self, network: Network, cells: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(network.stem, network.body)
        self.pool = nn.AvgPool2d(cells, cells // 2)
        projection, norm, last = network.embedding[1], network.embedding[2], network.classifier[1]
        assert isinstance(projection, nn.Conv2d)
        assert isinstance(norm, nn.BatchNorm2d)
        assert isinstance(last, nn.Linear)
        self.embedding = nn.Sequential(projection, norm)
        folded = nn.utils.fuse_conv_bn_eval(projection, norm)
        self.maps = nn.Conv2d(network.map_channels, last.out_features, 1)
        weight = torch.tensordot(last.weight, folded.get_parameter("weight"), 1)
        self.maps.load_state_dict({"weight": weight, "bias": last(folded.get_parameter("bias"))})

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        feature_map = self.trunk(images)
        return self.embedding(self.pool(feature_map)), self.maps(feature_map)


class DenseFeatures(nn.Module):
    """uint8 BGR frames to the features of each tile, and the logits of each cell, channels last."""

    def __init__(self, network: Network, cells: int) -> None:
        super().__init__()
        self.normalization = Normalization()
        self.network = Windows(network, cells)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        features, logits = self.network(self.normalization(to_planes(pixels)))
        return features.permute(0, 2, 3, 1), logits.permute(0, 2, 3, 1)


class DenseModel(nn.Module):
    """uint8 BGR frames to probabilities by tile, (N, rows, columns, classes), and by cell."""

    def __init__(self, features: DenseFeatures, head: nn.Module, tile_px: int) -> None:
        super().__init__()
        self.features, self.head, self.tile_px = features, head, tile_px

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        features, logits = self.features(pixels)
        probabilities = self.head(features.reshape(-1, FEATURE_COUNT))
        return probabilities.reshape(*features.shape[:3], probabilities.shape[1]), logits.softmax(3)


def dense_model(model: DamageModel, svm: QuadraticSvm | None, input_size: int) -> DenseModel | None:
    """None for a network that looks at the whole image before its last pooling."""
    network = model.features.network
    if not network.cell_px:
        return None
    cells = input_size // network.cell_px // 2 * 2  # half a tile is whole cells
    head = SvmHead(svm.without_columns_from(FEATURE_COUNT)) if svm else model.head
    return DenseModel(DenseFeatures(network, cells), head, cells * network.cell_px).eval()
