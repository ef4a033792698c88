import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from rubblescope_edge import Attitude

ANGLE = st.floats(-180, 180)
ATTITUDES = st.builds(Attitude, ANGLE, st.floats(-90, 90) | st.just(-90), ANGLE)


def rotation(attitude):
    return Rotation.from_euler("ZYX", attitude, degrees=True)


@given(ATTITUDES)
def test_matrices_and_quaternions_agree_with_scipy(attitude):
    expected = rotation(attitude).as_matrix()
    x, y, z, w = rotation(attitude).as_quat()
    for same in (attitude, Attitude.from_matrix(expected), Attitude.from_quaternion(w, x, y, z)):
        assert np.allclose(same.matrix, expected, atol=1e-6)


@given(ATTITUDES, st.builds(Attitude, *[st.floats(-50, 50)] * 3), st.floats(0, 1))
def test_interpolation_takes_the_shortest_turn(first, turn, share):
    second = first.carrying(turn)
    expected = Slerp([0, 1], Rotation.concatenate([rotation(first), rotation(second)]))(share)
    assert np.allclose(first.towards(second, share).matrix, expected.as_matrix(), atol=1e-4)


def test_yaw_wraps():
    assert abs(Attitude(170).towards(Attitude(-170), 0.5).yaw_deg) == pytest.approx(180)
    assert Attitude(359).angle_deg(Attitude(1)) == pytest.approx(2)
