"""The on-board record of alerts, sites and coverage, in SQLite. No alert is ever deleted."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from rubblescope.alerts import Alert, Finding
from rubblescope.coverage import Cell
from rubblescope.errors import JournalError, cause_of, check_format

_APPLICATION_ID = int.from_bytes(b"RSjn", "big")
# Each step takes a journal from one format to the next. A new one runs them all.
_FORMAT_STEPS = (
    f"""
    PRAGMA application_id = {_APPLICATION_ID};
    CREATE TABLE journal (id TEXT NOT NULL);
    INSERT INTO journal VALUES (lower(hex(randomblob(8))));
    CREATE TABLE alerts (
        seq INTEGER PRIMARY KEY,
        payload TEXT NOT NULL,
        sent INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX unsent ON alerts (seq) WHERE NOT sent;
    """,
    """
    CREATE TABLE sites (
        site TEXT PRIMARY KEY,
        incident TEXT NOT NULL,
        seq INTEGER NOT NULL REFERENCES alerts,
        extent_m REAL NOT NULL DEFAULT 0,
        picture BLOB
    );
    CREATE INDEX sites_of_incident ON sites (incident, seq, extent_m);
    INSERT OR REPLACE INTO sites (site, incident, seq)
        SELECT json_extract(payload, '$.properties.site'),
            json_extract(payload, '$.properties.incident'), seq
        FROM alerts ORDER BY seq;
    CREATE TABLE coverage (
        incident TEXT NOT NULL,
        cell_row INTEGER NOT NULL,
        cell_column INTEGER NOT NULL,
        UNIQUE (incident, cell_row, cell_column)
    );
    """,
)
FORMAT_VERSION = len(_FORMAT_STEPS)


class KnownSite(NamedTuple):
    """A site as it was last reported."""

    alert: Alert
    extent_m: float
    """How far from its position the sightings reached."""


class Journal:
    """Alerts numbered from 1 without gaps. One process holds it; its threads may share it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._mutex = threading.Lock()
        with self._access(), ExitStack() as resources:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            resources.enter_context(FileLock(f"{self.path}.lock", timeout=0, thread_local=False))
            self._db = sqlite3.connect(self.path, check_same_thread=False)
            resources.callback(self._db.close)
            self.id = self._prepare()
            self._resources = resources.pop_all()

    def append(self, finding: Finding, extent_m: float = 0, picture: bytes | None = None) -> Alert:
        """Number a finding, and store it with its site. It is on disk when this returns."""
        with self._access(), self._db:
            [(head,)] = self._db.execute("SELECT coalesce(max(seq), 0) FROM alerts")
            alert = Alert.model_validate(dict(finding) | {"journal": self.id, "seq": head + 1})
            self._db.execute(
                "INSERT INTO alerts (seq, payload) VALUES (?, ?)", (alert.seq, alert.to_geojson())
            )
            self._db.execute(
                """INSERT INTO sites VALUES (?, ?, ?, ?, ?) ON CONFLICT (site) DO UPDATE SET
                seq = excluded.seq, extent_m = excluded.extent_m,
                picture = coalesce(excluded.picture, picture)""",
                (alert.site, alert.incident, alert.seq, extent_m, picture),
            )
        return alert

    def revise_site(self, site: str, extent_m: float, picture: bytes | None) -> None:
        """Keep what is worth no alert: a wider extent, or a better picture."""
        with self._access(), self._db:
            self._db.execute(
                "UPDATE sites SET extent_m = ?, picture = coalesce(?, picture) WHERE site = ?",
                (extent_m, picture, site),
            )

    def incidents(self) -> list[str]:
        """Those with a site or coverage."""
        with self._access():
            rows = self._db.execute(
                "SELECT incident FROM sites UNION SELECT incident FROM coverage"
            )
            return [incident for (incident,) in rows]

    def sites(self, incident: str) -> list[KnownSite]:
        """The sites of an incident, in the order of their last alerts."""
        query = "SELECT payload, extent_m FROM sites JOIN alerts USING (seq) WHERE incident = ?"
        with self._access():
            rows = self._db.execute(f"{query} ORDER BY seq", (incident,))
            return [KnownSite(Alert.from_geojson(payload), extent_m) for payload, extent_m in rows]

    def picture(self, site: str) -> bytes | None:
        """A site's best evidence, as a JPEG."""
        with self._access():
            row = self._db.execute("SELECT picture FROM sites WHERE site = ?", (site,)).fetchone()
        return row[0] if row else None

    def add_coverage(self, incident: str, cells: Iterable[Cell]) -> None:
        """Note ground as imaged."""
        with self._access(), self._db:
            rows = ((incident, *cell) for cell in cells)
            self._db.executemany("INSERT OR IGNORE INTO coverage VALUES (?, ?, ?)", rows)

    def coverage(self, incident: str) -> list[Cell]:
        """The ground that was imaged in an incident."""
        query = "SELECT cell_row, cell_column FROM coverage WHERE incident = ?"
        with self._access():
            return [Cell(*row) for row in self._db.execute(query, (incident,))]

    def alerts(self, after: int = 0, unsent_only: bool = False, page: int = 256) -> Iterator[Alert]:
        """The alerts with a `seq` above `after`, oldest first, read `page` at a time."""
        only = "AND NOT sent" if unsent_only else ""
        query = f"SELECT payload FROM alerts WHERE seq > ? {only} ORDER BY seq LIMIT ?"
        while True:
            with self._access():
                rows = self._db.execute(query, (after, page))
                alerts = [Alert.from_geojson(payload) for (payload,) in rows]
            if not alerts:
                return
            yield from alerts
            after = alerts[-1].seq

    def mark_sent(self, seqs: Iterable[int]) -> None:
        """Note that a broker has acknowledged these. That is no proof that anyone has them."""
        with self._access(), self._db:
            self._db.executemany("UPDATE alerts SET sent = 1 WHERE seq = ?", ((s,) for s in seqs))

    def mark_all_unsent(self) -> None:
        """Queue every alert for publishing again."""
        with self._access(), self._db:
            self._db.execute("UPDATE alerts SET sent = 0")

    def count_unsent(self) -> int:
        """How many alerts no broker has acknowledged."""
        with self._access():
            [(count,)] = self._db.execute("SELECT count(*) FROM alerts WHERE NOT sent")
        return int(count)

    def close(self) -> None:
        """Release the file."""
        with self._access():
            self._resources.close()

    def __enter__(self) -> "Journal":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _prepare(self) -> str:
        [(application,)] = self._db.execute("PRAGMA application_id")
        [(version,)] = self._db.execute("PRAGMA user_version")
        [(tables,)] = self._db.execute("SELECT count(*) FROM sqlite_master")
        if tables and application != _APPLICATION_ID:
            raise ValueError("it is another program's database")
        check_format(version, FORMAT_VERSION)
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
        if version < FORMAT_VERSION:
            steps = "".join(_FORMAT_STEPS[version:])
            self._db.executescript(
                f"BEGIN; {steps} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            )
        [(journal_id,)] = self._db.execute("SELECT id FROM journal")
        return str(journal_id)

    @contextmanager
    def _access(self) -> Iterator[None]:
        try:
            with self._mutex:
                yield
        except Timeout as error:
            raise JournalError(
                f"journal {self.path} is in use by another run; stop that one, or choose another "
                "vehicle id or state folder"
            ) from error
        except (OSError, ValueError, sqlite3.Error) as error:
            raise JournalError(f"cannot use journal {self.path}: {cause_of(error)}") from error
