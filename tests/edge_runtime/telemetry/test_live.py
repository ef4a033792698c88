import os
import socket
import time
from contextlib import closing
from datetime import datetime, timezone

import pytest
from pymavlink.dialects.v20 import ardupilotmega as mav

from rubblescope import UsageError
from rubblescope_edge import Frame, Pipeline, Pose, Settings, clocks
from rubblescope_edge.telemetry.links import LinkAddress
from rubblescope_edge.telemetry.live import LiveTelemetry
from support.autopilot import LAT, LON, gps, heartbeat, message, position, wire
from support.mosquitto import free_port, wait_until
from support.pictures import RED, speckled

FLYING = wire(heartbeat(), gps(), position())
RMC = b"$GPRMC,120000,A,4630.0,N,00715.0,E,0,0,060226,,,A\r\n"


def listening(address):
    return closing(LiveTelemetry(LinkAddress.parse(address), Settings()))


def place_now(telemetry):
    return telemetry.geotag(Frame.live(speckled(RED))).pose.place


def repeat_until(send, condition):
    wait_until(lambda: (send(), condition())[1])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("udp:14550", "udp:127.0.0.1:14550"),
        ("udpin:0.0.0.0:14550", "udp:0.0.0.0:14550"),
        ("TCP://[::1]:5760", "tcp:::1:5760"),
        ("/dev/ttyTHS1,921600", "serial:/dev/ttyTHS1:921600"),
        ("serial:///dev/ttyUSB0", "serial:/dev/ttyUSB0:57600"),
        ("nmea:COM3", "serial:COM3:9600"),
        ("flight.tlog", "None"),
    ],
)
def test_addresses(text, expected):
    assert str(LinkAddress.parse(text)) == expected


@pytest.mark.parametrize("text", ["udp:host", "tcp:host:70000", "http://host", "nmea:log.txt"])
def test_a_mistyped_address_is_not_taken_for_a_file(text):
    with pytest.raises(UsageError, match="udp:HOST:PORT"):
        LinkAddress.parse(text)


def test_udp_gives_a_position_until_the_fix_is_lost_or_stale():
    port = free_port()
    with listening(f"udp:{port}") as telemetry, socket.socket(type=socket.SOCK_DGRAM) as autopilot:

        def send(data):
            return lambda: autopilot.sendto(data, ("127.0.0.1", port))

        assert (telemetry.state, place_now(telemetry)) == ("silent", None)
        repeat_until(send(b"noise" + FLYING), lambda: place_now(telemetry) == (LAT, LON))
        repeat_until(send(wire(gps(1), position())), lambda: telemetry.state == "no fix")
        assert place_now(telemetry) is None
        repeat_until(send(FLYING), lambda: telemetry.state == "ok")
        wait_until(lambda: telemetry.state == "silent", 5)
        assert place_now(telemetry) is None


def test_udpout_speaks_first():
    with socket.socket(type=socket.SOCK_DGRAM) as autopilot:
        autopilot.bind(("127.0.0.1", 0))
        autopilot.settimeout(10)
        with listening(f"udpout:127.0.0.1:{autopilot.getsockname()[1]}") as telemetry:
            autopilot.sendto(FLYING, autopilot.recvfrom(999)[1])
            wait_until(lambda: telemetry.state == "ok")


def test_tcp_reconnects():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(10)
        with listening(f"tcp:127.0.0.1:{server.getsockname()[1]}") as telemetry:
            server.accept()[0].close()
            with server.accept()[0] as connection:
                connection.sendall(FLYING)
                wait_until(lambda: place_now(telemetry) == (LAT, LON))


@pytest.mark.parametrize(
    ("prefix", "data"), [("", FLYING), ("nmea:", RMC)], ids=["MAVLink", "NMEA"]
)
def test_serial(prefix, data):
    device, port = os.openpty()

    def trickle():
        for start in range(0, len(data), 7):
            os.write(device, data[start : start + 7])

    with listening(f"{prefix}{os.ttyname(port)}:115200") as telemetry:
        repeat_until(trickle, lambda: place_now(telemetry) == (LAT, LON))
        if prefix:  # a receiver that repeats one epoch has stopped
            repeat_until(trickle, lambda: telemetry.state == "no fix")
    os.close(device)
    os.close(port)


class Unset(datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime(1970, 1, 1, 0, 5, tzinfo=timezone.utc)


def test_a_board_in_1970_takes_gps_time_and_tells_the_pilot(colours, monkeypatch):
    monkeypatch.setattr(clocks, "datetime", Unset)
    port, alerts = free_port(), []
    settings = Settings(telemetry={"source": f"udp:{port}", "tell_pilot": True})
    data = FLYING + wire(message("SYSTEM_TIME", time_unix_usec=1_800_000_000 * 10**6))
    with (
        socket.socket(type=socket.SOCK_DGRAM) as autopilot,
        Pipeline(colours, settings=settings) as pipeline,
    ):
        while not alerts:
            autopilot.sendto(data, ("127.0.0.1", port))
            time.sleep(0.1)
            alerts = pipeline.health.telemetry == "ok" and pipeline.process(
                Frame.live(speckled(RED))
            )
        autopilot.settimeout(10)
        while (
            heard := mav.MAVLink(None).parse_buffer(autopilot.recv(999))[-1]
        ).get_type() != "STATUSTEXT":
            pass
    [alert] = alerts
    assert (alert.lat, alert.incident, f"{alert.time:%F}") == (LAT, "2027-01-15", "2027-01-15")
    assert heard.text == "Rubblescope #1: fire"


def test_without_any_clock_no_sortie_silences_another(colours, monkeypatch):
    monkeypatch.setattr(clocks, "datetime", Unset)
    alerts = []
    for _ in range(2):
        with Pipeline(colours) as pipeline:
            alerts += pipeline.process(Frame(speckled(RED), Pose(LAT, LON)))
    assert [(alert.event, alert.timed_by) for alert in alerts] == [("new", "unset-clock")] * 2
