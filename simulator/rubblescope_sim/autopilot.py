"""The MAVLink that a flight's autopilot and gimbal would send."""

import math
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path

from pymavlink.dialects.v20 import ardupilotmega as mav

from rubblescope_sim.earth import ORIGIN_LAT, ORIGIN_LON, to_degrees
from rubblescope_sim.flight import Flight

TICKS_PER_S = 10
START = datetime(2026, 1, 1, 12, tzinfo=timezone.utc)
_BOOTED_MS = 60_000
_HOME_ABOVE_SEA_M = 100
_YAW_FROM_HEADING = 32


def packets(flight: Flight, tick: int) -> Iterator[bytes]:
    """Those of one tenth of a second."""
    link, time_s = mav.MAVLink(None, 1, 1), tick / TICKS_PER_S
    state, boot_ms = flight.reported(time_s), _BOOTED_MS + round(1000 * time_s)
    lat, lon = (round(1e7 * angle) for angle in to_degrees(state.east_m, state.north_m))
    above_home, above_sea = (round(1000 * (state.height_m + m)) for m in (0, _HOME_ABOVE_SEA_M))
    messages = []
    if tick % TICKS_PER_S == 0:
        error_mm = max(1, round(1000 * flight.noise.position_m))
        home = (round(1e7 * ORIGIN_LAT), round(1e7 * ORIGIN_LON), 1000 * _HOME_ABOVE_SEA_M)
        kind = (mav.MAV_TYPE_QUADROTOR, mav.MAV_AUTOPILOT_ARDUPILOTMEGA)
        messages += [
            link.heartbeat_encode(*kind, mav.MAV_MODE_FLAG_SAFETY_ARMED, 0, mav.MAV_STATE_ACTIVE),
            link.system_time_encode(round(1e6 * (START.timestamp() + time_s)), boot_ms),
            link.extended_sys_state_encode(0, mav.MAV_LANDED_STATE_IN_AIR),
            link.gps_raw_int_encode(0, 3, lat, lon, above_sea, 90, 140, 0, 0, 14, h_acc=error_mm),
            link.home_position_encode(*home, 0, 0, 0, [1, 0, 0, 0], 0, 0, 0),
        ]
    yaw = math.remainder(math.radians(state.heading_deg), math.tau)
    pitch, roll = math.radians(state.pitch_deg) / 2, math.radians(state.roll_deg) / 2
    # The roll comes first, so that it tips a camera that looks straight down.
    (cp, cr), (sp, sr) = map(math.cos, (pitch, roll)), map(math.sin, (pitch, roll))
    turn = [cr * cp, sr * cp, cr * sp, sr * sp]
    messages += [
        # The airframe leans into its flight, and the gimbal must not be taken to lean with it.
        link.attitude_encode(boot_ms, 0.03, -0.15, yaw, 0, 0, 0),
        link.gimbal_device_attitude_status_encode(
            0, 0, boot_ms, _YAW_FROM_HEADING, turn, 0, 0, 0, 0
        ),
        link.global_position_int_encode(boot_ms, lat, lon, above_sea, above_home, 0, 0, 0, 65535),
    ]
    for link.seq, message in enumerate(messages):
        yield message.pack(link)


def write_tlog(flight: Flight, path: Path) -> None:
    """It starts with the video."""
    with path.open("wb") as log:
        for tick in range(math.ceil(flight.duration_s * TICKS_PER_S) + 1):
            stamp = round(1e6 * (START.timestamp() + tick / TICKS_PER_S)).to_bytes(8, "big")
            log.writelines(stamp + packet for packet in packets(flight, tick))
