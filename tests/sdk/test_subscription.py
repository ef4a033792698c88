import threading

from rubblescope import subscribe
from support.alerts import alert


def send(broker, sent, vehicle=None):
    broker.publish(f"rubblescope/{vehicle or sent.vehicle}/alerts", sent.to_geojson().encode())


def test_alerts_arrive_typed_and_once_and_junk_is_skipped(broker, caplog):
    with subscribe(broker.url, timeout_s=1) as alerts:
        for junk in (b"\xff\xfe", b"[" * 1000, b"{}", b"x" * 100_000):
            broker.publish("rubblescope/uav-1/alerts", junk)
        send(broker, alert(seq=9), vehicle="someone-else")
        for sent in (alert(), alert(), alert(journal="j2")):
            send(broker, sent)
        assert list(alerts) == [alert(), alert(journal="j2")]
    assert sum("Skipped" in message for message in caplog.messages) == 5


def test_one_vehicle_can_be_followed(broker):
    with subscribe(broker.url, vehicle="uav-2", timeout_s=5) as alerts:
        send(broker, alert())
        send(broker, alert(vehicle="uav-2"))
        assert next(alerts).vehicle == "uav-2"


def test_it_subscribes_again_after_the_broker_restarts(broker):
    with subscribe(broker.url, timeout_s=5) as alerts:
        broker.stop()
        broker.start().wait_for_log("Sending SUBACK")
        send(broker, alert())
        assert next(alerts) == alert()


def test_closing_from_another_thread_ends_the_loop(broker):
    alerts = subscribe(broker.url)
    threading.Timer(0.1, alerts.close).start()
    assert list(alerts) == list(alerts) == []


def test_a_loop_without_a_with_block_leaves_no_thread_behind(broker):
    before = set(threading.enumerate())
    assert list(subscribe(broker.url, timeout_s=0.1)) == []
    assert set(threading.enumerate()) <= before
