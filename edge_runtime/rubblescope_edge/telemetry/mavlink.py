"""What MAVLink messages say about the pose."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as mav

from rubblescope.geodesy import Place, valid_place
from rubblescope_edge.clocks import RemoteClock, utc_from
from rubblescope_edge.poses import Attitude, Pose
from rubblescope_edge.settings import GimbalFrame, Settings
from rubblescope_edge.telemetry.timeline import Gimbal, Timeline
from rubblescope_edge.telemetry.zoom import ZoomReports

Message = Any

GPS_STATUS = ("GPS_RAW_INT", "GPS2_RAW")
_GPS_STATUS_AGE_S = 5.0
_GPS_STATUS_WAIT_S = 1.5
_LANDED_STATE_AGE_S = 5.0
_SURELY_AIRBORNE_M = 5.0
_TERRAIN_REPORT_RANGE_M = 100.0
_UNKNOWN_DOP = 65535
_ERROR_PER_DOP_M = 2.0
# Oldest to newest. Once a newer one is heard, the older are ignored.
_GIMBAL_MESSAGES = ("MOUNT_STATUS", "MOUNT_ORIENTATION", "GIMBAL_DEVICE_ATTITUDE_STATUS")
_FROM_ANY_COMPONENT = (*_GIMBAL_MESSAGES, "CAMERA_SETTINGS", "CAMERA_FOV_STATUS", "DISTANCE_SENSOR")
_DEVICE_FIELDS = ("gimbal_device_id", "camera_device_id")
_YAW_LOCK, _YAW_FROM_HEADING, _YAW_FROM_NORTH = 16, 32, 64
_FRAME_BY_FLAGS: dict[int, GimbalFrame] = {_YAW_FROM_HEADING: "heading", _YAW_FROM_NORTH: "north"}
_MAX_ALTITUDE_DISPUTE_M = 100.0


class MavlinkDecoder:
    """Follows one autopilot and its gimbal and camera, and writes to a timeline."""

    def __init__(
        self, timeline: Timeline, settings: Settings, gps_status_wait_s: float = _GPS_STATUS_WAIT_S
    ) -> None:
        """A sender with no GPS status at all is believed after `gps_status_wait_s`."""
        self.timeline = timeline
        self.autopilot: tuple[int, int] | None = None
        """Its system and component."""
        self._settings, self._gps_status_wait_s = settings, gps_status_wait_s
        self._identified = self._disarmed = False
        self._clocks: defaultdict[str, RemoteClock] = defaultdict(RemoteClock)
        self._last_stamped: dict[str, Message] = {}
        self._arrived_s = 0.0
        self._zoom = ZoomReports(settings.camera)
        self._senders: dict[str, tuple[int, int]] = {}
        self._receivers: dict[str, tuple[float, Message]] = {}
        self._first_position_s: float | None = None
        self._position: Message = None
        self._landed_state_s = -math.inf
        self._gimbal_rank = 0

    def feed(self, message: Message, arrived_s: float) -> bool:
        """Take any message. True if it is one that we follow."""
        kind = message.get_type()
        if kind not in HANDLERS or not self._follows(kind, message):
            return False
        self._arrived_s = arrived_s
        HANDLERS[kind](self, message, self._time_of(kind, message, arrived_s))
        return True

    def restart_clocks(self) -> None:
        """Say that the clock of arrival has jumped."""
        self._clocks.clear()

    def _time_of(self, kind: str, message: Message, arrived_s: float) -> float:
        """Some bridges stamp nothing, or everything alike. Others repeat their last message."""
        if not (stamp_ms := getattr(message, "time_boot_ms", None)):
            return arrived_s
        last, self._last_stamped[kind] = self._last_stamped.get(kind), message
        if last and last.time_boot_ms == stamp_ms and last.to_dict() != message.to_dict():
            self._clocks.pop(kind, None)
        return self._clocks[kind].local_s(stamp_ms / 1000, arrived_s)

    def _follows(self, kind: str, message: Message) -> bool:
        system, component = sender = (message.get_srcSystem(), message.get_srcComponent())
        if self._settings.telemetry.system_id not in (None, system):
            return False
        if kind == "HEARTBEAT" and not is_autopilot(message):
            return False
        if not self._identified and kind == "HEARTBEAT":
            self.autopilot, self._identified = sender, True
        elif not self.autopilot and kind in (*GPS_STATUS, "GLOBAL_POSITION_INT"):
            self.autopilot = sender  # until a heartbeat says, which some bridges never pass on
        if kind not in _FROM_ANY_COMPONENT or not self.autopilot:
            return sender == self.autopilot
        if system != self.autopilot[0]:
            return False
        if kind == "DISTANCE_SENSOR" and message.orientation != mav.MAV_SENSOR_ROTATION_PITCH_270:
            return False
        device = next((getattr(message, n) for n in _DEVICE_FIELDS if hasattr(message, n)), 0)
        return self._senders.setdefault(kind, (component, device)) == (component, device)

    def _on_heartbeat(self, message: Message, time_s: float) -> None:
        self._disarmed = not message.base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED
        self._infer_landed(time_s)

    def _infer_landed(self, time_s: float) -> None:
        """Where the autopilot does not say, disarmed and low is landed."""
        if abs(time_s - self._landed_state_s) > _LANDED_STATE_AGE_S:
            high = self._position and self._position.relative_alt / 1000 > _SURELY_AIRBORNE_M
            self.timeline.landed.add(time_s, True if self._disarmed and not high else None)

    def _on_extended_sys_state(self, message: Message, time_s: float) -> None:
        if message.landed_state != mav.MAV_LANDED_STATE_UNDEFINED:
            self._landed_state_s = time_s
            self.timeline.landed.add(time_s, message.landed_state == mav.MAV_LANDED_STATE_ON_GROUND)

    def _on_system_time(self, message: Message, time_s: float) -> None:
        if utc_from(posix_s := message.time_unix_usec / 1e6):
            self.timeline.clock_offsets_s.add(time_s, posix_s - time_s)

    def _on_gps_status(self, message: Message, time_s: float) -> None:
        self._receivers[message.get_type()] = (time_s, message)
        if not self._receiver_with_fix():
            self.timeline.fixes.add(time_s, None)

    def _on_global_position_int(self, message: Message, time_s: float) -> None:
        """It has no flag of its own, and keeps travelling after the fix is lost."""
        self._position = message
        if self._first_position_s is None:
            self._first_position_s = time_s
        receiver = self._receiver_with_fix()
        unchecked = (
            not self._receivers and time_s - self._first_position_s >= self._gps_status_wait_s
        )
        place = _place(message.lat, message.lon) if receiver or unchecked else None
        self.timeline.fixes.add(time_s, _fix(place, message, receiver) if place else None)
        self._infer_landed(time_s)

    def _receiver_with_fix(self) -> Message:
        for heard_s, status in self._receivers.values():
            if abs(self._arrived_s - heard_s) <= _GPS_STATUS_AGE_S and status.fix_type >= 3:
                return status
        return None

    def _on_home_position(self, message: Message, time_s: float) -> None:
        self.timeline.homes.add(time_s, _place(message.latitude, message.longitude))

    def _on_attitude(self, message: Message, time_s: float) -> None:
        attitude = Attitude(*map(math.degrees, (message.yaw, message.pitch, message.roll)))
        self.timeline.attitudes.add(time_s, attitude if attitude.valid else None)

    def _on_gimbal_device_attitude_status(self, message: Message, time_s: float) -> None:
        flags = message.flags & (_YAW_FROM_HEADING | _YAW_FROM_NORTH)
        flags = flags or (_YAW_FROM_NORTH if message.flags & _YAW_LOCK else _YAW_FROM_HEADING)
        usable = 0.5 < math.hypot(*message.q) < 2
        attitude = Attitude.from_quaternion(*message.q) if usable else Attitude(math.nan)
        self._add_gimbal(message, time_s, attitude, _FRAME_BY_FLAGS.get(flags))

    def _on_mount_orientation(self, message: Message, time_s: float) -> None:
        # An absent yaw_absolute decodes as 0, so the relative yaw goes first.
        relative = math.isfinite(message.yaw)
        yaw_deg = message.yaw if relative else message.yaw_absolute or math.nan
        attitude = Attitude(yaw_deg, message.pitch, message.roll)
        self._add_gimbal(message, time_s, attitude, "heading" if relative else "north")

    def _on_mount_status(self, message: Message, time_s: float) -> None:
        centidegrees = (message.pointing_c, message.pointing_a, message.pointing_b)
        attitude = Attitude(*(angle / 100 for angle in centidegrees))
        self._add_gimbal(message, time_s, attitude, "heading")

    def _add_gimbal(
        self, message: Message, time_s: float, attitude: Attitude, frame: GimbalFrame | None
    ) -> None:
        if (rank := _GIMBAL_MESSAGES.index(message.get_type())) < self._gimbal_rank:
            return
        told = self._settings.telemetry.gimbal_frame
        if attitude.valid and (frame := told or frame):
            self._gimbal_rank = rank
            # Older ArduPilot fills MOUNT_STATUS with servo angles for some mounts, unmarked.
            unsure = not told and message.get_type() == "MOUNT_STATUS"
            self.timeline.gimbals.add(time_s, Gimbal(attitude, frame, unsure))
        elif rank == self._gimbal_rank:
            self.timeline.gimbals.add(time_s, None)

    def _on_camera_settings(self, message: Message, time_s: float) -> None:
        self._zoom.take_level(message.zoomLevel)
        self._add_zoom(time_s)

    def _on_camera_fov_status(self, message: Message, time_s: float) -> None:
        self._zoom.take_hfov(message.hfov)
        self._add_zoom(time_s)

    def _add_zoom(self, time_s: float) -> None:
        self.timeline.hfovs_deg.add(time_s, self._zoom.unzoomed_hfov_deg)
        self.timeline.zooms.add(time_s, self._zoom.factor)

    def _on_distance_sensor(self, message: Message, time_s: float) -> None:
        in_range = message.min_distance < message.current_distance < message.max_distance
        valid = in_range and message.signal_quality != 1
        self.timeline.ranges_m.add(time_s, message.current_distance / 100 if valid else None)

    def _on_terrain_report(self, message: Message, time_s: float) -> None:
        """A ground station can ask for a report on any place."""
        place = _place(message.lat, message.lon)
        vehicle = self._position and _place(self._position.lat, self._position.lon)
        if place and vehicle and place.distance_m(vehicle) <= _TERRAIN_REPORT_RANGE_M:
            valid = message.spacing > 0 and math.isfinite(message.terrain_height)
            self.timeline.terrain_heights_m.add(time_s, message.terrain_height if valid else None)


HANDLERS: dict[str, Callable[[MavlinkDecoder, Message, float], None]] = {
    "HEARTBEAT": MavlinkDecoder._on_heartbeat,
    "EXTENDED_SYS_STATE": MavlinkDecoder._on_extended_sys_state,
    "SYSTEM_TIME": MavlinkDecoder._on_system_time,
    "GPS_RAW_INT": MavlinkDecoder._on_gps_status,
    "GPS2_RAW": MavlinkDecoder._on_gps_status,
    "GLOBAL_POSITION_INT": MavlinkDecoder._on_global_position_int,
    "HOME_POSITION": MavlinkDecoder._on_home_position,
    "ATTITUDE": MavlinkDecoder._on_attitude,
    "GIMBAL_DEVICE_ATTITUDE_STATUS": MavlinkDecoder._on_gimbal_device_attitude_status,
    "MOUNT_ORIENTATION": MavlinkDecoder._on_mount_orientation,
    "MOUNT_STATUS": MavlinkDecoder._on_mount_status,
    "CAMERA_SETTINGS": MavlinkDecoder._on_camera_settings,
    "CAMERA_FOV_STATUS": MavlinkDecoder._on_camera_fov_status,
    "DISTANCE_SENSOR": MavlinkDecoder._on_distance_sensor,
    "TERRAIN_REPORT": MavlinkDecoder._on_terrain_report,
}


def message_id(kind: str) -> int:
    """The number of a message type."""
    return int(getattr(mav, f"MAVLINK_MSG_ID_{kind}"))


def is_autopilot(heartbeat: Message) -> bool:
    """Ground stations, gimbals and companion computers send heartbeats too."""
    others = (mav.MAV_TYPE_GCS, mav.MAV_TYPE_GIMBAL, mav.MAV_TYPE_ANTENNA_TRACKER)
    return heartbeat.autopilot != mav.MAV_AUTOPILOT_INVALID and heartbeat.type not in others


def _place(lat_e7: int, lon_e7: int) -> Place | None:
    return valid_place(lat_e7 / 1e7, lon_e7 / 1e7)


def _fix(place: Place, position: Message, receiver: Message) -> Pose:
    above_sea_m = position.alt / 1000
    above_ellipsoid_m = position_error_m = altitude_error_m = None
    if receiver:
        # An extension field that is absent decodes as 0.
        if getattr(receiver, "alt_ellipsoid", 0):
            above_ellipsoid_m = above_sea_m + (receiver.alt_ellipsoid - receiver.alt) / 1000
        by_dop_m = receiver.eph / 100 * _ERROR_PER_DOP_M if receiver.eph != _UNKNOWN_DOP else 0
        position_error_m = getattr(receiver, "h_acc", 0) / 1000 or by_dop_m or None
        altitude_error_m = getattr(receiver, "v_acc", 0) / 1000 or None
        # Just after its first fix, ArduPilot still counts from where it was switched on.
        if receiver.alt and abs(position.alt - receiver.alt) / 1000 > _MAX_ALTITUDE_DISPUTE_M:
            above_sea_m = above_ellipsoid_m = None
    return Pose(
        *place,
        height_above_home_m=position.relative_alt / 1000,
        altitude_msl_m=above_sea_m,
        altitude_ellipsoid_m=above_ellipsoid_m,
        position_error_m=position_error_m,
        altitude_error_m=altitude_error_m,
    )
