"""The grid on which imaged ground is recorded."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from rubblescope.geodesy import metres_per_degree

CELLS_PER_DEGREE = 10_000


class Cell(NamedTuple):
    """A ten-thousandth of a degree each way, about 11 m, numbered by its south-west corner."""

    row: int
    column: int

    @property
    def area_m2(self) -> float:
        """It narrows towards the poles."""
        per_lat, per_lon = metres_per_degree((self.row + 0.5) / CELLS_PER_DEGREE)
        return per_lat * per_lon / CELLS_PER_DEGREE**2


def coverage_geometry(cells: Iterable[Cell]) -> dict[str, Any]:
    """A GeoJSON collection of rectangles, one for each run of cells from west to east."""
    rectangles = []
    for row, first, last in _runs(sorted(cells)):
        west, east = first / CELLS_PER_DEGREE, (last + 1) / CELLS_PER_DEGREE
        south, north = row / CELLS_PER_DEGREE, (row + 1) / CELLS_PER_DEGREE
        ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
        rectangles.append([ring])
    return {"type": "MultiPolygon", "coordinates": rectangles}


def _runs(cells: list[Cell]) -> Iterator[tuple[int, int, int]]:
    start = 0
    for end, cell in enumerate(cells, 1):
        if end == len(cells) or cells[end] != (cell.row, cell.column + 1):
            yield cell.row, cells[start].column, cell.column
            start = end
