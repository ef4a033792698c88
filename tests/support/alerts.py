"""Findings and alerts with everything filled in."""

from datetime import datetime, timezone

from rubblescope.alerts import Alert, Finding

FIELDS = {
    "vehicle": "uav-1",
    "incident": "drill",
    "sortie": "0badcafe",
    "site": "a1b2c3",
    "event": "new",
    "label": "fire",
    "confidence": 0.9,
    "time": datetime(2026, 2, 6, 1, 17, tzinfo=timezone.utc),
    "model": "f" * 64,
    "lat": 37.2,
    "lon": -122.5,
    "located_by": "vehicle",
}


def finding(**changes):
    return Finding(**FIELDS | changes)


def alert(**changes):
    return Alert(**FIELDS | {"journal": "j1", "seq": 1} | changes)
