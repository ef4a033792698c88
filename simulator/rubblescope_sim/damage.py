"""Damage about 30 m wide, drawn around a point of a block."""

from collections.abc import Callable

import numpy as np

from rubblescope_sim.canvas import Canvas
from rubblescope_sim.scenery import ROOFS, Points, draw_roof

CONCRETE = np.array([160, 168, 176])
RADIUS_M = 15


def draw_collapse(canvas: Canvas, middle: Points, houses: Points) -> None:
    """Heaps of slabs, beams and dust where the houses stood."""
    random = canvas.random
    spread = 4 * (1.1 - canvas.distance(middle, (RADIUS_M, 11))) + 0.3 * canvas.noise(6)
    canvas.blend(CONCRETE * 0.85, spread, 0.08 * canvas.noise(1.5))
    for centre in houses:
        for count, length_m, spread_m in ((22, 5.0, 2.6), (260, 1.5, 3.2), (700, 0.5, 3.6)):
            for place in centre + random.normal(0, spread_m, (count, 2)):
                size = length_m * random.uniform((0.4, 0.1), (1.3, 0.8))
                material = random.choice(ROOFS) if random.random() < 0.15 else CONCRETE
                turn = random.uniform(0, np.pi)
                canvas.box(place + 0.12 * length_m, size, (38, 40, 46), turn)
                canvas.box(place, size, material * random.uniform(0.6, 1.35), turn)


def draw_fire(canvas: Canvas, middle: Points, houses: Points) -> None:
    """Burning roofs and gardens under drifting smoke."""
    char = 3 * (1 - canvas.distance(middle, (RADIUS_M + 1, 11))) + 0.2 * canvas.noise(5)
    canvas.blend((26, 28, 32), char)
    billows = canvas.noise(7, octaves=5)
    plume = 1.1 - canvas.distance(middle + np.array([2, -2]), (12, 8)) + 0.16 * billows
    canvas.blend((112, 114, 120), 2 * plume, 0.16 * billows)
    for centre in houses:
        heat = 1 - canvas.distance(centre, (6, 5)) + 0.24 * canvas.noise(2.5)
        canvas.blend((10, 70, 225), 3 * heat)
        canvas.blend((25, 150, 255), 4 * (heat - 0.35))
        canvas.blend((150, 235, 255), 4 * (heat - 0.7))


def draw_flood(canvas: Canvas, middle: Points, houses: Points) -> None:
    """Muddy water over everything but the roofs."""
    depth = 8 * (1 - canvas.distance(middle, (RADIUS_M + 2, 12.5))) + 0.5 * canvas.noise(8)
    canvas.blend((104, 136, 158), depth, 0.02 * canvas.noise(12, octaves=6))
    for centre in houses:
        draw_roof(canvas, centre)


DAMAGE: dict[str, Callable[[Canvas, Points, Points], None]] = {
    "collapsed_building": draw_collapse,
    "fire": draw_fire,
    "flooded_areas": draw_flood,
}
