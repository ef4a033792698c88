"""Damage, drawn over a block and centred on it."""

from collections.abc import Callable

import numpy as np

from rubblescope_sim.canvas import Canvas
from rubblescope_sim.scenery import ROOFS, Points, draw_roof, draw_trees

CONCRETE = np.array([160, 168, 176])


def draw_collapse(canvas: Canvas, plots: Points) -> None:
    """Heaps of slabs, beams and dust where the houses stood."""
    random, middle = canvas.random, (canvas.width_m / 2, canvas.height_m / 2)
    spread = 3 * (1.1 - canvas.distance(middle, (31, 22))) + 0.3 * canvas.noise(6)
    canvas.blend(CONCRETE * 0.85, spread, 0.08 * canvas.noise(1.5))
    for centre in plots[np.abs(plots[:, 0] - middle[0]) < 28]:
        for count, length_m, spread_m in ((22, 5.0, 3.0), (260, 1.5, 4.0), (900, 0.5, 4.6)):
            for place in centre + random.normal(0, spread_m, (count, 2)):
                size = length_m * random.uniform((0.4, 0.1), (1.3, 0.8))
                material = random.choice(ROOFS) if random.random() < 0.15 else CONCRETE
                turn = random.uniform(0, np.pi)
                canvas.box(place + 0.12 * length_m, size, (38, 40, 46), turn)
                canvas.box(place, size, material * random.uniform(0.6, 1.35), turn)


def draw_fire(canvas: Canvas, plots: Points) -> None:
    """Burning roofs and gardens under drifting smoke."""
    middle = np.array([canvas.width_m, canvas.height_m]) / 2
    canvas.blend((26, 28, 32), 2 * (1 - canvas.distance(middle, (24, 19))) + 0.3 * canvas.noise(5))
    for centre in plots[np.abs(plots[:, 0] - middle[0]) < 14]:
        billows = canvas.noise(7, octaves=5)
        plume = 1.1 - canvas.distance(centre + np.array([9, -7]), (15, 11)) + 0.16 * billows
        canvas.blend((112, 114, 120), 2 * plume, 0.16 * billows)
    for centre in plots[np.abs(plots[:, 0] - middle[0]) < 14]:
        heat = 1 - canvas.distance(centre, (7, 5.5)) + 0.24 * canvas.noise(2.5)
        canvas.blend((10, 70, 225), 3 * heat)
        canvas.blend((25, 150, 255), 4 * (heat - 0.35))
        canvas.blend((150, 235, 255), 4 * (heat - 0.7))


def draw_flood(canvas: Canvas, plots: Points) -> None:
    """Muddy water over everything but roofs and treetops."""
    middle = (canvas.width_m / 2, canvas.height_m / 2)
    depth = 12 * (1 - canvas.distance(middle, (35, 29))) + 0.6 * canvas.noise(8)
    canvas.blend((104, 136, 158), depth, 0.02 * canvas.noise(12, octaves=6))
    for centre in plots:
        draw_roof(canvas, centre)
    draw_trees(canvas)


DAMAGE: dict[str, Callable[[Canvas, Points], None]] = {
    "collapsed_building": draw_collapse,
    "fire": draw_fire,
    "flooded_areas": draw_flood,
}
