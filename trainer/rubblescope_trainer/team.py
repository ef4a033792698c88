"""The processes that train together under `torchrun`. Without it, the team is this one alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from rubblescope_trainer.hardware import prepare_device

T = TypeVar("T")

# The others wait while one process loads the images and runs the teacher.
_LONGEST_WAIT = timedelta(hours=12)


@dataclass(frozen=True)
class Team:
    """The leader alone writes the run folder, and fits the second stage."""

    device: torch.device
    rank: int = 0
    size: int = 1
    machine: int = 0
    leads_machine: bool = True

    @property
    def leads(self) -> bool:
        """Whether this process is the leader."""
        return self.rank == 0

    def from_leader(self, value: T) -> T:
        """The leader's `value`, in every process."""
        box = [value]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def total(self, values: Tensor) -> Tensor:
        """The sum of every process's `values`."""
        if self.size == 1:
            return values
        summed = values.to(self.device, copy=True)
        distributed.all_reduce(summed)
        return summed.to(values.device)

    def in_step(self, module: nn.Module) -> nn.Module:
        """`module`, with its gradients averaged over the team."""
        if self.size == 1:
            return module
        return DistributedDataParallel(module, find_unused_parameters=True)

    def wait(self) -> None:
        """Until every process has come this far."""
        if self.size > 1:
            distributed.barrier()

    @contextmanager
    def one_per_machine_first(self) -> Iterator[None]:
        """The others on that machine then find its files in place."""
        if not self.leads_machine:
            self.wait()
        yield
        if self.leads_machine:
            self.wait()


@contextmanager
def join_team() -> Iterator[Team]:
    """Meet the processes that `torchrun` has started."""
    size, place = int(os.environ.get("WORLD_SIZE", 1)), int(os.environ.get("LOCAL_RANK", 0))
    if size == 1 or not distributed.is_torchelastic_launched():
        yield Team(prepare_device())
        return
    device = prepare_device(place)
    distributed.init_process_group(
        "nccl" if device.type == "cuda" else "gloo", timeout=_LONGEST_WAIT
    )
    try:
        machine = int(os.environ["GROUP_RANK"])
        yield Team(device, distributed.get_rank(), size, machine, leads_machine=place == 0)
    finally:
        distributed.destroy_process_group()
