"""A procedurally drawn town with known damage."""

from dataclasses import dataclass

import numpy as np

from rubblescope.images import Pixels
from rubblescope_sim.canvas import Canvas
from rubblescope_sim.damage import DAMAGE
from rubblescope_sim.scenery import draw_drive, draw_ground, draw_roof, draw_trees, house_plots

BLOCK_WIDTH_M, BLOCK_HEIGHT_M = 64, 48


@dataclass(frozen=True)
class Town:
    """A grid of blocks, with north at the top."""

    pixels: Pixels
    columns: int
    rows: int
    damage: dict[tuple[int, int], str]
    """The kind of damage in each damaged (column, row)."""

    def block(self, column: int, row: int) -> Pixels:
        """The picture of one block."""
        return np.hsplit(np.vsplit(self.pixels, self.rows)[row], self.columns)[column]


def draw_town(seed: int = 0, columns: int = 4, rows: int = 3) -> Town:
    """A town in which each kind of damage has struck one block."""
    random = np.random.default_rng(seed)
    blocks = [(column, row) for row in range(rows) for column in range(columns)]
    struck = random.permutation(len(blocks))
    damage = {blocks[index]: kind for index, kind in zip(struck, DAMAGE, strict=False)}
    grid = [[_draw_block(random, damage.get((c, r))) for c in range(columns)] for r in range(rows)]
    return Town(np.vstack([np.hstack(row) for row in grid]), columns, rows, damage)


def _draw_block(random: np.random.Generator, damage: str | None) -> Pixels:
    canvas = Canvas(BLOCK_WIDTH_M, BLOCK_HEIGHT_M, random)
    draw_ground(canvas)
    plots = house_plots(canvas)
    for centre in plots:
        draw_drive(canvas, centre)
        draw_roof(canvas, centre)
    draw_trees(canvas)
    if damage:
        DAMAGE[damage](canvas, plots)
    return canvas.pixels
