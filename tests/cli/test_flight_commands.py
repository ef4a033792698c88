import json
import os
import signal
import socket
import subprocess
import threading

import cv2
import pytest

from rubblescope.geodesy import Place
from rubblescope_sim import DEMO_BUNDLE
from support.autopilot import attitude, gimbal, gps, heartbeat, position, wire
from support.command import COMMAND, objects, rubblescope, without
from support.flights import FIRE, ORIGIN, SIZE, metres, photo_over
from support.mosquitto import free_port, wait_until
from support.pictures import save_photo
from support.rtsp import Camera, Mediamtx, encode

NADIR = {"RelativeAltitude": 60, "GimbalYawDegree": 0, "GimbalPitchDegree": -90}


@pytest.fixture
def photo(tmp_path):
    return save_photo(
        tmp_path / "photos/1.jpg", photo_over([(FIRE, 0, 20)]).pixels, *ORIGIN, **NADIR
    )


def test_locate_gives_the_vehicle_until_it_knows_the_lens(photo):
    [unknown] = objects(rubblescope("locate", photo, "--pixel", "960,0", "--json").stdout)
    assert (unknown["located_by"], unknown["reason"]) == ("vehicle", "the field of view is unknown")
    [known] = objects(
        rubblescope("locate", photo, "--pixel", "960,0", "--hfov", 77.32, "--json").stdout
    )
    assert metres(Place(known["lat"], known["lon"])) == pytest.approx((27, 48), abs=0.05)
    assert 10 < known["uncertainty_m"] < unknown["uncertainty_m"]


def test_track_prints_fixes_or_says_that_there_are_none(real_data, photo):
    first, *_ = objects(
        rubblescope("track", real_data / "flights/nmea/bu353s4.log", "--json").stdout
    )
    assert (first["time"], first["altitude_msl_m"]) == ("2014-12-31T03:07:19.000Z", 59.9)
    assert "46.5000000, 7.2500000  60.0 m" in rubblescope("track", photo.parent).stdout
    done = rubblescope("track", real_data / "flights/nmea/tn200.log", "--json", status=1)
    assert (done.stdout, "holds no valid fix" in done.stderr) == ("", True)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("locate photos/1.jpg --pixel 1", 2, "--pixel X,Y"),
        ("locate photos/1.jpg --pixel 4000,nan", 2, "outside the 960x540 photo"),
        ("locate photos/1.jpg --pixel 1,1 --terrain photos/1.jpg", 1, "not a GeoTIFF"),
        ("track absent.tlog", 1, "No such file"),
        ("run photos --hfov 0", 2, "camera.hfov_deg"),
        ("run photos --telemetry udp:nowhere", 2, "udp:HOST:PORT"),
        ("run photos --annotate photos/1.jpg", 2, ".mp4"),
        ("run photos/1.jpg --watch", 2, "folder"),
        ("run rtps://pilot:hunter2@camera", 1, "the source is neither"),
        ("sites", 1, "no journal"),
    ],
)
def test_errors_name_their_cause(photo, arguments, status, cause):
    assert cause in rubblescope(*arguments.split(), status=status, cwd=photo.parents[1]).stderr


@pytest.mark.parametrize(
    ("flags", "extra"), [("--telemetry udp:14550", "mavlink"), ("--terrain a.tif", "terrain")]
)
def test_a_missing_extra_is_named(photo, colour_bundle, flags, extra):
    bare = without("pymavlink", "rasterio")
    done = rubblescope(
        "run", photo, "--model", colour_bundle, *flags.split(), status=1, command=bare
    )
    assert done.stderr.endswith(f"pip install 'rubblescope[{extra}]'\n")


def test_a_run_by_settings_file_leaves_a_video_pictures_and_coverage(
    photo, colour_bundle, tmp_path
):
    (tmp_path / "s.toml").write_text(
        f"model = '{colour_bundle}'\nstate_dir = 's'\n"
        "camera.hfov_deg = 77.32\nscan.max_pixel_m = 1\n"
    )
    environment = os.environ | {"RUBBLESCOPE_CONFIG": str(tmp_path / "s.toml")}
    done = rubblescope("run", photo, "--json", "--annotate", tmp_path / "a.mp4", env=environment)
    assert "1 new site" in done.stderr
    _, shown = cv2.VideoCapture(str(tmp_path / "a.mp4")).read()
    assert shown.shape == (540, 960, 3)
    where = ("--pictures", tmp_path / "p", "--coverage", tmp_path / "c.json")
    [site] = objects(rubblescope("sites", "--json", *where, env=environment).stdout)
    assert [site] == objects(done.stdout)
    assert cv2.imread(str(tmp_path / "p" / f"{site['properties']['site']}.jpg")) is not None
    assert json.loads((tmp_path / "c.json").read_text())["features"][0]["geometry"]["coordinates"]


def test_simulate_scores_its_own_run_and_any_other_alike(tmp_path):
    [own] = objects(rubblescope("simulate", "--sites", 1, "--out", tmp_path, "--json").stdout)
    assert (own["found"], own["reported_sites"], own["synthetic"]) == (1, 1, True)
    flight = (tmp_path / "flight.mp4", "--config", tmp_path / "flight.toml", "--model", DEMO_BUNDLE)
    (tmp_path / "alerts").write_text(rubblescope("run", *flight, "--json").stdout)
    again = rubblescope("simulate", "--out", tmp_path, "--score", tmp_path / "alerts", "--json")
    assert objects(again.stdout) == [own]
    assert "exists" in rubblescope("simulate", "--sites", 1, "--out", tmp_path, status=2).stderr


def test_a_live_flight_from_camera_and_autopilot_to_broker(colour_bundle, broker, tmp_path):
    frames = (photo_over([(FIRE, 0, 20)]).pixels for _ in range(30))
    clip, server = encode(tmp_path / "clip.mp4", frames, SIZE), Mediamtx(tmp_path).start()
    port, done = free_port(), threading.Event()

    def fly():
        data = wire(heartbeat(), gps(), position(), attitude(90), gimbal(0, -90, 32))
        with socket.socket(type=socket.SOCK_DGRAM) as autopilot:
            while not done.wait(0.1):
                autopilot.sendto(data, ("127.0.0.1", port))

    def health():
        return json.loads(broker.retained("rubblescope/v/health") or "{}")

    threading.Thread(target=fly, daemon=True).start()
    camera, url = Camera(clip, server.url), server.url.replace("//", "//pilot:hunter2@")
    flags = f"--telemetry udp:{port} --hfov 77.32 --broker {broker.url} --vehicle v --json"
    command = [*COMMAND, "run", url, "--model", colour_bundle, *flags.split()]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            well = {"camera": "ok", "telemetry": "ok", "landed": None, "fallbacks": []}
            wait_until(lambda: health().items() >= well.items(), 30)
            printed = run.stdout.readline()
            server.freeze()
            wait_until(lambda: health()["camera"] == "frozen")
            run.send_signal(signal.SIGTERM)
            _, log = run.communicate(timeout=20)
        finally:
            run.kill()
            done.set()
            server.stop()
            camera.stop()
    lon, lat = json.loads(printed)["geometry"]["coordinates"]
    assert metres(Place(lat, lon)) == pytest.approx((-20, 0), abs=8)
    assert (run.returncode, broker.retained("rubblescope/v/status")) == (0, "stopped")
    assert "1 new site" in log
    assert "keyframe" in log
    assert "hunter2" not in printed + log


def test_the_flight_goes_on_when_nobody_reads_its_output(photo, colour_bundle):
    save_photo(photo.with_name("2.jpg"), photo_over([(FIRE, 0, 20)]).pixels, 10, 20)
    command = [*COMMAND, "run", photo.parent, "--model", colour_bundle]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stdout.close()
        assert b"2 new sites" in run.stderr.read()
    assert run.returncode == 0
