"""A live NMEA receiver."""

from rubblescope_edge.clocks import RemoteClock
from rubblescope_edge.telemetry.nmea import SENTENCE, Epoch, add_sentence
from rubblescope_edge.telemetry.timeline import Timeline

_MAX_LINE = 1000


class NmeaSession:
    """Stamps each epoch when it first arrives, so a receiver that repeats itself goes stale."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._clock = RemoteClock()
        self._partial = ""
        self._epoch: Epoch | None = None
        self._epoch_s = 0.0

    def receive(self, data: bytes, now_s: float) -> bool:
        """True if the data held a sentence."""
        text = self._partial + data.decode("ascii", "replace")
        # A sentence over UDP may end at its checksum, with no line end.
        end = len(text) if text[-3:-2] == "*" else max(map(text.rfind, "\r\n")) + 1
        self._partial, heard = text[end:][-_MAX_LINE:], False
        for found in SENTENCE.finditer(text, 0, end):
            heard = True
            if epoch := add_sentence(self._epoch, found[0]):
                self._record(epoch, now_s)
        return heard

    def tell_pilot(self, text: str) -> None:
        """A receiver has no pilot."""

    def due(self, now_s: float) -> bytes:
        """It only listens."""
        return b""

    def _record(self, epoch: Epoch, now_s: float) -> None:
        if epoch is not self._epoch:
            self._epoch, self._epoch_s = epoch, self._clock.local_s(epoch.time_of_day_s, now_s)
        self._timeline.fixes.add(self._epoch_s, epoch.fix)
        if epoch.fix and epoch.midnight_s:
            offset_s = epoch.midnight_s + epoch.time_of_day_s - self._epoch_s
            self._timeline.clock_offsets_s.add(self._epoch_s, offset_s)
