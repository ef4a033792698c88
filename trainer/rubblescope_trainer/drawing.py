"""How often training draws each image."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

# 0 would draw classes as they come, and 1 all equally often.
CLASS_BALANCE = 0.35
# Frames of one video say little that is new. A scene of n images counts as about sqrt(n).
SCENE_BALANCE = 0.5
SAME_SCENE_COSINE = 0.7
MAX_COMPARED = 4096


def draw_weights(labels: NDArray[np.int64], embeddings: NDArray[np.float16] | None) -> Tensor:
    """A weight per image that favours rare classes and, given embeddings, rare scenes."""
    classes = torch.from_numpy(labels)
    weights = torch.ones(len(classes))
    if embeddings is not None:
        units = functional.normalize(torch.from_numpy(embeddings.astype(np.float32)))
        stride = -(-len(units) // MAX_COMPARED)
        alike = [
            (some @ units[::stride].T > SAME_SCENE_COSINE).sum(1)
            for some in torch.split(units, 512)
        ]
        weights = (torch.cat(alike) * stride).clamp(min=1) ** -SCENE_BALANCE
    return weights * torch.bincount(classes, weights)[classes] ** -CLASS_BALANCE
