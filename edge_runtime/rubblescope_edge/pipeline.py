"""A frame's way: source, scores, position, site, journal, publisher."""

import logging
import os
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timezone

from rubblescope.alerts import Alert, Finding
from rubblescope.broker import BrokerAddress
from rubblescope.classifier import Classifier
from rubblescope.journal import Journal
from rubblescope.names import as_text, check_identifier
from rubblescope_edge.frames import Frame, Unreadable
from rubblescope_edge.publisher import Publisher
from rubblescope_edge.sites import SiteTracker
from rubblescope_edge.sources import open_source
from rubblescope_edge.state import default_vehicle, journal_path

logger = logging.getLogger(__name__)

_COORDINATE_DECIMALS = 7  # about a centimetre


@dataclass
class Summary:
    """What a pipeline has done so far."""

    frames: int = 0
    unreadable: int = 0
    alerts: int = 0
    alerts_without_position: int = 0
    unsent: int = 0
    """Alerts of this and earlier runs that no broker has acknowledged. Counted on closing."""


class Pipeline:
    """Classifies frames, journals an alert per site, and publishes in the background.

    Use it as a context manager, or call `close`, so that the last alerts get out.
    """

    def __init__(
        self,
        classifier: Classifier | None = None,
        *,
        broker: str | None = None,
        vehicle: str | None = None,
        incident: str | None = None,
        state_dir: str | os.PathLike[str] | None = None,
        on_alert: Callable[[Alert], None] | None = None,
    ) -> None:
        address = None if broker is None else BrokerAddress.parse(broker)
        today = datetime.now(timezone.utc).date().isoformat()
        self.incident = check_identifier(today if incident is None else incident, "incident")
        self.vehicle = check_identifier(
            default_vehicle() if vehicle is None else vehicle, "vehicle"
        )
        self.sortie = secrets.token_hex(4)
        self.classifier = classifier or Classifier.load()
        if notice := self.classifier.bundle.manifest.notice:
            logger.warning("%s", notice)
        self.summary = Summary()
        self.journal = Journal(journal_path(state_dir, self.vehicle))
        self._sites = SiteTracker()
        self._on_alert = on_alert
        self._publisher = Publisher(self.journal, address, self.vehicle) if address else None
        self._closed = False

    def run(self, source: str | os.PathLike[str] | Iterable[Frame | Unreadable]) -> Summary:
        """Process a photo folder, a photo, a video file or any iterable of frames to its end."""
        for item in open_source(source) if isinstance(source, str | os.PathLike) else source:
            if isinstance(item, Unreadable):
                logger.warning("Skipped %s", item.reason)
                self.summary.unreadable += 1
            else:
                self.process(item)
        self._sites.end_video()
        return self.summary

    def process(self, frame: Frame) -> list[Alert]:
        """Process one frame. The alerts that it raises are on disk when this returns."""
        result = self.classifier.classify(frame.pixels)
        self.summary.frames += 1
        label = result.alert_label
        if not self._sites.confirms_site(frame, label) or label is None:
            return []
        alert = self.journal.append(self._finding(frame, label, result.scores[label]))
        self.summary.alerts += 1
        self.summary.alerts_without_position += alert.lat is None
        if self._publisher:
            self._publisher.wake()
        if self._on_alert:
            self._on_alert(alert)
        return [alert]

    def close(self) -> None:
        """Send what is left, for a bounded time, and release the journal."""
        if self._closed:
            return
        self._closed = True
        with self.journal:
            try:
                if self._publisher:
                    self._publisher.close()
            finally:  # also when the wait is interrupted
                self.summary.unsent = self.journal.count_unsent()

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _finding(self, frame: Frame, label: str, confidence: float) -> Finding:
        fix = frame.fix if frame.fix and frame.fix.valid else None
        return Finding(
            vehicle=self.vehicle,
            incident=self.incident,
            sortie=self.sortie,
            site=secrets.token_hex(6),
            event="new",
            label=label,
            confidence=round(confidence, 4),
            time=(frame.time or datetime.now(timezone.utc)).astimezone(timezone.utc),
            timed_by="capture" if frame.time else "processing",
            model=self.classifier.bundle.sha256,
            lat=round(fix.lat, _COORDINATE_DECIMALS) if fix else None,
            lon=round(fix.lon, _COORDINATE_DECIMALS) if fix else None,
            located_by="vehicle" if fix else None,
            source=as_text(frame.name) if frame.name else None,
        )
