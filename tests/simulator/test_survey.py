import numpy as np
import pytest

from rubblescope import read_image
from rubblescope_sim import draw_town, fly_survey


def test_the_seed_decides_the_town():
    first, again, other = (draw_town(seed, 2, 2) for seed in (1, 1, 2))
    assert np.array_equal(first.pixels, again.pixels)
    assert not np.array_equal(first.pixels, other.pixels)


def test_each_photo_shows_its_block_and_knows_its_place(tmp_path):
    town = draw_town(0, 2, 2)
    north_west, north_east, south_east, _ = photos = fly_survey(town, tmp_path)
    assert np.abs(read_image(south_east.path) - town.pixels[480:, 640:].astype(int)).mean() < 4
    assert south_east.damage == town.damage.get((1, 1))
    assert sum(photo.damage is not None for photo in photos) == 3
    # At 30 degrees north, a degree is 96.5 km eastward and 110.9 km northward.
    assert (north_east.lon - north_west.lon) * 96_486 == pytest.approx(64, abs=0.3)
    assert (north_east.lat - south_east.lat) * 110_852 == pytest.approx(48, abs=0.3)
