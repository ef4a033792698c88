"""An ordinary town block, seen from above."""

import numpy as np
from numpy.typing import NDArray

from rubblescope_sim.canvas import Canvas

Points = NDArray[np.float64]

ROOFS = np.array([(62, 84, 160), (96, 98, 104), (70, 96, 130), (150, 156, 162), (58, 72, 132)])
STREET_WIDTH_M = 6.0
SHADOW = (30, 42, 36)
SHADOW_OFFSET_M = np.array([0.9, 0.7])


def draw_ground(canvas: Canvas) -> None:
    """Lawns, and a street from west to east through the middle."""
    canvas.blend((62, 112, 84), 1, 0.05 * canvas.noise(6, octaves=6))
    canvas.blend((96, 140, 140), 0.3 * canvas.noise(14))
    middle = np.array([canvas.width_m, canvas.height_m]) / 2
    canvas.box(middle, (canvas.width_m, STREET_WIDTH_M + 2.4), (168, 172, 174))
    canvas.box(middle, (canvas.width_m, STREET_WIDTH_M), (98, 96, 96))
    for east in np.arange(2, canvas.width_m, 4):
        canvas.box((east, middle[1]), (1.8, 0.12), (215, 215, 215))


def house_plots(canvas: Canvas) -> Points:
    """The centres of the houses: a row on each side of the street."""
    easts = np.arange(8, canvas.width_m, 16)
    plots = np.array([(e, canvas.height_m / 2 + side * 12) for side in (-1, 1) for e in easts])
    return np.asarray(plots + canvas.random.uniform(-1, 1, plots.shape))


def draw_drive(canvas: Canvas, centre: Points) -> None:
    """A drive from the house at `centre` to the street."""
    kerb = canvas.height_m / 2 + np.sign(centre[1] - canvas.height_m / 2) * (STREET_WIDTH_M / 2 + 1)
    drive = (centre[0] + canvas.random.uniform(-3, 3), (centre[1] + kerb) / 2)
    canvas.box(drive, (2.6, abs(centre[1] - kerb)), (160, 166, 170))


def draw_roof(canvas: Canvas, centre: Points) -> None:
    """A hipped roof, lit from the north-west."""
    random = canvas.random
    x, y = random.uniform((4.5, 3.5), (6, 4.8))
    canvas.box(centre + SHADOW_OFFSET_M, (2 * x, 2 * y), SHADOW)
    roof, ridge = random.choice(ROOFS), x - y * 0.8
    faces = {
        1.15: [(-x, -y), (x, -y), (ridge, 0), (-ridge, 0)],
        0.8: [(-x, y), (x, y), (ridge, 0), (-ridge, 0)],
        1.05: [(-x, -y), (-x, y), (-ridge, 0)],
        0.7: [(x, -y), (x, y), (ridge, 0)],
    }
    for light, corners in faces.items():
        canvas.polygon(centre + corners, roof * light)
    canvas.box(centre + random.uniform(-2, 2, 2), (0.7, 0.7), (190, 195, 200))


def draw_trees(canvas: Canvas) -> None:
    """Trees along the backs of the gardens."""
    random = canvas.random
    for _ in range(14):
        centre = np.array(
            [random.uniform(0, canvas.width_m), random.uniform(-4, 4) % canvas.height_m]
        )
        radius = random.uniform(1.8, 3.2)
        canvas.disc(centre + SHADOW_OFFSET_M, radius, SHADOW)
        for leaves in random.normal(0, radius / 2.4, (160, 2)).clip(-radius, radius):
            light = random.uniform(0.7, 1.25) - leaves.sum() / (6 * radius)
            canvas.disc(centre + leaves, random.uniform(0.2, 0.55), np.array([40, 88, 52]) * light)
