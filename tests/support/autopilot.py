"""MAVLink as an autopilot sends it, from pymavlink's encoder."""

import math

from pymavlink.dialects.v20 import ardupilotmega as mav
from scipy.spatial.transform import Rotation

from support.flights import ORIGIN

LAT, LON = ORIGIN


def message(kind, system=1, component=1, **fields):
    """As it arrives. Fields that are left out are zero."""
    cls = getattr(mav, f"MAVLink_{kind.lower()}_message")
    lengths = dict(zip(cls.ordered_fieldnames, cls.array_lengths, strict=True))
    blank = {name: [0] * lengths[name] if lengths[name] else 0 for name in cls.fieldnames}
    link = mav.MAVLink(None, system, component)
    return link.decode(bytearray(cls(**blank | fields).pack(link)))


def heartbeat(armed=True, **changes):
    return message("HEARTBEAT", **{"type": 2, "autopilot": 3, "base_mode": 128 * armed} | changes)


def gps(fix_type=3, **changes):
    return message("GPS_RAW_INT", **{"fix_type": fix_type, "eph": 100} | changes)


def position(lat=LAT, lon=LON, height_m=60, **changes):
    fields = {"lat": round(lat * 1e7), "lon": round(lon * 1e7), "relative_alt": 1000 * height_m}
    return message("GLOBAL_POSITION_INT", **fields | {"alt": 1000 * (500 + height_m)} | changes)


def attitude(yaw_deg=0, pitch_deg=0, roll_deg=0):
    yaw, pitch, roll = map(math.radians, (yaw_deg, pitch_deg, roll_deg))
    return message("ATTITUDE", yaw=yaw, pitch=pitch, roll=roll)


def gimbal(yaw_deg, pitch_deg, flags, component=154):
    x, y, z, w = Rotation.from_euler("ZYX", [yaw_deg, pitch_deg, 0], degrees=True).as_quat()
    return message("GIMBAL_DEVICE_ATTITUDE_STATUS", 1, component, flags=flags, q=[w, x, y, z])


def wire(*messages):
    return b"".join(bytes(each.get_msgbuf()) for each in messages)


def tlog(*records):
    """From (seconds, message) pairs."""
    return b"".join(round(1e6 * time_s).to_bytes(8, "big") + wire(each) for time_s, each in records)
