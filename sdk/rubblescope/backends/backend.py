"""The interface of every back end."""

import os
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from rubblescope.images import Pixels

# Both libraries report their use to their makers, unless told otherwise before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")

Probabilities = NDArray[np.float32]
Shape = tuple[int, ...]

INPUT_NAME = "pixels"
OUTPUT_NAME = "probabilities"
HEAT_NAME = "heat"
GPU_BATCH = 16


@dataclass(frozen=True)
class Program:
    """An ONNX file, and the range of inputs that it gets."""

    onnx: bytes = field(repr=False)
    smallest: Shape
    largest: Shape
    """More images than this at once are the back end's to split."""

    @classmethod
    def for_images(cls, onnx: bytes, size: int) -> "Program":
        """Any number of resized images."""
        return cls(onnx, (1, size, size, 3), (GPU_BATCH, size, size, 3))

    @classmethod
    def for_frames(cls, onnx: bytes, smallest_px: int, largest_px: int) -> "Program":
        """One frame, with each side within these bounds."""
        return cls(onnx, (1, smallest_px, smallest_px, 3), (1, largest_px, largest_px, 3))


class Backend(Protocol):
    """Runs one graph of a bundle. Any thread may call it."""

    graphs: ClassVar[tuple[str, ...]]
    """The bundle members that it can run, fastest first."""
    on_gpu: ClassVar[bool]

    def __init__(self, program: Program, threads: int | None) -> None:
        """Prepare the program, or raise `BackendError`."""

    @staticmethod
    def is_expected() -> bool:
        """Whether this machine is meant to have it, so that `auto` must say why it is not used."""
        ...

    def run(self, pixels: Pixels) -> list[Probabilities]:
        """(N, height, width, 3) BGR pixels to the graph's outputs, when they are complete."""
        ...


def is_installed(package: str) -> bool:
    """Without importing it, which may take a second."""
    return find_spec(package) is not None


def joined(answers: list[list[Probabilities]]) -> list[Probabilities]:
    """The outputs for several batches, as if they had been one."""
    return [np.concatenate(parts) for parts in zip(*answers, strict=True)]
