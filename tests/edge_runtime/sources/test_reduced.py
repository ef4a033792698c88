import pytest

from rubblescope_edge import Locator, Settings, open_source
from support.pictures import GREEN, save_photo, speckled

DOWN = {"GimbalYawDegree": 0, "GimbalPitchDegree": -90, "GimbalRollDegree": 0}
CAMERA = {"hfov_deg": 90}


@pytest.mark.parametrize(
    ("height_m", "settings", "input_size", "width"),
    [
        (None, {}, 192, 1000),  # a tile is a third of the shorter side
        (None, {}, 512, 2000),
        (None, {}, None, 4000),
        (25, {"camera": CAMERA}, 192, 500),
        (100, {"camera": CAMERA}, 192, 2000),
        (200, {"camera": CAMERA}, 192, 4000),
        (None, {"telemetry": {"source": "udp:127.0.0.1:9"}}, 192, 4000),  # it brings the height
    ],
)
def test_a_photo_is_decoded_as_finely_as_its_tiles_need(
    tmp_path, height_m, settings, input_size, width
):
    tags = DOWN | {"RelativeAltitude": height_m} if height_m else {}
    path = save_photo(tmp_path / "a.jpg", speckled(GREEN, 4000, 3200), 46, 7, **tags)
    settings = Settings(**settings)
    [frame], [full] = (open_source(path, settings, input_size=size) for size in (input_size, None))
    assert frame.pixels.shape == (width * 4 // 5, width, 3)
    here, there = (Locator(settings).view(f).locate(f.pixels.shape[1], 0) for f in (frame, full))
    assert here.place.distance_m(there.place) < 0.01
