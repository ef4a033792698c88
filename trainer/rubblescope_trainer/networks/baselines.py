"""Networks from libraries: the hybrid paper's two baselines, and any other that timm has."""

import logging

import timm
import torch
from torch import Tensor, nn
from torchvision.models import GoogLeNet_Weights, googlenet

from rubblescope.errors import UsageError, cause_of
from rubblescope_trainer.networks.network import Network
from rubblescope_trainer.normalization import MEAN_RGB, STD_RGB

logger = logging.getLogger(__name__)

_USUAL_STRIDE = 32


class ResNet50(Network):
    """timm's, with its `a1_in1k` weights."""

    def __init__(self, class_count: int, pretrained: bool) -> None:
        trunk: nn.Module = timm.create_model("resnet50.a1_in1k", pretrained=pretrained)
        super().__init__(
            stem=_layers(trunk, "conv1", "bn1", "act1", "maxpool", "layer1"),
            body=_layers(trunk, "layer2", "layer3", "layer4"),
            map_channels=2048,
            class_count=class_count,
            pretrained=pretrained,
        )


class GoogLeNet(Network):
    """torchvision's, without the auxiliary heads."""

    def __init__(self, class_count: int, pretrained: bool) -> None:
        trunk = googlenet(aux_logits=False, init_weights=False)
        pretrained = pretrained and _load_googlenet_weights(trunk)
        names = [name for name, _ in trunk.named_children()]
        first, end = names.index("inception3a"), names.index("avgpool")
        super().__init__(
            stem=_layers(trunk, *names[:first]),
            body=_layers(trunk, *names[first:end]),
            map_channels=1024,
            class_count=class_count,
            pretrained=pretrained,
            min_size=_USUAL_STRIDE,
        )


class TimmNetwork(Network):
    """The last feature map of a timm model. One that takes a single size is built for `size`."""

    def __init__(self, name: str, class_count: int, pretrained: bool, size: int) -> None:
        config = timm_config(name)
        sizing = {"img_size": size} if config.fixed_input_size else {}
        trunk = timm.create_model(
            name, pretrained=pretrained, features_only=True, out_indices=(-1,), **sizing
        )
        smallest = config.min_input_size[-1] if config.min_input_size else _USUAL_STRIDE
        super().__init__(
            stem=_Restandardization(config.mean, config.std),
            body=_LastMap(trunk),
            map_channels=trunk.feature_info.channels()[-1],
            class_count=class_count,
            pretrained=pretrained,
            min_size=size if sizing else min(smallest, size),
        )


def timm_config(name: str) -> timm.models.PretrainedCfg:
    """What timm knows of a model's input. A name that it does not know is an error."""
    try:
        if timm.is_model(name) and (config := timm.models.get_pretrained_cfg(name)):
            return config
    except RuntimeError as error:  # a known model with an unknown tag
        raise UsageError(f"--model {name}: {cause_of(error)}") from error
    alike = ", ".join(timm.list_models(f"{name[:8]}*", pretrained=True)[:3])
    raise UsageError(
        f"unknown model {name!r}; choose attpool, hybrid, resnet50, googlenet or a timm model"
        + (f", such as {alike}" if alike else "")
    )


class _LastMap(nn.Module):
    def __init__(self, trunk: nn.Module) -> None:
        super().__init__()
        self.trunk = trunk
        self._channels_last = getattr(trunk, "output_fmt", None) == "NHWC"

    def forward(self, images: Tensor) -> Tensor:
        feature_map: Tensor = self.trunk(images)[-1]
        return feature_map.permute(0, 3, 1, 2) if self._channels_last else feature_map


class _Restandardization(nn.Module):
    """From ImageNet's mean and spread to those that a model was trained with."""

    def __init__(self, mean: tuple[float, ...], std: tuple[float, ...]) -> None:
        super().__init__()
        self.needed = (tuple(mean), tuple(std)) != (MEAN_RGB, STD_RGB)
        spread = torch.tensor(std)
        self.gain = nn.Buffer(torch.tensor(STD_RGB) / spread, persistent=False)
        self.offset = nn.Buffer(
            (torch.tensor(MEAN_RGB) - torch.tensor(mean)) / spread, persistent=False
        )

    def forward(self, images: Tensor) -> Tensor:
        if not self.needed:
            return images
        return images * self.gain[:, None, None] + self.offset[:, None, None]


def _layers(trunk: nn.Module, *names: str) -> nn.Sequential:
    return nn.Sequential(*map(trunk.get_submodule, names))


def _load_googlenet_weights(trunk: nn.Module) -> bool:
    """They come from PyTorch's own server, which a mirror of the model hub does not cover."""
    try:
        weights = GoogLeNet_Weights.IMAGENET1K_V1.get_state_dict(progress=False, check_hash=True)
    except OSError as error:
        logger.warning("No GoogLeNet weights (%s), so it trains from scratch", cause_of(error))
        return False
    # They expect pixels from -1 to 1. The first layer takes that change over.
    change, first = _Restandardization((0.5,) * 3, (0.5,) * 3), weights["conv1.conv.weight"]
    weights["conv1.bn.running_mean"] -= first.sum((2, 3)) @ change.offset
    first *= change.gain[:, None, None]
    trunk.load_state_dict({k: v for k, v in weights.items() if not k.startswith("aux")})
    return True
