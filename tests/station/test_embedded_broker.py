import socket

import pytest

from rubblescope import BrokerError, subscribe
from rubblescope_edge import Frame, Pipeline
from rubblescope_station import embedded_broker
from support.pictures import RED, speckled


def test_both_ends_fall_back_to_its_mqtt_version(colours):
    with embedded_broker() as url, subscribe(url, timeout_s=5) as alerts:
        assert url.startswith("mqtt://127.0.0.1:")
        with Pipeline(colours, broker=url) as pipeline:
            [sent] = pipeline.process(Frame(speckled(RED)))
        assert next(alerts) == sent
    with pytest.raises(BrokerError, match="cannot reach"):
        subscribe(url)


def test_a_taken_port_is_an_error():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(BrokerError, match="cannot start"),
        embedded_broker(taken.getsockname()[1]),
    ):
        pass
