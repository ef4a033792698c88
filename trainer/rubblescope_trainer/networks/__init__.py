"""The networks that `--model` can name."""

import torch

from rubblescope.errors import UsageError, cause_of
from rubblescope_trainer.networks.attpool import AttentionPoolMobileNeXt
from rubblescope_trainer.networks.baselines import GoogLeNet, ResNet50, TimmNetwork, timm_config
from rubblescope_trainer.networks.hybrid import Hybrid
from rubblescope_trainer.networks.network import FEATURE_COUNT, Network
from rubblescope_trainer.recipe import Recipe

__all__ = ["FEATURE_COUNT", "Network", "build_network", "check_model"]


def check_model(recipe: Recipe) -> None:
    """Refuse a timm model that gives no feature map at this size, before any time is spent."""
    if recipe.model in ("attpool", "hybrid", "resnet50", "googlenet"):
        return
    timm_config(recipe.model)
    try:
        with torch.no_grad():
            build_network(recipe, 2).eval()(torch.zeros(1, 3, *[recipe.input_size] * 2))
    except Exception as error:  # each family of models has its own
        raise UsageError(
            f"--model {recipe.model} does not work at {recipe.input_size} px: {cause_of(error)}"
        ) from error


def build_network(recipe: Recipe, class_count: int, pretrained: bool = False) -> Network:
    """The recipe's network. `pretrained` downloads weights for it, where there are any."""
    match recipe.model:
        case "attpool":
            return AttentionPoolMobileNeXt(class_count, pretrained)
        case "hybrid":
            return Hybrid(class_count)
        case "resnet50":
            return ResNet50(class_count, pretrained)
        case "googlenet":
            return GoogLeNet(class_count, pretrained)
    return TimmNetwork(recipe.model, class_count, pretrained, recipe.input_size)
