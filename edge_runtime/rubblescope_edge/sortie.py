"""One flight's sites and coverage, and their entries in the journal."""

import logging
import secrets
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timezone

from rubblescope.alerts import Alert, Finding
from rubblescope.coverage import Cell
from rubblescope.errors import JournalError
from rubblescope.journal import Journal
from rubblescope.names import as_text
from rubblescope_edge.clocks import board_time
from rubblescope_edge.evidence import picture_merit, take_picture
from rubblescope_edge.frames import Frame
from rubblescope_edge.scanning import Look
from rubblescope_edge.settings import Settings
from rubblescope_edge.sightings import Sighting
from rubblescope_edge.site import Event, Site
from rubblescope_edge.sites import SiteTracker

logger = logging.getLogger(__name__)

_COORDINATE_DECIMALS = 7  # about a centimetre
_BETTER_PICTURE = 1.01
_SAVE_EVERY_S = 2.0


class Sortie:
    """Alerts are on disk at once. What can be seen again is saved every few seconds."""

    def __init__(self, journal: Journal, vehicle: str, model: str, settings: Settings) -> None:
        self.id = secrets.token_hex(4)
        self.incident = settings.incident
        self.unconfirmed: list[Look] = []
        """The last frame's look at each site that awaits confirmation, with the site's place."""
        self._merge_m = settings.scan.merge_m
        self._sites: SiteTracker | None = None
        self._journal, self._vehicle, self._model = journal, vehicle, model
        self._imaged: set[Cell] = set()
        self._unsaved_cells: set[Cell] = set()
        self._unsaved_sites: set[Site] = set()
        self._saved_s = time.monotonic()

    def observe(
        self, frame: Frame, sightings: list[Sighting], looks: list[Look], test: bool
    ) -> Iterator[Alert]:
        """Add a frame to the sites, and give each alert as soon as it is journalled."""
        self.unconfirmed = []
        if not self._sites:
            if not sightings:
                return
            known = self._journal.sites(self._settle_incident(frame.time))
            self._sites = SiteTracker(self._merge_m, known)
        for site, seen in self._sites.update(sightings, looks, frame.video_time_s, test):
            if alert := self._record(site, seen, frame):
                yield alert
            elif not site.is_told and not seen[0].look.whole:
                place = site.location.place if site.location and site.on_ground else None
                self.unconfirmed.append(replace(seen[0].look, place=place))

    def end_video(self) -> None:
        """Frames that follow do not continue those so far."""
        if self._sites:
            self._sites.end_video()

    def cover(self, frame: Frame, cells: set[Cell]) -> float:
        """Note ground as imaged, and give the area that is new to this sortie."""
        if new := cells - self._imaged:
            self._settle_incident(frame.time)
        self._imaged |= new
        self._unsaved_cells |= new
        return sum(cell.area_m2 for cell in new)

    def save(self, only_if_due: bool = False) -> None:
        """Write coverage and better pictures."""
        if only_if_due and time.monotonic() - self._saved_s < _SAVE_EVERY_S:
            return
        self._saved_s = time.monotonic()
        try:
            if self._unsaved_cells and self.incident:
                self._journal.add_coverage(self.incident, self._unsaved_cells)
                self._unsaved_cells = set()
            for site in list(self._unsaved_sites):
                self._journal.revise_site(site.id, site.extent_m, site.picture)
                site.picture = None
                self._unsaved_sites.remove(site)
        except JournalError as error:  # no reason to stop looking
            logger.warning("Coverage and pictures are not saved: %s", error)

    def _settle_incident(self, captured: datetime | None) -> str:
        """The date of capture, else today's. An unset clock gives every day the same one."""
        if self.incident is None:
            now, is_set = (captured.astimezone(timezone.utc), True) if captured else board_time()
            self.incident = now.date().isoformat() if is_set else f"undated-{self.id}"
            if not is_set:
                logger.warning("The clock is not set, so this sortie is an incident of its own")
        return self.incident

    def _record(self, site: Site, sightings: list[Sighting], frame: Frame) -> Alert | None:
        """Keep a site's best picture, and journal its news if there is any."""
        best = max((sighting.look for sighting in sightings), key=picture_merit)
        if (merit := picture_merit(best)) > _BETTER_PICTURE * site.picture_merit:
            site.picture, site.picture_merit = take_picture(frame.pixels, best), merit
        if not (event := site.news()):
            if site.is_told:
                self._unsaved_sites.add(site)
            return None
        alert = self._journal.append(self._finding(site, event, frame), site.extent_m, site.picture)
        site.mark_told()
        return alert

    def _finding(self, site: Site, event: Event, frame: Frame) -> Finding:
        assert self.incident is not None
        location = site.report.location
        now, is_set = board_time()
        return Finding(
            vehicle=self._vehicle,
            incident=self.incident,
            sortie=self.id,
            site=site.id,
            event=event,
            label=site.report.label,
            confidence=round(site.report.confidence, 4),
            time=(frame.time or now).astimezone(timezone.utc),
            timed_by="capture" if frame.time else "processing" if is_set else "unset-clock",
            model=self._model,
            lat=round(location.lat, _COORDINATE_DECIMALS) if location else None,
            lon=round(location.lon, _COORDINATE_DECIMALS) if location else None,
            uncertainty_m=round(location.uncertainty_m, 1) if location else None,
            located_by=location.located_by if location else None,
            source=as_text(frame.name) if frame.name else None,
            test=site.test,
        )
