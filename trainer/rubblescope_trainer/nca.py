"""Neighbourhood component analysis with one weight per feature, as in MATLAB's `fscnca`."""

import numpy as np
import torch
from numpy.typing import NDArray

STEPS = 300
QUERIES = 24
REFERENCES = 192
LEARNING_RATE = 0.05
# The weights start at this total. At one each, every neighbourhood shrinks to a single point
# and the gradient vanishes.
INITIAL_MASS = 8.0


def nca_weights(
    features: NDArray[np.float32], labels: NDArray[np.int64], seed: int
) -> NDArray[np.float32]:
    """How much each standardised feature helps a soft nearest-neighbour vote.

    Maximises the chance that a neighbour, drawn by exp(-sum(w^2 |a - b|)), has the right label,
    less sum(w^2) / N. Each step takes a class-balanced draw of points, so the time does not grow
    with the square of N.
    """
    generator = torch.Generator().manual_seed(seed)
    x, y = torch.from_numpy(features), torch.from_numpy(labels)
    x = (x - x.mean(0)) / x.std(0).clamp(min=1e-6)
    count, width = x.shape
    chance = 1 / torch.bincount(y)[y].float()
    initial = (INITIAL_MASS / width) ** 0.5
    weights = torch.full((width,), initial, requires_grad=True)
    optimizer = torch.optim.Adam([weights], lr=LEARNING_RATE * initial)
    for _ in range(STEPS):
        drawn = torch.multinomial(chance, min(REFERENCES, count), generator=generator)
        queries = drawn[:QUERIES]
        distances = (x[queries, None] - x[drawn]).abs_() @ weights.square()
        neighbours = (-distances).masked_fill(queries[:, None] == drawn, -torch.inf).softmax(1)
        right = (neighbours * (y[queries, None] == y[drawn])).sum(1).mean()
        optimizer.zero_grad()
        torch.autograd.backward(weights.square().sum() / count - right)
        optimizer.step()
    return weights.detach().square().numpy()
