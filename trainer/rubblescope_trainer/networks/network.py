"""What the trainer and the exporter need of every network."""

from typing import ClassVar

from torch import Tensor, nn

FEATURE_COUNT = 256


class Network(nn.Module):
    """Normalised RGB images to a feature map, to 256 features, to class logits.

    `stem` holds the first layers, which fine-tuning leaves as they were pretrained.
    """

    cell_px: ClassVar[int | None] = None
    """The feature map's step, in a network that is convolutional up to its last pooling."""

    def __init__(
        self,
        stem: nn.Module,
        body: nn.Module,
        map_channels: int,
        class_count: int,
        *,
        pretrained: bool,
        min_size: int = 1,
    ) -> None:
        super().__init__()
        self.stem = stem
        self.body = body
        self.map_channels = map_channels
        self.pretrained = pretrained
        self.min_size = min_size
        """Smaller images, such as the deepest Haar bands, must be enlarged to this."""
        self.embedding = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(map_channels, FEATURE_COUNT, 1, bias=False),
            nn.BatchNorm2d(FEATURE_COUNT),
            nn.Flatten(),
        )
        self.classifier = nn.Sequential(nn.Dropout(0.2), nn.Linear(FEATURE_COUNT, class_count))

    @property
    def last_stage(self) -> nn.Module:
        """The layers that a dense graph needs trained for tiles with neighbours."""
        return nn.Identity()

    def feature_map(self, images: Tensor) -> Tensor:
        """The trunk's output, before the last pooling."""
        feature_map: Tensor = self.body(self.stem(images))
        return feature_map

    def forward(self, images: Tensor) -> Tensor:
        """The features that enter the dropout layer."""
        features: Tensor = self.embedding(self.feature_map(images))
        return features
