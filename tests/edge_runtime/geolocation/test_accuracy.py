import numpy as np
import pytest

import geolocation
from rubblescope_sim import REALISTIC, Noise


@pytest.mark.parametrize("pitch_deg", [-90, -45])
def test_exact_telemetry_places_a_pixel_within_half_a_metre(pitch_deg):
    assert max(error_m for error_m, _ in geolocation.simulated(pitch_deg, Noise(), 2)) < 0.5


def test_the_uncertainty_holds_the_truth_under_realistic_noise():
    errors_m, stated_m = np.array(list(geolocation.simulated(-45, REALISTIC, 30))).T
    assert 0.9 <= np.mean(errors_m <= stated_m) <= 0.99


def test_neighbouring_real_photos_agree(real_data):
    gaps_m = list(geolocation.brighton(real_data / "flights/brighton"))
    assert len(gaps_m) > 300
    assert np.median(gaps_m) < 3


def test_real_oblique_photos_agree_with_their_solved_poses(real_data):
    errors_m, stated_m = np.array(list(geolocation.p4rtk(real_data / "flights/p4rtk"))).T
    assert len(errors_m) > 300
    assert np.median(errors_m) < 3
    assert np.mean(errors_m <= stated_m) > 0.9
