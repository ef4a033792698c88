"""Our side of a live MAVLink link: a heartbeat, requests for telemetry, and notes to the pilot.

Nothing here can move the vehicle, its gimbal or its camera.
"""

import logging
import math
from collections import Counter

from pymavlink.dialects.v20 import ardupilotmega as mav

from rubblescope_edge.settings import Settings
from rubblescope_edge.telemetry.mavlink import MavlinkDecoder, Message, message_id
from rubblescope_edge.telemetry.timeline import Timeline

logger = logging.getLogger(__name__)

_NEEDED_HZ = {"GLOBAL_POSITION_INT": 5.0, "ATTITUDE": 10.0, "GPS_RAW_INT": 2.0}
_USEFUL_HZ = {
    "SYSTEM_TIME": 1.0,
    "EXTENDED_SYS_STATE": 1.0,
    "HOME_POSITION": 0.5,
    "GIMBAL_DEVICE_ATTITUDE_STATUS": 5.0,
    "DISTANCE_SENSOR": 2.0,
    "TERRAIN_REPORT": 1.0,
    "CAMERA_SETTINGS": 1.0,
    "CAMERA_FOV_STATUS": 1.0,
}
_RATE_WINDOW_S = 2.0
_ROUNDS_PER_BOOT = 3
_NOTE_INTERVAL_S = 5.0
_SYSTEM_UNTIL_KNOWN = 1


class MavlinkSession:
    """Bytes in and bytes out. The link and the clock are the caller's."""

    def __init__(self, timeline: Timeline, settings: Settings) -> None:
        self._decoder = MavlinkDecoder(timeline, settings)
        self._request_rates = settings.telemetry.request_rates
        self._outbox = _Outbox()
        system = settings.telemetry.system_id or _SYSTEM_UNTIL_KNOWN
        self._codec = mav.MAVLink(self._outbox, system, mav.MAV_COMP_ID_ONBOARD_COMPUTER)
        self._codec.robust_parsing = True
        self._heard: Counter[str] = Counter()
        self._heartbeat_s = self._note_s = -math.inf
        self._window_s: float | None = None
        self._rounds = self._boot_ms = 0
        self._refused = self._speaks_v1 = False
        self._note: str | None = None

    def receive(self, data: bytes, now_s: float) -> bool:
        """True if the data held a message from our vehicle."""
        heard = False
        for message in self._codec.parse_buffer(data) or ():
            if self._decoder.feed(message, now_s):
                heard = True
                self._count(message)
            elif message.get_type() == "COMMAND_ACK":
                self._check(message)
        return heard

    def tell_pilot(self, text: str) -> None:
        """Only the newest note is kept, and one goes every few seconds at most."""
        self._note = text

    def due(self, now_s: float) -> bytes:
        """What to send now."""
        if autopilot := self._decoder.autopilot:
            self._codec.srcSystem = autopilot[0]
        if now_s - self._heartbeat_s >= 1:
            self._heartbeat_s = now_s
            kind, state = mav.MAV_TYPE_ONBOARD_CONTROLLER, mav.MAV_STATE_ACTIVE
            self._codec.heartbeat_send(
                kind, mav.MAV_AUTOPILOT_INVALID, 0, 0, state, **self._version
            )
        if autopilot and self._request_rates:
            self._request_slow_messages(autopilot, now_s)
        if self._note and now_s - self._note_s >= _NOTE_INTERVAL_S:
            text, self._note, self._note_s = self._note, None, now_s
            line = text.encode("ascii", "replace")[:50]
            self._codec.statustext_send(mav.MAV_SEVERITY_NOTICE, line, **self._version)
        data = bytes(self._outbox)
        self._outbox.clear()
        return data

    @property
    def _version(self) -> dict[str, bool]:
        return {"force_mavlink1": self._speaks_v1}

    def _count(self, message: Message) -> None:
        self._heard[message.get_type()] += 1
        if message.get_type() == "HEARTBEAT":
            self._speaks_v1 = message.get_msgbuf()[0] == mav.PROTOCOL_MARKER_V1
        elif message.get_type() == "GLOBAL_POSITION_INT":
            if message.time_boot_ms < self._boot_ms - 1000:  # a reboot forgets our requests
                self._rounds = 0
            self._boot_ms = message.time_boot_ms

    def _request_slow_messages(self, autopilot: tuple[int, int], now_s: float) -> None:
        """What already comes at half the rate is left alone, to spare a shared radio link."""
        if self._window_s is None:
            self._window_s = now_s
        if (elapsed_s := now_s - self._window_s) < _RATE_WINDOW_S:
            return
        heard, self._heard, self._window_s = self._heard, Counter(), now_s
        if not heard:
            return
        self._rounds += 1
        missing = {kind: hz for kind, hz in _NEEDED_HZ.items() if not heard[kind]}
        wanted = _NEEDED_HZ | _USEFUL_HZ if self._rounds <= _ROUNDS_PER_BOOT else missing
        for kind, hz in wanted.items():
            if heard[kind] < hz * elapsed_s / 2:
                request = (mav.MAV_CMD_SET_MESSAGE_INTERVAL, 0, message_id(kind), 1e6 / hz)
                self._codec.command_long_send(*autopilot, *request, 0, 0, 0, 0, 0, **self._version)

    def _check(self, ack: Message) -> None:
        """An autopilot without a gimbal rightly denies that message. This is about the command."""
        ours = ack.command == mav.MAV_CMD_SET_MESSAGE_INTERVAL
        if ours and ack.result == mav.MAV_RESULT_UNSUPPORTED and not self._refused:
            self._refused = True
            logger.warning("The autopilot takes no rate requests; set its stream rates yourself")


class _Outbox(bytearray):
    """The file that pymavlink writes to."""

    def write(self, data: bytes) -> None:
        self.extend(data)
