import signal
import time
from itertools import islice

import pytest

from rubblescope import Journal, subscribe
from rubblescope.broker import BrokerAddress
from rubblescope_edge import publisher
from support.alerts import finding
from support.mosquitto import wait_until

STATUS = "rubblescope/uav-1/status"


@pytest.fixture
def journal(tmp_path, monkeypatch):
    monkeypatch.setattr(publisher, "PATIENCE_S", 1.5)
    with Journal(tmp_path / "j") as opened:
        opened.append(finding())
        yield opened


def start(journal, broker):
    return publisher.Publisher(journal, BrokerAddress.parse(broker.url), "uav-1")


def test_a_backlog_and_new_alerts_arrive_in_order_at_qos_1(journal, broker):
    for _ in range(99):
        journal.append(finding())
    with subscribe(broker.url, timeout_s=5) as alerts:
        sender = start(journal, broker)
        for _ in range(100):
            journal.append(finding())
            sender.wake()
        sender.close()
        assert list(islice(alerts, 200)) == list(journal.alerts())
    assert journal.count_unsent() == 0
    log = (broker.folder / "log").read_text().splitlines()
    received = [line for line in log if "Received PUBLISH" in line and "/alerts" in line]
    assert len(received) == sum("q1, r0" in line for line in received) == 200


def test_the_status_is_retained(journal, broker):
    sender = start(journal, broker)
    assert broker.retained(STATUS) == "online"
    sender.close()
    assert broker.retained(STATUS) == "stopped"


def test_alerts_wait_for_a_broker_that_comes_late(journal, stopped_broker, caplog):
    sender = start(journal, stopped_broker)
    wait_until(lambda: "cannot reach" in caplog.text)
    assert journal.count_unsent() == 1
    stopped_broker.start()
    wait_until(lambda: journal.count_unsent() == 0)
    sender.close()


def test_an_alert_in_flight_when_the_broker_dies_is_sent_again(journal, broker):
    sender = start(journal, broker)
    wait_until(lambda: journal.count_unsent() == 0)
    broker.process.send_signal(signal.SIGSTOP)
    journal.append(finding())
    sender.wake()
    broker.stop()
    broker.start().wait_for_log("'rubblescope/uav-1/alerts'")
    sender.close()
    assert journal.count_unsent() == 0


def test_closing_gives_up_on_a_frozen_broker(journal, broker):
    sender = start(journal, broker)
    wait_until(lambda: journal.count_unsent() == 0)
    broker.process.send_signal(signal.SIGSTOP)
    journal.append(finding())
    sender.close()
    assert journal.count_unsent() == 1


def test_a_refused_alert_is_kept_and_reported(journal, stopped_broker, tmp_path, caplog):
    (tmp_path / "acl").write_text(f"topic write {STATUS}\n")
    stopped_broker.start("allow_anonymous true", f"acl_file {tmp_path / 'acl'}")
    start(journal, stopped_broker).close()
    assert journal.count_unsent() == 1
    assert "refuses alerts (Not authorized)" in caplog.text


def test_a_slow_connection_and_an_unforeseen_error_cost_no_alert(journal, broker, monkeypatch):
    connect, attempts = publisher.connect, []

    def slowly(*arguments):
        attempts.append(arguments)
        if len(attempts) == 1:
            raise KeyError("unforeseen")
        time.sleep(publisher.PATIENCE_S)
        return connect(*arguments)

    monkeypatch.setattr(publisher, "connect", slowly)
    start(journal, broker).close()
    assert journal.count_unsent() == 0
