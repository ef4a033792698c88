import subprocess
from contextlib import suppress

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from rubblescope import BrokerError, UsageError, subscribe
from rubblescope.broker import BrokerAddress
from support.mosquitto import program


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("mqtt://base.local", "mqtt://base.local:1883"),
        (" MQTT://Base.Local:1884/ ", "mqtt://base.local:1884"),
        ("localhost:1884", "mqtt://localhost:1884"),
        ("mqtts://pilot:secret@[::1]", "mqtts://[::1]:8883"),
    ],
)
def test_urls_are_read_and_shown_without_secrets(url, shown):
    address = BrokerAddress.parse(url)
    assert str(address) == shown
    assert "secret" not in repr(address)


@pytest.mark.parametrize(
    "url", ["", "http://a:1", "mqtt://", "mqtt://a:0", "mqtt://a:99999", "mqtt://u:secret/x@a"]
)
def test_a_wrong_url_is_refused_without_quoting_it(url):
    with pytest.raises(UsageError, match="mqtt://host") as caught:
        BrokerAddress.parse(url)
    assert "secret" not in str(caught.value)


@given(st.text("mqts:/@[]%.a1 ", max_size=20))
def test_any_text_gives_an_address_or_a_usage_error(url):
    with suppress(UsageError):
        assert 0 < BrokerAddress.parse(url).port < 65536


def test_a_broker_that_is_away_is_an_error(stopped_broker):
    with pytest.raises(BrokerError, match="cannot reach"):
        subscribe(stopped_broker.url)


def test_passwords_come_from_the_url_or_the_environment(stopped_broker, tmp_path, monkeypatch):
    passwords = tmp_path / "passwords"
    subprocess.run(
        [program("mosquitto_passwd"), "-b", "-c", passwords, "pilot", "p@ss"], check=True
    )
    host = f"127.0.0.1:{stopped_broker.start(f'password_file {passwords}').port}"
    with pytest.raises(BrokerError, match="Not authorized"):
        subscribe(f"mqtt://pilot:wrong@{host}")
    subscribe(f"mqtt://pilot:p%40ss@{host}").close()
    monkeypatch.setenv("RUBBLESCOPE_BROKER_PASSWORD", "p@ss")
    subscribe(f"mqtt://pilot@{host}").close()


def test_tls_verifies_the_broker(stopped_broker, tmp_path, monkeypatch):
    authority, pem = trustme.CA(), tmp_path / "broker.pem"
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    stopped_broker.start("allow_anonymous true", f"certfile {pem}", f"keyfile {pem}")
    url = stopped_broker.url.replace("mqtt:", "mqtts:")
    with pytest.raises(BrokerError, match="certificate verify failed"):
        subscribe(url)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    subscribe(url).close()
