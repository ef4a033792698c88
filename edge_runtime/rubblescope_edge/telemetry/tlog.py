"""MAVLink logs: each packet follows the logging computer's time, in big-endian microseconds."""

import math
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
_MAX_JITTER_S = 0.5
_SAME_CLOCK_S = 3600


def parse_tlog(data: bytes, settings: Settings) -> Timeline:
    """On GPS time where the log has it, since the logging computer's clock may be days off."""
    records = list(_records(data))
    pulses = (m for _, m in records if m.get_type() == "HEARTBEAT" and is_autopilot(m))
    system = settings.telemetry.system_id or next((m.get_srcSystem() for m in pulses), None)
    records = [record for record in records if system in (None, record[1].get_srcSystem())]
    checked = any(message.get_type() in GPS_STATUS for _, message in records)
    decoder = MavlinkDecoder(Timeline(), settings, float("inf") if checked else 0)
    for stretch in _on_gps_time(_stretches(records)):
        decoder.restart_clocks()
        for time_s, message in stretch:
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


def _stretches(records: list[Record]) -> list[list[Record]]:
    """Cut the log wherever its clock jumps, by itself or against GPS time."""
    stretches: list[list[Record]] = []
    last_s, last_offset_s = -math.inf, None
    for record in records:
        offset_s = _gps_offset_s(record)
        jumped = not _MAX_STEP_S[0] <= record[0] - last_s <= _MAX_STEP_S[1]
        if offset_s is not None and last_offset_s is not None:
            jumped |= abs(offset_s - last_offset_s) > _MAX_JITTER_S
        if jumped:
            stretches.append([])
            last_offset_s = None
        stretches[-1].append(record)
        last_s, last_offset_s = record[0], last_offset_s if offset_s is None else offset_s
    return stretches


def _on_gps_time(stretches: list[list[Record]]) -> Iterator[list[Record]]:
    """Each stretch has its own offset from GPS time, or borrows its neighbour's."""
    offsets_s = [
        [o for r in stretch if (o := _gps_offset_s(r)) is not None] for stretch in stretches
    ]
    known = (
        (s[0][0], statistics.median_low(o)) for s, o in zip(stretches, offsets_s, strict=True) if o
    )
    if not (neighbour := next(known, None)):
        yield from stretches
        return
    for stretch, its_offsets_s in zip(stretches, offsets_s, strict=True):
        if its_offsets_s:
            neighbour = (stretch[-1][0], statistics.median_low(its_offsets_s))
        if abs(stretch[-1][0] - neighbour[0]) <= _SAME_CLOCK_S:  # or nothing can date it
            yield [(stamp_s + neighbour[1], message) for stamp_s, message in stretch]


def _gps_offset_s(record: Record) -> float | None:
    stamp_s, message = record
    if message.get_type() == "SYSTEM_TIME" and utc_from(posix_s := message.time_unix_usec / 1e6):
        return float(posix_s - stamp_s)
    return None
