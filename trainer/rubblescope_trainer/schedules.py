"""Each recipe's optimiser, its learning rates over time, and when it stops."""

import math
from collections.abc import Sequence
from typing import Protocol

import torch
from torch import nn

from rubblescope_trainer.recipe import Recipe

TRUNK_RATE = 4e-4
HEAD_RATE = 2e-3
WEIGHT_DECAY = 0.05
WARMUP_SHARE = 0.05
# Training for flight ends with a short, gentler round, which wins back accuracy on clean images.
FINISHING_SHARE, FINISHING_RATE = 1 / 8, 0.25


class Schedule(Protocol):
    """What `Fitter` needs of one."""

    epochs: int
    label_smoothing: float
    patience: int | None
    """It stops after this many epochs without a lower validation loss."""

    def optimizer(self, trunk: nn.Module, heads: nn.Module) -> torch.optim.Optimizer:
        """With a group for each."""

    def rates(self, epochs_done: float) -> Sequence[float]:
        """Of the two groups."""


class CosineSchedule:
    """Ours: AdamW, with a lower rate for what is pretrained."""

    label_smoothing = 0.1
    patience: int | None = None

    def __init__(self, epochs: int, pretrained: bool, for_flight: bool, processes: int) -> None:
        self._main = epochs
        self.epochs = epochs + int(epochs * FINISHING_SHARE) * for_flight
        boost = math.sqrt(processes)  # they take fewer and larger steps
        self._peaks = (boost * (TRUNK_RATE if pretrained else HEAD_RATE), boost * HEAD_RATE)

    def optimizer(self, trunk: nn.Module, heads: nn.Module) -> torch.optim.Optimizer:
        groups = [{"params": trunk.parameters()}, {"params": heads.parameters()}]
        on_cpu = next(heads.parameters()).is_cpu
        return torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=on_cpu or None)

    def rates(self, epochs_done: float) -> Sequence[float]:
        progress, scale = epochs_done / self._main, 1.0
        if progress > 1:
            progress = (epochs_done - self._main) / (self.epochs - self._main)
            scale = FINISHING_RATE
        factor = scale * min(1, progress / WARMUP_SHARE) * (1 + math.cos(math.pi * progress)) / 2
        return [peak * factor for peak in self._peaks]


class StepSchedule:
    """The papers': SGD with momentum, at a rate that may fall tenfold every few epochs."""

    label_smoothing = 0.0

    def __init__(
        self, epochs: int, rate: float, decay: float, step_epochs: float, patience: int | None
    ) -> None:
        self.epochs, self.patience = epochs, patience
        self._rate, self._decay, self._step_epochs = rate, decay, step_epochs

    def optimizer(self, trunk: nn.Module, heads: nn.Module) -> torch.optim.Optimizer:
        groups = [{"params": trunk.parameters()}, {"params": heads.parameters()}]
        return torch.optim.SGD(groups, momentum=0.9, weight_decay=self._decay)

    def rates(self, epochs_done: float) -> Sequence[float]:
        return [self._rate * 0.1 ** (epochs_done // self._step_epochs)] * 2


def schedule_for(recipe: Recipe, pretrained: bool, for_flight: bool, processes: int) -> Schedule:
    """The attpool paper names only its rate. The rest of that are MATLAB's defaults for SGDM."""
    match recipe.method:
        case "attpool-paper":
            return StepSchedule(recipe.epochs, 0.005, 1e-4, step_epochs=math.inf, patience=None)
        case "hybrid-paper":
            return StepSchedule(recipe.epochs, 0.001, 0, step_epochs=10, patience=5)
    return CosineSchedule(recipe.epochs, pretrained, for_flight, processes)
