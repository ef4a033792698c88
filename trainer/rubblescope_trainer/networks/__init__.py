"""The networks that `--model` can name."""

from collections.abc import Callable

from rubblescope_trainer.networks.attpool import AttentionPoolMobileNeXt
from rubblescope_trainer.networks.network import FEATURE_COUNT, Network

NETWORKS: dict[str, Callable[[int, bool], Network]] = {"attpool": AttentionPoolMobileNeXt}

__all__ = ["FEATURE_COUNT", "NETWORKS", "Network"]
