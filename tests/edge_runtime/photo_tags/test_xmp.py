import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL.ExifTags import Base

from rubblescope_edge import Attitude, Locator, Settings, open_source
from rubblescope_edge.photo_tags import read_tags
from rubblescope_edge.photo_tags.xmp import Xmp
from support.flights import ORIGIN, metres
from support.pictures import RED, save_photo, speckled, xmp_packet

NADIR = {"RelativeAltitude": "+60", "GimbalYawDegree": "0", "GimbalPitchDegree": "-90"}
LENS = {Base.FocalLengthIn35mmFilm: 24}


@pytest.mark.parametrize(
    ("attributes", "elements"),
    [
        ('xmlns:d="dji" d:GimbalYawDegree="+30" d:GimbalPitchDegree="-60"', ""),
        (
            'xmlns:p="parrot"',
            "<p:CameraYawDegree>30</p:CameraYawDegree>"
            "<p:CameraPitchDegree>-120/2</p:CameraPitchDegree>",
        ),
        ('xmlns:C="http://pix4d.com/camera/1.0/" C:Yaw="30" C:Pitch="30" C:Roll="0"', ""),
        (
            'xmlns:s="skydio"',
            '<s:VehicleOrientationNED s:Yaw="1" s:Pitch="2"/>'
            '<s:CameraOrientationNED s:Yaw="30" s:Pitch="-60"/>',
        ),
    ],
    ids=["DJI", "Parrot", "Pix4D", "Skydio"],
)
def test_one_direction_in_each_makers_words(attributes, elements):
    gimbal = Xmp(b"padding" + xmp_packet(attributes, elements) + b"\0\0").pose().gimbal
    assert gimbal == pytest.approx(Attitude(30, -60, 0), abs=1e-6)


@given(st.binary(max_size=40), st.integers(0, 400))
def test_a_damaged_packet_gives_less_and_no_error(junk, at):
    packet = xmp_packet('xmlns:d="dji" d:GpsLatitude="1.5" d:DewarpData="1;2,2,0,0,0,0,0,0,0"')
    xmp = Xmp(packet[:at] + junk + packet[at:])
    assert xmp.pose().gimbal is None
    assert xmp.lens(None) is None


def test_entities_are_not_expanded():
    bomb = b'<!DOCTYPE x [<!ENTITY a "46">]>' + xmp_packet('xmlns:d="d" d:GpsLatitude="&a;"')
    assert Xmp(bomb).pose().lat is None


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (6, -1), (3, 2), (8, 1)])
@pytest.mark.parametrize(("details", "camera"), [(LENS, {}), (None, {"hfov_deg": 71.6})])
def test_turning_a_photo_upright_does_not_move_what_it_shows(
    tmp_path, orientation, turns, details, camera
):
    sensor = np.zeros((300, 400, 3), np.uint8)
    sensor[46:54, 296:304] = 255
    exif = {Base.Orientation: orientation}
    [frame] = open_source(save_photo(tmp_path / "1.jpg", sensor, *ORIGIN, exif, details, **NADIR))
    assert frame.pixels.shape == np.rot90(sensor, turns).shape
    y, x = np.argwhere(frame.pixels[..., 0] > 127).mean(0) + 0.5
    assert metres(Locator(Settings(camera=camera)).view(frame).locate(x, y)) == pytest.approx(
        (21.6, 21.6), abs=0.1
    )


@pytest.mark.parametrize(
    "details",
    [{Base.DigitalZoomRatio: 2.0}, {Base.ExifImageWidth: 4000, Base.ExifImageHeight: 2250}],
    ids=["zoomed", "cropped"],
)
def test_a_photo_whose_lens_tags_no_longer_hold_is_placed_at_the_vehicle(tmp_path, details):
    photo = save_photo(tmp_path / "1.jpg", speckled(RED), *ORIGIN, details=LENS | details, **NADIR)
    [frame] = open_source(photo)
    assert Locator().view(frame).locate(1, 1).located_by == "vehicle"


def test_each_real_altitude_goes_to_its_datum(real_data):
    rtk, barometric, fixed_wing = (
        read_tags(real_data / "flights" / name)
        for name in ("p4rtk/100_0005_0018.tif", "brighton/DJI_0018.JPG", "sensefly/IMG_0446.jpg")
    )
    assert rtk.pose.place == (24.68027804, 120.9517016)
    assert (rtk.pose.altitude_msl_m, rtk.pose.altitude_ellipsoid_m) == (None, 186.57)
    assert rtk.lens.focal_px(1368, 912) == pytest.approx(3657.02 / 4)
    assert (barometric.pose.altitude_msl_m, barometric.pose.height_above_home_m) == (None, 39.8)
    altitudes_m = (fixed_wing.pose.altitude_msl_m, fixed_wing.pose.altitude_ellipsoid_m)
    assert altitudes_m == pytest.approx((313.99, 281.69), abs=0.01)
    assert (fixed_wing.pose.gimbal, str(fixed_wing.time)) == (None, "2013-06-04 17:38:03+00:00")


@pytest.mark.parametrize(
    "attributes",
    [
        'xmlns:d="dji" d:GimbalYawDegree="+0.00" d:GimbalPitchDegree="+0.00"',
        'xmlns:C="http://pix4d.com/camera/1.0" xmlns:DLS="micasense" DLS:Yaw="2.9" DLS:Pitch="0.1"',
    ],
    ids=["placeholders", "a light sensor's"],
)
def test_angles_that_are_not_the_cameras_are_not_used(attributes):
    assert Xmp(xmp_packet(attributes)).pose().gimbal is None
