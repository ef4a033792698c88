import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rubblescope.tiling import tile_grid


@given(st.integers(1, 500), st.integers(1, 500), st.integers(1, 4))
def test_tiles_cover_each_pixel_once(width, height, across):
    covered = np.zeros((height, width), int)
    for box in tile_grid(width, height, across):
        assert box.cut(covered).size
        box.cut(covered)[:] += 1
    assert (covered == 1).all()


@pytest.mark.parametrize(
    ("size", "count"), [((4000, 3000), 12), ((1080, 1920), 15), ((99_999, 9), 192)]
)
def test_the_grid_follows_the_aspect_up_to_a_limit(size, count):
    assert len(tile_grid(*size)) == count
