"""MQTT topic names."""

from rubblescope.names import check_identifier


def alerts_topic(vehicle: str | None) -> str:
    """Where `vehicle` publishes alerts. None gives the filter for all vehicles."""
    return _topic(vehicle, "alerts")


def status_topic(vehicle: str) -> str:
    """Where `vehicle` keeps a retained `online`, `stopped` or `offline`."""
    return _topic(vehicle, "status")


def health_topic(vehicle: str) -> str:
    """Where `vehicle` keeps the retained state of its camera and telemetry."""
    return _topic(vehicle, "health")


def _topic(vehicle: str | None, leaf: str) -> str:
    return f"rubblescope/{'+' if vehicle is None else check_identifier(vehicle, 'vehicle')}/{leaf}"
