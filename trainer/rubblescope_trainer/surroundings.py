"""Training a network to do without the zeros around its last feature maps.

Those maps are hardly larger than the kernels, so a network comes to lean on the padding. In the
dense graph a tile has neighbours instead, and such a network misses damage that goes on into them.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

# Of the images: those with zeros on every side, and those with none. The rest have some of each.
ALONE_CHANCE, SURROUNDED_CHANCE = 0.4, 0.4


@contextmanager
def random_surroundings(layers: nn.Module, count: int) -> Iterator[None]:
    """Within this, each of `count` images has its own maps mirrored on some sides, not zeros."""
    kind, goes_on = torch.rand(count, 1), torch.rand(count, 4) < 0.5
    goes_on = (goes_on | (kind < SURROUNDED_CHANCE)) & (kind < 1 - ALONE_CHANCE)
    with ExitStack() as changes:
        for conv in layers.modules():
            if isinstance(conv, nn.Conv2d) and (width := int(conv.padding[0])):
                changes.callback(setattr, conv, "padding", conv.padding)
                conv.padding = (0, 0)
                changes.enter_context(conv.register_forward_pre_hook(partial(_pad, goes_on, width)))
        yield


def _pad(goes_on: Tensor, width: int, _: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor:
    [maps] = inputs
    count, side = len(maps), maps.shape[-1]
    edges, inside = goes_on.to(maps).unsqueeze(2).expand(-1, -1, width), maps.new_ones(count, side)
    down, across = (torch.cat([edges[:, at], inside, edges[:, at + 1]], dim=1) for at in (0, 2))
    padded = functional.pad(maps, [width] * 4, "reflect" if width < side else "replicate")
    return padded * (down[:, None, :, None] * across[:, None, None, :])
