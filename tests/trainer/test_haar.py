import numpy as np
import pytest
import torch

import reference
from rubblescope_trainer.haar import VIEWS, HaarBands, stretch_band
from rubblescope_trainer.normalization import to_planes


@pytest.mark.parametrize("size", [224, 192, 180, 67])
def test_four_levels_equal_pywavelets(size):
    image = np.random.default_rng(size).integers(0, 256, (size, size, 3), np.uint8)
    expected = reference.bands(image)
    bands = HaarBands(VIEWS, size)(to_planes(torch.from_numpy(image[None])))
    assert list(VIEWS) == list(expected)
    for view, band in zip(VIEWS, bands, strict=True):
        np.testing.assert_allclose(band[0].permute(1, 2, 0), expected[view], atol=1e-6)


def test_each_band_is_stretched_by_itself_and_a_flat_one_gives_zero():
    bands = torch.tensor([[-3.0, -3, 1, 1], [500, 500, 900, 900], [7, 7, 7, 7]]).view(3, 1, 2, 2)
    stretched = stretch_band(bands, 8)
    assert stretched.shape == (3, 1, 8, 8)
    assert stretched.amin((1, 2, 3)).tolist() == [0, 0, 0]
    assert stretched.amax((1, 2, 3)).tolist() == pytest.approx([255, 255, 0])
