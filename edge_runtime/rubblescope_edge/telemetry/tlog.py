"""MAVLink logs: each packet follows the logging computer's time, in big-endian microseconds."""

import re
import statistics
from collections.abc import Iterator
from contextlib import suppress

from pymavlink.dialects.v20 import ardupilotmega as mav

from rubblescope_edge.clocks import utc_from
from rubblescope_edge.settings import Settings
from rubblescope_edge.telemetry.mavlink import (
    GPS_STATUS,
    HANDLERS,
    MavlinkDecoder,
    Message,
    is_autopilot,
    message_id,
)
from rubblescope_edge.telemetry.timeline import Timeline

Record = tuple[float, Message]

_STAMP_BYTES = 8
_MAGIC = re.compile(rb"[\xfd\xfe]")
_WANTED = frozenset(map(message_id, HANDLERS))
_MAX_STEP_S = (-1, 10)
_SAME_CLOCK_S = 3600


def parse_tlog(data: bytes, settings: Settings) -> Timeline:
    """On GPS time where the log has it, since the logging computer's clock may be days off."""
    records = list(_records(data))
    pulses = (m for _, m in records if m.get_type() == "HEARTBEAT" and is_autopilot(m))
    system = settings.telemetry.system_id or next((m.get_srcSystem() for m in pulses), None)
    records = [record for record in records if system in (None, record[1].get_srcSystem())]
    checked = any(message.get_type() in GPS_STATUS for _, message in records)
    decoder = MavlinkDecoder(Timeline(), settings, float("inf") if checked else 0)
    for time_s, message in _on_gps_time(records):
        if message.get_type() != "SYSTEM_TIME":
            decoder.feed(message, time_s)
    decoder.timeline.clock_offsets_s.add(0, 0)
    return decoder.timeline


def _records(data: bytes) -> Iterator[Record]:
    """pymavlink's reader decodes every packet, and mistakes the stamps after a corrupt one."""
    codec, at = mav.MAVLink(None), _STAMP_BYTES
    while found := _MAGIC.search(data, at, len(data) - 7):
        at = found.start()
        header = data[at : at + 10]
        if header[0] == 0xFE:
            kind, end = header[5], at + header[1] + 8
        else:
            kind = int.from_bytes(header[7:], "little")
            end = at + header[1] + 12 + 13 * (header[2] & mav.MAVLINK_IFLAG_SIGNED)
        # Only the next record's first byte vouches for a packet that we do not decode.
        whole = kind not in _WANTED and bool(_MAGIC.match(data, end + _STAMP_BYTES))
        if kind in _WANTED:
            with suppress(mav.MAVError):
                message = codec.decode(bytearray(data[at:end]))
                whole = True
                yield int.from_bytes(data[at - _STAMP_BYTES : at], "big") / 1e6, message
        at = end + _STAMP_BYTES if whole else at + 1


def _on_gps_time(records: list[Record]) -> list[Record]:
    """Each stretch without a jump in the log's clock has its own offset from GPS time."""
    stretches: list[list[Record]] = []
    for record in records:
        if stretches and _MAX_STEP_S[0] <= record[0] - stretches[-1][-1][0] <= _MAX_STEP_S[1]:
            stretches[-1].append(record)
        else:
            stretches.append([record])
    offsets_s = [_gps_offset_s(stretch) for stretch in stretches]
    known = [(s[0][0], o) for s, o in zip(stretches, offsets_s, strict=True) if o is not None]
    if not known:
        return records
    timed: list[Record] = []
    neighbour = known[0]
    for stretch, offset_s in zip(stretches, offsets_s, strict=True):
        if offset_s is not None:
            neighbour = (stretch[-1][0], offset_s)
        if abs(stretch[-1][0] - neighbour[0]) <= _SAME_CLOCK_S:  # or nothing can date it
            timed += [(stamp_s + neighbour[1], message) for stamp_s, message in stretch]
    return timed


def _gps_offset_s(stretch: list[Record]) -> float | None:
    offsets_s = [
        message.time_unix_usec / 1e6 - stamp_s
        for stamp_s, message in stretch
        if message.get_type() == "SYSTEM_TIME" and utc_from(message.time_unix_usec / 1e6)
    ]
    return statistics.median_low(offsets_s) if offsets_s else None
