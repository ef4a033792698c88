import numpy as np
import pytest
import rasterio
from pyproj import Transformer
from rasterio.transform import from_origin

from rubblescope import TerrainError, UsageError
from rubblescope_edge import Attitude
from support.flights import ORIGIN, metres, pose_at, view_of

AHEAD = Attitude(0, -45, 0)
CELLS = 200


def write_model(path, height_of, crs="EPSG:32632", cell=5.0, unit=None, **profile):
    """Heights by metres north of the origin."""
    x, y = Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform(ORIGIN.lon, ORIGIN.lat)
    transform = from_origin(x - cell * CELLS / 2, y + cell * CELLS / 2, cell, cell)
    xs, ys = transform * tuple(np.meshgrid(*[np.arange(CELLS) + 0.5] * 2))
    _, lats = Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(xs, ys)
    profile = {"dtype": "float32", "count": 1, "crs": crs, "transform": transform} | profile
    with rasterio.open(path, "w", "GTiff", CELLS, CELLS, **profile) as file:
        file.write(height_of((lats - ORIGIN.lat) * 111_161).astype(profile["dtype"]), 1)
        file.units = [unit] * file.count
    return path


def slope(north_m):
    return 500 + north_m / 2


def locate(model, datum="sea-level", ground=None, **pose):
    ground = {"terrain": model, "terrain_datum": datum} | (ground or {})
    return view_of(pose_at(gimbal=AHEAD, **pose), ground=ground).locate(480, 270)


@pytest.mark.parametrize(
    ("crs", "cell"), [("EPSG:32632", 5), ("EPSG:4326", 3e-4), ("EPSG:2056", 1)]
)
def test_a_ray_meets_a_slope_in_any_projection(tmp_path, crs, cell):
    found = locate(write_model(tmp_path / "m.tif", slope, crs, cell), altitude_msl_m=560)
    assert (found.located_by, metres(found)) == ("terrain-model", pytest.approx((40, 0), abs=0.2))


@pytest.mark.parametrize(
    ("datum", "ground", "pose", "north_m"),
    [
        ("ellipsoid", {}, {"altitude_msl_m": 510, "altitude_ellipsoid_m": 560}, 40),
        ("sea-level", {"geoid_height_m": 50}, {"altitude_ellipsoid_m": 610}, 40),
        ("sea-level", {"home": ORIGIN.moved(-60, 0)}, {"altitude_msl_m": 590}, 20),
        ("sea-level", {}, {"home": ORIGIN.moved(60, 0)}, 60),
        ("sea-level", {}, {"height_above_ground_m": 30}, 20),
    ],
    ids=["ellipsoid", "converted", "home beats GPS", "home by telemetry", "rangefinder"],
)
def test_the_camera_is_tied_to_the_model_without_mixing_datums(
    tmp_path, datum, ground, pose, north_m
):
    found = locate(write_model(tmp_path / "m.tif", slope), datum, ground, **pose)
    assert (found.located_by, metres(found)[0]) == (
        "terrain-model",
        pytest.approx(north_m, abs=0.2),
    )


def test_an_altitude_in_the_other_datum_is_not_used(tmp_path, caplog):
    found = locate(write_model(tmp_path / "m.tif", slope), altitude_ellipsoid_m=560)
    assert found.located_by == "takeoff"
    assert "geoid_height_m" in caplog.text


@pytest.mark.parametrize(
    ("height_of", "profile", "altitude_m"),
    [
        (lambda north: np.where(north > 20, -9999, 500), {"nodata": -9999}, 560),
        (lambda north: np.where(north > 20, -32768, 500), {"dtype": "int16"}, 560),
        (lambda north: 0 * north + 500, {"cell": 0.2}, 560),
        (slope, {}, 400),
    ],
    ids=["hole", "undeclared hole", "off the edge", "underground"],
)
def test_a_ray_that_misses_the_model_falls_to_the_next_ground(
    tmp_path, height_of, profile, altitude_m
):
    model = write_model(tmp_path / "m.tif", height_of, **profile)
    assert locate(model, altitude_msl_m=altitude_m).located_by == "takeoff"


def test_a_ridge_hides_what_is_behind_it_and_grazing_it_is_uncertain(tmp_path):
    def over_a_ridge(top_m):
        model = write_model(
            tmp_path / "m.tif", lambda n: np.where(abs(n - 20) < 2, top_m, 500), cell=1
        )
        return locate(model, altitude_msl_m=560, altitude_error_m=0.1)

    hit, grazed = over_a_ridge(558), over_a_ridge(537)
    assert (metres(hit)[0], metres(grazed)[0]) == pytest.approx((18, 60), abs=1)
    assert grazed.uncertainty_m > 1.5 * over_a_ridge(500).uncertainty_m


def test_a_declared_datum_and_unit_are_believed(tmp_path):
    model = write_model(
        tmp_path / "m.tif", lambda n: slope(n) / 0.3048, "EPSG:32632+6360", unit="ft"
    )
    assert metres(locate(model, None, altitude_msl_m=560))[0] == pytest.approx(40, abs=0.2)


def test_a_model_that_cannot_be_used_is_refused(tmp_path):
    (tmp_path / "text.tif").write_text("heights")
    for model, cause in (
        (tmp_path / "absent.tif", "No such file"),
        (tmp_path / "text.tif", "not a GeoTIFF"),
        (write_model(tmp_path / "ortho.tif", slope, dtype="uint8", count=3), "a picture"),
        (write_model(tmp_path / "feet.tif", slope, "+proj=utm +zone=32 +units=us-ft"), "feet"),
    ):
        with pytest.raises(TerrainError, match=cause):
            locate(model)
    with pytest.raises(UsageError, match="--terrain-datum"):
        locate(write_model(tmp_path / "m.tif", slope), None)
