"""How errors in a pose move the place where a ray meets the ground."""

import numpy as np

from rubblescope_edge.poses import Floats

# The radius that holds 95% of a normal distribution, in its larger deviations, by the ratio of the
# smaller to the larger.
_AXIS_RATIOS = (0, 0.2, 0.4, 0.6, 0.8, 1)
_RADII_95 = (1.960, 1.970, 2.005, 2.081, 2.230, 2.448)


def ground_shifts_m(ray: Floats, drop_m: float, nudges: Floats) -> Floats:
    """How far north and east the hit moves for each of (N, 3) small changes to a ray."""
    return np.asarray(drop_m / ray[2] * (nudges[:, :2] - ray[:2] / ray[2] * nudges[:, 2:]))


def turn_nudges(ray: Floats, tilt_deg: float, compass_deg: float) -> Floats:
    """The changes to a ray from turns about north, east and down."""
    return np.asarray(np.cross(np.diag(np.radians([tilt_deg, tilt_deg, compass_deg])), ray))


def radius_95_m(shifts_m: Floats) -> float:
    """The circle that holds 95% of the sum of independent normal errors, given as (N, 2)."""
    larger, smaller = np.linalg.svd(shifts_m, compute_uv=False)
    return float(larger * np.interp(smaller / (larger or 1), _AXIS_RATIOS, _RADII_95))
