"""A procedurally drawn town with known damage."""

import math
from itertools import cycle

import numpy as np

from rubblescope.images import Pixels
from rubblescope_sim.canvas import PX_PER_M, Canvas
from rubblescope_sim.damage import DAMAGE
from rubblescope_sim.scenery import (
    Points,
    draw_drive,
    draw_ground,
    draw_roof,
    draw_trees,
    house_plots,
)
from rubblescope_sim.world import TrueSite, World

BLOCK_WIDTH_M, BLOCK_HEIGHT_M = 64, 48


def draw_town(seed: int = 0, sites: int = 3) -> World:
    """Each site is two neighbouring houses, and lies in a square of four blocks of its own."""
    random = np.random.default_rng(seed)
    across = math.ceil(math.sqrt(max(sites, 1)))
    down = math.ceil(max(sites, 1) / across)
    squares = [(2 * column, 2 * row) for row in range(down) for column in range(across)]
    struck = dict(
        zip((squares[i] for i in random.permutation(len(squares))[:sites]), cycle(DAMAGE))
    )
    rows, found = [], []
    for row in range(2 * down):
        blocks = []
        for column in range(2 * across):
            label = struck.get((column - row // 2 % 2, row))
            pixels, (east_m, south_m) = _draw_block(random, label)
            blocks.append(pixels)
            if label:
                north_m = (2 * down - row) * BLOCK_HEIGHT_M - south_m
                found.append(TrueSite(label, column * BLOCK_WIDTH_M + east_m, north_m))
        rows.append(np.hstack(blocks))
    return World(np.vstack(rows), PX_PER_M, found)


def _draw_block(random: np.random.Generator, damage: str | None) -> tuple[Pixels, Points]:
    canvas = Canvas(BLOCK_WIDTH_M, BLOCK_HEIGHT_M, random)
    draw_ground(canvas)
    plots = house_plots(canvas)
    for centre in plots:
        draw_drive(canvas, centre)
        draw_roof(canvas, centre)
    draw_trees(canvas)
    houses = plots.reshape(2, -1, 2)[random.integers(2), random.integers(3) :][:2]
    if damage:
        DAMAGE[damage](canvas, houses.mean(0), houses)
    return canvas.pixels, houses.mean(0)
