"""Receiving alerts at a base station."""

import logging
import queue
import secrets
import weakref
from collections import OrderedDict
from contextlib import suppress

from paho.mqtt.client import Client, MQTTMessage

from rubblescope.alerts import Alert
from rubblescope.broker import ANSWER_TIMEOUT_S, BrokerAddress, connect, disconnect
from rubblescope.errors import BrokerError, cause_of
from rubblescope.topics import alerts_topic

logger = logging.getLogger(__name__)

REMEMBERED_ALERTS = 200_000
RESUME_S = 3600


class Subscription:
    """An iterator of alerts, from `subscribe`. It closes with a `with` block, or when dropped."""

    def __init__(self, broker: str, vehicle: str | None, timeout_s: float | None) -> None:
        self.address = BrokerAddress.parse(broker)
        self._timeout_s = timeout_s
        self._inbox = inbox = _Inbox(self.address, alerts_topic(vehicle))
        client = connect(self.address, f"listener-{secrets.token_hex(6)}", inbox.prepare, RESUME_S)
        self._disconnect = weakref.finalize(self, disconnect, client)
        client.on_connect = inbox.subscribe
        inbox.subscribe(client)
        with suppress(queue.Empty):
            if inbox.granted.get(timeout=ANSWER_TIMEOUT_S):
                return
        self.close()
        raise BrokerError(f"broker {self.address} did not grant a subscription to {inbox.topic}")

    def __iter__(self) -> "Subscription":
        return self

    def __next__(self) -> Alert:
        with suppress(queue.Empty):
            if alert := self._inbox.alerts.get(timeout=self._timeout_s):
                return alert
            self._inbox.alerts.put(None)  # once closed, always closed
        raise StopIteration

    def close(self) -> None:
        """Disconnect, from any thread. Iteration ends after the alerts already received."""
        self._disconnect()
        self._inbox.alerts.put(None)

    def __enter__(self) -> "Subscription":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Inbox:
    """What paho's thread holds on to. It does not keep the `Subscription` alive."""

    def __init__(self, address: BrokerAddress, topic: str) -> None:
        self.address, self.topic = address, topic
        self.alerts: queue.SimpleQueue[Alert | None] = queue.SimpleQueue()
        self.granted: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._seen: OrderedDict[tuple[str, str, int], None] = OrderedDict()

    def prepare(self, client: Client) -> None:
        client.on_message = lambda _client, _data, message: self._receive(message)
        client.on_subscribe = lambda _client, _data, _mid, reasons, _properties: self.granted.put(
            not reasons[0].is_failure
        )
        client.on_disconnect = lambda *_: logger.warning("Lost broker %s; retrying", self.address)

    def subscribe(self, client: Client, *_: object) -> None:
        client.subscribe(self.topic, qos=1)

    def _receive(self, message: MQTTMessage) -> None:
        try:
            alert = Alert.from_geojson(bytes(message.payload))
            if message.topic != alerts_topic(alert.vehicle):
                raise ValueError(f"it claims to be from vehicle {alert.vehicle}")
        except ValueError as error:
            logger.warning("Skipped a message on %r: %s", message.topic, cause_of(error))
            return
        identity = (alert.vehicle, alert.journal, alert.seq)
        if identity not in self._seen:
            self._seen[identity] = None
            if len(self._seen) > REMEMBERED_ALERTS:
                self._seen.popitem(last=False)
            self.alerts.put(alert)


def subscribe(
    broker: str, vehicle: str | None = None, timeout_s: float | None = None
) -> Subscription:
    """Alerts from one vehicle or all, each once, from the moment that this call returns.

    It raises `BrokerError` if the first connection fails, and reconnects without end after that.
    With `timeout_s`, iteration stops when no alert has come for that long.
    """
    return Subscription(broker, vehicle, timeout_s)
