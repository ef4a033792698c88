import cv2
import numpy as np
import pytest

from rubblescope import read_image
from rubblescope_edge.quality import flaw_of
from support.pictures import GREEN, RED, plain, speckled

SCENE = cv2.resize(speckled(GREEN, 160, 90), (1920, 1080), interpolation=cv2.INTER_NEAREST)
NOISE = np.random.default_rng(0).integers(0, 24, SCENE.shape, np.uint8)


def with_one_house(pixels):
    pixels[500:620, 900:1020] = (40, 120, 255)
    return pixels


@pytest.mark.parametrize(
    ("pixels", "flaw"),
    [
        (SCENE, None),
        (cv2.GaussianBlur(SCENE, (0, 0), 4), None),
        (with_one_house(plain(GREEN, 1920, 1080) // 2), None),
        (with_one_house(NOISE.copy()), None),
        (NOISE, "black"),
        (plain(RED, 1, 1), "blank"),
        (NOISE + 200, "blank"),
        (cv2.blur(cv2.blur(SCENE, (70, 70)), (70, 70)), "blurred"),
    ],
    ids=["sharp", "soft", "one house", "night fire", "lens cap", "one pixel", "fog", "no focus"],
)
def test_flaws(pixels, flaw):
    assert flaw_of(pixels) == flaw


def test_real_damage_passes_and_fails_when_badly_blurred(real_data):
    images = [read_image(path) for path in sorted((real_data / "aider/val").glob("[cft]*/*.jpg"))]
    assert not any(map(flaw_of, images))
    assert all(flaw_of(cv2.GaussianBlur(image, (0, 0), 5)) for image in images)
    assert np.mean([bool(flaw_of(cv2.blur(image, (25, 1)))) for image in images]) > 0.5
