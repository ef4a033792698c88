import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rubblescope.resize import resize
from support.pictures import plain


@given(st.integers(1, 900), st.integers(1, 900))
def test_any_size_becomes_the_square_and_keeps_its_colour(width, height):
    assert np.array_equal(
        resize(plain((9, 99, 199), width, height), 48), plain((9, 99, 199), 48, 48)
    )


@pytest.mark.parametrize("shape", [(1080, 1920), (2160, 3840), (1079, 1921), (3000, 4000)])
def test_fine_detail_does_not_alias(shape):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    ideal = cv2.resize(noise, (192, 192), interpolation=cv2.INTER_AREA)
    assert resize(noise, 192).std() < 1.5 * ideal.std()
    assert cv2.resize(noise, (192, 192)).std() > 4 * ideal.std()


def test_the_edges_of_the_frame_are_not_cropped():
    frame = plain((0, 0, 0), 1920, 1080)
    frame[:, :20] = frame[:, -20:] = 255
    assert resize(frame, 192)[:, [0, -1]].min() > 200
