"""Byte streams over UDP, TCP and serial ports."""

import re
import socket
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from rubblescope.errors import UsageError

_READ_TIMEOUT_S = 0.2
_CONNECT_TIMEOUT_S = 2.0
_NETWORK = re.compile(r"(udp|udpin|udpout|tcp):(?://)?(?:\[(.*)\]:|([^:/]*):)?(\d{1,5})/?", re.I)
_SERIAL = re.compile(r"(?:serial:(?://)?(.+?)|(/dev/.+?|COM\d+))(?:[:,](\d{3,8}))?", re.I)
_SCHEME = re.compile(r"(nmea|udp\w*|tcp\w*|serial):|[a-z]{2,}://", re.I)
_DEFAULT_BAUD = {False: 57_600, True: 9600}
_FORMS = "udp:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT or /dev/PORT:BAUD, after nmea: for NMEA"


class Link(Protocol):
    """Every method raises `OSError` once the link is gone."""

    def read(self) -> bytes:
        """What has arrived, or nothing after a short wait."""

    def write(self, data: bytes) -> None:
        """Send without waiting long."""

    def close(self) -> None:
        """Release the port."""


@dataclass(frozen=True)
class LinkAddress:
    """A live telemetry source."""

    transport: str
    where: str
    number: int
    """The port or the baud rate."""
    nmea: bool

    @classmethod
    def parse(cls, text: str) -> "LinkAddress | None":
        """None where the text names a file."""
        nmea = text.lower().startswith("nmea:")
        rest = text[5:] if nmea else text
        if (found := _NETWORK.fullmatch(rest)) and 0 < int(found[4]) < 2**16:
            transport = found[1].lower().removesuffix("in")
            return cls(transport, found[2] or found[3] or "127.0.0.1", int(found[4]), nmea)
        if (found := _SERIAL.fullmatch(rest)) and not re.match("/dev/(shm/|fd/|stdin)", rest):
            return cls("serial", found[1] or found[2], int(found[3] or _DEFAULT_BAUD[nmea]), nmea)
        if _SCHEME.match(text):
            raise UsageError(f"live telemetry must be given as {_FORMS}")
        return None

    def open(self) -> Link:
        """Raises `OSError`."""
        if self.transport == "serial":
            return _SerialLink(self.where, self.number)
        return (_TcpLink if self.transport == "tcp" else _UdpLink)(self)

    def __str__(self) -> str:
        return f"{self.transport}:{self.where}:{self.number}"


class _UdpLink:
    """`udp` listens, and answers whoever spoke last. `udpout` speaks first."""

    def __init__(self, address: LinkAddress) -> None:
        family, *_, endpoint = socket.getaddrinfo(
            address.where, address.number, type=socket.SOCK_DGRAM
        )[0]
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        self._socket.settimeout(_READ_TIMEOUT_S)
        self._peer = endpoint if address.transport == "udpout" else None
        try:
            (self._socket.connect if self._peer else self._socket.bind)(endpoint)
        except OSError:
            self.close()
            raise

    def read(self) -> bytes:
        with suppress(TimeoutError, ConnectionError):
            data, self._peer = self._socket.recvfrom(65_536)
            return data
        return b""

    def write(self, data: bytes) -> None:
        with suppress(ConnectionError):  # nobody listens yet
            if self._peer:
                self._socket.sendto(data, self._peer)

    def close(self) -> None:
        self._socket.close()


class _TcpLink:
    def __init__(self, address: LinkAddress) -> None:
        self._socket = socket.create_connection((address.where, address.number), _CONNECT_TIMEOUT_S)
        self._socket.settimeout(_READ_TIMEOUT_S)

    def read(self) -> bytes:
        with suppress(TimeoutError):
            if data := self._socket.recv(65_536):
                return data
            raise ConnectionError("the other end hung up")
        return b""

    def write(self, data: bytes) -> None:
        with suppress(TimeoutError):  # a sender that never reads
            self._socket.sendall(data)

    def close(self) -> None:
        self._socket.close()


class _SerialLink:
    def __init__(self, port: str, baud: int) -> None:
        import serial

        self._port = serial.Serial(
            port, baud, timeout=_READ_TIMEOUT_S, write_timeout=_READ_TIMEOUT_S
        )
        self._full = serial.SerialTimeoutException

    def read(self) -> bytes:
        return bytes(self._port.read(max(1, self._port.in_waiting)))

    def write(self, data: bytes) -> None:
        with suppress(self._full):
            self._port.write(data)

    def close(self) -> None:
        self._port.close()
