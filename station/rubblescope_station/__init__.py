"""What runs at the base: an embedded MQTT broker."""

from rubblescope_station.embedded_broker import embedded_broker

__all__ = ["embedded_broker"]
