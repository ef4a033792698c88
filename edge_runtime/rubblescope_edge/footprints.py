"""Which ground a frame's scored tiles have shown well enough."""

import numpy as np

from rubblescope.coverage import CELLS_PER_DEGREE, Cell
from rubblescope.geodesy import metres_per_degree
from rubblescope_edge.geolocation.view import View
from rubblescope_edge.scanning import Look

_HALF_TURN = 180 * CELLS_PER_DEGREE
_MAX_CELLS_ALONG = 500


def imaged_cells(looks: list[Look], view: View, max_pixel_m: float, input_size: int) -> set[Cell]:
    """The cells whose middle lies in a look, if the model saw that at `max_pixel_m` or finer."""
    if view.obstacle or not (vehicle := view.pose.place):
        return set()
    # A whole frame may be mostly black, and its tiles tell which parts are not.
    boxes = np.array([look.box for look in looks if not look.has_tiles], float).reshape(-1, 4)
    corners = boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 2)
    quads_m = view.offsets_m(corners).reshape(-1, 4, 2)
    edges_m = np.linalg.norm(np.roll(quads_m, -1, axis=1) - quads_m, axis=2)
    edges_px = np.minimum(np.tile(boxes[:, 2:] - boxes[:, :2], 2), input_size)
    # By area: a slanting view foreshortens the ground, but not what stands on it.
    pixel_m = np.exp(np.log(np.maximum(edges_m, 1e-9) / edges_px).mean(1))
    quads = vehicle + quads_m[pixel_m <= max_pixel_m] / metres_per_degree(vehicle.lat)
    cells: set[Cell] = set()
    for quad in quads * CELLS_PER_DEGREE - 0.5:
        first, last = np.ceil(quad.min(0)), np.floor(quad.max(0))
        if (last - first).max() > _MAX_CELLS_ALONG:  # beside a pole
            continue
        rows, columns = np.mgrid[first[0] : last[0] + 1, first[1] : last[1] + 1].reshape(2, -1)
        along = np.roll(quad, -1, axis=0) - quad
        sides = along[:, :1] * (columns - quad[:, 1:]) - along[:, 1:] * (rows - quad[:, :1])
        inside = (sides >= 0).all(0) | (sides <= 0).all(0)
        columns = (columns + _HALF_TURN) % (2 * _HALF_TURN) - _HALF_TURN
        cells.update(
            map(Cell, rows[inside].astype(int).tolist(), columns[inside].astype(int).tolist())
        )
    return cells
