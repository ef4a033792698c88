"""An MQTT 3.1.1 broker inside this process."""

import asyncio
import socket
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from amqtt.broker import Broker
from amqtt.errors import BrokerError as AmqttError

from rubblescope.errors import BrokerError, cause_of

T = TypeVar("T")

LOOPBACK = "127.0.0.1"


@contextmanager
def embedded_broker(port: int | None = None) -> Iterator[str]:
    """Run a broker without logins on loopback, by default on a free port, and give its URL."""
    bind = f"{LOOPBACK}:{port or _free_port()}"
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
    thread.start()

    def wait_for(work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, loop).result()

    try:
        broker = wait_for(_start(bind))
        try:
            yield f"mqtt://{bind}"
        finally:
            wait_for(broker.shutdown())
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _start(bind: str) -> Any:
    broker = Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": bind}},
            "plugins": {
                "amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}
            },
        }
    )
    try:
        await broker.start()
    except AmqttError as error:
        raise BrokerError(f"cannot start a broker on {bind}: {cause_of(error)}") from error
    return broker


def _free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])
