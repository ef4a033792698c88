"""Receiving alerts at a base station."""

import logging
import queue
import secrets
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
    """An iterator of alerts, and a context manager that closes it. Made by `subscribe`."""

    def __init__(self, broker: str, vehicle: str | None, timeout_s: float | None) -> None:
        self.address = BrokerAddress.parse(broker)
        self._topic = alerts_topic(vehicle)
        self._timeout_s = timeout_s
        self._alerts: queue.SimpleQueue[Alert | None] = queue.SimpleQueue()
        self._granted: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._seen: OrderedDict[tuple[str, str, int], None] = OrderedDict()
        client_id = f"listener-{secrets.token_hex(6)}"
        self._client = connect(self.address, client_id, self._prepare, RESUME_S)
        self._client.on_connect = lambda *_: self._client.subscribe(self._topic, qos=1)
        self._client.subscribe(self._topic, qos=1)
        with suppress(queue.Empty):
            if self._granted.get(timeout=ANSWER_TIMEOUT_S):
                return
        self.close()
        raise BrokerError(f"broker {self.address} did not grant a subscription to {self._topic}")

    def __iter__(self) -> "Subscription":
        return self

    def __next__(self) -> Alert:
        with suppress(queue.Empty):
            if alert := self._alerts.get(timeout=self._timeout_s):
                return alert
            self._alerts.put(None)  # once closed, always closed
        raise StopIteration

    def close(self) -> None:
        """Disconnect, from any thread. Iteration ends after the alerts already received."""
        disconnect(self._client)
        self._alerts.put(None)

    def __enter__(self) -> "Subscription":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _prepare(self, client: Client) -> None:
        client.on_message = lambda _client, _data, message: self._receive(message)
        client.on_subscribe = lambda _client, _data, _mid, reasons, _properties: self._granted.put(
            not reasons[0].is_failure
        )
        client.on_disconnect = lambda *_: logger.warning(
            "Lost broker %s; reconnecting", self.address
        )

    def _receive(self, message: MQTTMessage) -> None:
        try:
            alert = Alert.from_geojson(message.payload)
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
            self._alerts.put(alert)


def subscribe(
    broker: str, vehicle: str | None = None, timeout_s: float | None = None
) -> Subscription:
    """Alerts from one vehicle or all, each once, from the moment that this call returns.

    It raises `BrokerError` if the first connection fails, and reconnects without end after that.
    With `timeout_s`, iteration stops when no alert has come for that long.
    """
    return Subscription(broker, vehicle, timeout_s)
