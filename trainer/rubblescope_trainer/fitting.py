"""Fitting the network, an epoch at a time."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rubblescope.resize import resize
from rubblescope_trainer.batches import Batch, BatchMaker, TrainingSet
from rubblescope_trainer.networks import Network
from rubblescope_trainer.normalization import to_planes
from rubblescope_trainer.objective import Objective
from rubblescope_trainer.outcome import Epoch
from rubblescope_trainer.recipe import Recipe
from rubblescope_trainer.schedules import schedule_for
from rubblescope_trainer.team import Team

# An undamaged image that is always mistaken is drawn this many times more often.
HARD_NEGATIVE_BOOST = 5
FINISHING_DAMAGE_BOOST = 2
MIN_STEPS_PER_EPOCH = 4
SETTLING_IMAGES, WHOLE_BATCH_SIZE = 1024, 32


class Fitter:
    """Trains `network` in place. An epoch depends only on the seed and on `state_dict`."""

    def __init__(
        self, network: Network, data: TrainingSet, val: TrainingSet, recipe: Recipe, team: Team
    ) -> None:
        self.network, self.data, self.val, self.recipe, self.team = network, data, val, recipe, team
        self.schedule = schedule_for(recipe, network.pretrained, data.for_flight, team.size)
        self.batch_size = max(2, min(recipe.batch_size, len(data.labels) // team.size))
        steps = len(data.labels) // (self.batch_size * team.size)
        self.steps_per_epoch = max(steps, MIN_STEPS_PER_EPOCH)
        self.batches = BatchMaker(data, recipe, network.min_size, team.device)
        self.alarms = torch.zeros(len(data.labels))
        """How far the network has lately taken each undamaged image for something else."""
        self.history: list[Epoch] = []
        self._best_weights: dict[str, Tensor] = {}
        # The stem's edge and colour filters carry over as they are, and cost the most to train.
        self._trains_stem = not (network.pretrained and recipe.is_ours)
        network.stem.requires_grad_(self._trains_stem)
        self.objective = Objective(network, data, self.schedule.label_smoothing)
        self.objective.to(team.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._shared_objective = team.in_step(self.objective)
        self.optimizer = self.schedule.optimizer(*self.objective.parts())
        self.scaler = torch.GradScaler(team.device.type, enabled=team.device.type == "cuda")

    @property
    def is_done(self) -> bool:
        """Whether the epochs have run out, or the validation loss has stopped falling."""
        done, patience = len(self.history), self.schedule.patience
        stalled = patience is not None and done > patience + self._best_epoch()
        return stalled or done >= self.schedule.epochs

    def run_epoch(self) -> Iterator[None]:
        """Take the steps of the next epoch, and add it to `history`."""
        epoch, team, alarms = len(self.history), self.team, self.alarms.clone()
        torch.manual_seed(self.recipe.seed * 100_003 + epoch)
        finishing = epoch >= self.recipe.epochs
        drawn = self._draw(finishing)[:, team.rank]
        if not team.leads:  # each process has its own share, and augments it in its own way
            torch.manual_seed(torch.initial_seed() * 1009 + team.rank)
        self.objective.train()
        self.network.stem.train(self._trains_stem)
        sums = torch.zeros(2)
        for step, rows in enumerate(drawn):
            rates = self.schedule.rates(epoch + (step + 0.5) / len(drawn))
            for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
                group["lr"] = rate
            sums += self._step(self.batches.make(rows, gentle=finishing))
            yield
        if team.size > 1:
            self.alarms = (alarms + team.total(self.alarms - alarms)).clamp(0, 1)
        loss, accuracy = (team.total(sums) / (len(drawn) * team.size)).tolist()
        self.history.append(team.from_leader(self._validate(loss, accuracy)))
        if self.schedule.patience is not None and self._best_epoch() == epoch:
            self._best_weights = copy.deepcopy(self.network.state_dict())

    def finish(self) -> None:
        """Leave the network as the second stage should get it."""
        if self._best_weights:
            self.network.load_state_dict(self._best_weights)
        # A flight's tiles are more like collages than like whole images.
        if self.recipe.is_ours and not self.data.for_flight:
            self._settle_normalization()

    def state_dict(self) -> dict[str, Any]:
        """What a later process needs to go on from here."""
        return {
            "objective": self.objective.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "scaler": self.scaler.state_dict(),
            "alarms": self.alarms,
            "history": [epoch.model_dump() for epoch in self.history],
            "best_weights": self._best_weights,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go on from a `state_dict`, which may come from another kind of device."""
        self.objective.load_state_dict(state["objective"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.alarms, self._best_weights = state["alarms"], state["best_weights"]
        self.history = [Epoch(**epoch) for epoch in state["history"]]
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])

    def _best_epoch(self) -> int:
        return min(range(len(self.history)), key=lambda i: self.history[i].val_loss, default=0)

    def _draw(self, finishing: bool) -> Tensor:
        """Rows by step and process. The papers go through their images in a plain shuffle."""
        shape = (self.steps_per_epoch, self.team.size, self.batch_size)
        count, images = int(np.prod(shape)), len(self.data.labels)
        if not self.recipe.is_ours:
            return (torch.randperm(max(count, images))[:count] % images).view(shape)
        weights = self.batches.weights * (1 + HARD_NEGATIVE_BOOST * self.alarms)
        if finishing:
            weights *= torch.where(self.batches.is_ground, 1, FINISHING_DAMAGE_BOOST)
        return torch.multinomial(weights, count, True).view(shape)

    def _step(self, batch: Batch) -> Tensor:
        loss, logits = self._shared_objective(batch)
        self.optimizer.zero_grad()
        torch.autograd.backward(self.scaler.scale(loss))
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self._note_alarms(batch, logits)
        accuracy = (logits.argmax(1) == batch.shares.argmax(1)).float().mean()
        return torch.stack([loss.detach(), accuracy]).cpu()

    def _note_alarms(self, batch: Batch, logits: Tensor) -> None:
        if (ground := self.data.ground_class) is not None:
            whole = slice(batch.collage.pasted, len(logits))
            rows = torch.from_numpy(batch.layer_rows[whole])
            # Label smoothing keeps every probability a little short of 1.
            alarm = 1 - self.schedule.label_smoothing - logits[whole].softmax(1)[:, ground].cpu()
            self.alarms[rows] = (
                self.alarms[rows] + alarm.clamp(min=0) * self.batches.is_ground[rows]
            ) / 2

    @torch.no_grad()
    def _validate(self, loss: float, accuracy: float) -> Epoch:
        self.objective.eval()
        labels = torch.from_numpy(self.val.labels)
        batches = self._whole_images(self.val, torch.arange(len(labels)))
        logits = torch.cat([self.network.classifier(self.network(b)).cpu() for b in batches])
        return Epoch(
            loss=loss,
            accuracy=accuracy,
            val_loss=functional.cross_entropy(logits, labels).item(),
            val_accuracy=(logits.argmax(1) == labels).float().mean().item(),
        )

    @torch.no_grad()
    def _settle_normalization(self) -> None:
        """Take the batch statistics anew from whole, undistorted images, as the SVM gets them."""
        torch.manual_seed(self.recipe.seed)
        self.objective.eval()
        for module in nn.ModuleList([self.network.body, self.network.embedding]).modules():
            if isinstance(module, nn.BatchNorm2d):
                module.reset_running_stats()
                module.momentum, module.training = None, True
        count = min(SETTLING_IMAGES, self.steps_per_epoch * WHOLE_BATCH_SIZE)
        rows = torch.multinomial(self.batches.weights, count, True)
        for images in self._whole_images(self.data, rows):
            self.network(images)
        self.objective.eval()

    def _whole_images(self, data: TrainingSet, rows: Tensor) -> Iterator[Tensor]:
        for some in torch.split(rows, WHOLE_BATCH_SIZE):
            pixels = np.stack([resize(data.pixels[i], self.recipe.input_size) for i in some])
            yield self.objective.normalization(to_planes(self.batches.on_device(pixels)))
