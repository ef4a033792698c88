"""Sending the journal's alerts to the broker."""

import json
import logging
import queue
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode

from rubblescope.broker import MAX_RETRY_DELAY_S, BrokerAddress, connect, disconnect
from rubblescope.errors import BrokerError, JournalError, cause_of
from rubblescope.journal import Journal
from rubblescope.topics import alerts_topic, health_topic, status_topic

logger = logging.getLogger(__name__)

IN_FLIGHT = 20
PATIENCE_S = 5.0
_CLOSING_RETRY_S = 0.5


@dataclass(frozen=True)
class _Ack:
    message_id: int
    reason: ReasonCode


_Event = _Ack | Literal["wake", "lost"]


class Publisher:
    """Publishes at QoS 1 from a thread of its own, and reconnects for as long as it is open.

    The journal is the only queue: each connection gets a new client, and starts from the oldest
    alert without an acknowledgement. paho's callbacks only post events to the thread.
    """

    def __init__(self, journal: Journal, address: BrokerAddress, vehicle: str) -> None:
        self._journal, self._address, self._vehicle = journal, address, vehicle
        self._events: queue.SimpleQueue[_Event] = queue.SimpleQueue()
        self._closing = threading.Event()
        self._deadline = float("inf")
        self._reached_while_closing = False
        self._last_complaint = ""
        self._health: Mapping[str, object] | None = None
        self._thread = threading.Thread(target=self._keep_sending, name="publisher", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        """Say that the journal has grown. This never blocks."""
        self._events.put("wake")

    def report(self, health: Mapping[str, object]) -> None:
        """Keep this retained on the health topic. Only a change is sent, and never a backlog."""
        if health != self._health:
            self._health = health
            self.wake()

    def close(self) -> None:
        """Send what is left, and give up once nothing has been accepted for `PATIENCE_S`."""
        self._deadline = time.monotonic() + PATIENCE_S
        self._closing.set()
        self.wake()
        self._thread.join()

    def _keep_sending(self) -> None:
        while True:
            try:
                self._use_one_connection()
                return
            except Exception as error:  # whatever it is, this thread must outlive it
                self._complain(f"{cause_of(error)}. Alerts wait in the journal")
            if self._closing.wait(MAX_RETRY_DELAY_S):
                if time.monotonic() > self._deadline or self._all_sent():
                    return
                time.sleep(_CLOSING_RETRY_S)

    def _use_one_connection(self) -> None:
        # A queue per connection, since the next client uses the same message ids again.
        events = self._events = queue.SimpleQueue[_Event]()
        status_at = status_topic(self._vehicle)

        def prepare(client: Client) -> None:
            client.will_set(status_at, "offline", qos=1, retain=True)
            client.on_publish = lambda _client, _data, message_id, reason, _properties: events.put(
                _Ack(message_id, reason)
            )
            client.on_disconnect = lambda *_: events.put("lost")

        client = connect(self._address, f"vehicle-{self._journal.id}", prepare)
        last_status = "offline"
        try:
            logger.info("Connected to %s", self._address)
            self._last_complaint = ""
            if not self._reached_while_closing and self._closing.is_set():
                # On a slow link, connecting alone can use up the patience.
                self._reached_while_closing = True
                self._deadline = time.monotonic() + PATIENCE_S
            client.publish(status_at, "online", qos=1, retain=True)
            self._send_alerts(client)
            last_status = "stopped"
        finally:
            with suppress(RuntimeError):  # paho's word for a link that has dropped
                client.publish(status_at, last_status, qos=1, retain=True).wait_for_publish(1)
            disconnect(client)

    def _send_alerts(self, client: Client) -> None:
        in_flight: dict[int, int] = {}
        cursor, health = 0, None
        while time.monotonic() < self._deadline:
            closing = self._closing.is_set()  # read first: no alert is appended after it is set
            unsent = self._journal.alerts(cursor, unsent_only=True, page=IN_FLIGHT)
            for alert in islice(unsent, IN_FLIGHT - len(in_flight)):
                message = client.publish(alerts_topic(alert.vehicle), alert.to_geojson(), qos=1)
                in_flight[message.mid] = cursor = alert.seq
            if health != self._health:
                health = self._health
                client.publish(health_topic(self._vehicle), json.dumps(health), qos=1, retain=True)
            if closing and not in_flight:
                return
            events = self._next_events()
            acks = [e for e in events if isinstance(e, _Ack) and e.message_id in in_flight]
            self._record({in_flight.pop(ack.message_id): ack.reason for ack in acks})
            if "lost" in events or not client.is_connected():
                raise BrokerError(f"lost broker {self._address}")

    def _next_events(self) -> list[_Event]:
        events = []
        with suppress(queue.Empty):
            events.append(self._events.get(timeout=1))
            while True:
                events.append(self._events.get_nowait())
        return events

    def _record(self, answers: dict[int, ReasonCode]) -> None:
        for reason in answers.values():
            if reason.is_failure:
                self._complain(
                    f"broker {self._address} refuses alerts ({reason}). They stay in the journal"
                )
        if accepted := [seq for seq, reason in answers.items() if not reason.is_failure]:
            self._journal.mark_sent(accepted)
            if self._closing.is_set():
                self._deadline = time.monotonic() + PATIENCE_S

    def _all_sent(self) -> bool:
        with suppress(JournalError):
            return not self._journal.count_unsent()
        return False

    def _complain(self, complaint: str) -> None:
        if complaint != self._last_complaint:
            logger.warning("%s", complaint)
        self._last_complaint = complaint
