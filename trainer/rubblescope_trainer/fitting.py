"""Fitting the network, an epoch at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from timm.layers import DropPath
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import update_bn

from rubblescope.images import Pixels
from rubblescope.resize import resize
from rubblescope_trainer.augmentation import crop, degrade, jitter_colours, random_crops
from rubblescope_trainer.drawing import draw_weights
from rubblescope_trainer.networks import Network
from rubblescope_trainer.normalization import Normalization, to_planes
from rubblescope_trainer.recipe import Recipe
from rubblescope_trainer.teacher import DistillationLoss

TRUNK_RATE = 4e-4
HEAD_RATE = 2e-3
WEIGHT_DECAY = 0.05
WARMUP_SHARE = 0.05
LABEL_SMOOTHING = 0.1
MIN_STEPS_PER_EPOCH = 4
SETTLING_IMAGES, SETTLING_BATCH_SIZE = 1024, 32


@dataclass(frozen=True)
class TrainingSet:
    """Arrays with a row per image."""

    pixels: Pixels
    labels: NDArray[np.int64]
    teacher_targets: NDArray[np.float16] | None


class Fitter:
    """Trains `network` in place. An epoch depends only on the seed and on `state_dict`."""

    def __init__(
        self, network: Network, data: TrainingSet, recipe: Recipe, device: torch.device
    ) -> None:
        self.network, self.data, self.recipe, self.device = network, data, recipe, device
        self.batch_size = min(recipe.batch_size, len(data.labels))
        self.steps_per_epoch = max(len(data.labels) // self.batch_size, MIN_STEPS_PER_EPOCH)
        embeddings = None if data.teacher_targets is None else data.teacher_targets[:, 0]
        self.weights = draw_weights(data.labels, embeddings)
        self.normalization = Normalization()
        self.distillation = None
        heads = nn.ModuleList([network.embedding, network.classifier])
        if data.teacher_targets is not None:
            self.distillation = DistillationLoss(network.map_channels, data.teacher_targets)
            heads.append(self.distillation)
        # The stem's edge and colour filters carry over as they are, and cost the most to train.
        network.stem.requires_grad_(not recipe.pretrained)
        trunk = nn.ModuleList([network.stem, network.body])
        self.modules = nn.ModuleList([trunk, heads, self.normalization])
        self.modules.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.peak_rates = (TRUNK_RATE if recipe.pretrained else HEAD_RATE, HEAD_RATE)
        groups = [{"params": trunk.parameters()}, {"params": heads.parameters()}]
        self.optimizer = torch.optim.AdamW(
            groups, weight_decay=WEIGHT_DECAY, fused=device.type == "cpu" or None
        )
        self.mixed_precision = device.type == "cuda"
        self.scaler = torch.GradScaler(device.type, enabled=self.mixed_precision)

    def run_epoch(self, epoch: int) -> Iterator[float]:
        """Take the steps of one epoch, and yield each one's loss."""
        torch.manual_seed(self.recipe.seed * 100_003 + epoch)
        self.modules.train()
        self.network.stem.train(not self.recipe.pretrained)
        drawn = torch.multinomial(self.weights, self.steps_per_epoch * self.batch_size, True)
        for step, rows in enumerate(torch.split(drawn, self.batch_size)):
            self._set_rates((epoch + (step + 0.5) / self.steps_per_epoch) / self.recipe.epochs)
            loss = self._loss(rows.numpy())
            self.optimizer.zero_grad()
            torch.autograd.backward(self.scaler.scale(loss))
            self.scaler.step(self.optimizer)
            self.scaler.update()
            yield loss.item()

    def settle_normalization(self) -> None:
        """Take the batch statistics anew from whole, undistorted images, as flight has them."""
        torch.manual_seed(self.recipe.seed)
        self.modules.eval()
        chosen = torch.multinomial(self.weights, SETTLING_IMAGES, True)
        drawn = chosen.view(-1, SETTLING_BATCH_SIZE).numpy()
        size = self.recipe.input_size
        whole = (np.stack([resize(self.data.pixels[row], size) for row in rows]) for rows in drawn)
        batches = (self.normalization(to_planes(self._on_device(batch))) for batch in whole)
        trained = nn.Sequential(self.network.body, self.network.embedding)
        for module in trained.modules():  # update_bn switches on training, which would drop paths
            if isinstance(module, DropPath):
                module.drop_prob = 0.0
        update_bn(map(self.network.stem, batches), trained)

    def state_dict(self) -> dict[str, Any]:
        """What a later process needs to go on from here."""
        return {
            "modules": self.modules.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "scaler": self.scaler.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go on from a `state_dict`, which may come from another kind of device."""
        self.modules.load_state_dict(state["modules"])
        self.optimizer.load_state_dict(state["optimizer"])
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])

    def _set_rates(self, progress: float) -> None:
        factor = min(1, progress / WARMUP_SHARE) * (1 + math.cos(math.pi * progress)) / 2
        for group, peak in zip(self.optimizer.param_groups, self.peak_rates, strict=True):
            group["lr"] = peak * factor

    def _loss(self, rows: NDArray[np.int64]) -> Tensor:
        crops = random_crops(len(rows)).to(self.device)
        planes = to_planes(self._on_device(degrade(self.data.pixels[rows])))
        planes = jitter_colours(crop(planes, crops, self.recipe.crop_size))
        images = self.normalization(planes.contiguous(memory_format=torch.channels_last))
        with torch.autocast(self.device.type, torch.float16, enabled=self.mixed_precision):
            feature_map = self.network.feature_map(images)
            features = self.network.embedding(feature_map)
            logits = self.network.classifier(features)
            labels = self._on_device(self.data.labels[rows])
            loss = functional.cross_entropy(logits, labels, label_smoothing=LABEL_SMOOTHING)
            if self.distillation is not None and self.data.teacher_targets is not None:
                targets = self._on_device(self.data.teacher_targets[rows])
                loss = loss + self.distillation(features, feature_map, targets, crops)
        return loss

    def _on_device(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.device)
