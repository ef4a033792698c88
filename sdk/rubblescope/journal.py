"""The on-board record of alerts, in SQLite. Nothing is ever deleted from it."""

import os
import secrets
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rubblescope.alerts import Alert, Finding
from rubblescope.errors import JournalError, cause_of, check_format

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"RSjn", "big")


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

    def append(self, finding: Finding) -> Alert:
        """Number a finding and store it. It is on disk when this returns."""
        with self._access(), self._db:
            [(head,)] = self._db.execute("SELECT coalesce(max(seq), 0) FROM alerts")
            alert = Alert.model_validate(dict(finding) | {"journal": self.id, "seq": head + 1})
            self._db.execute(
                "INSERT INTO alerts (seq, payload) VALUES (?, ?)", (alert.seq, alert.to_geojson())
            )
        return alert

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
        if not tables:
            self._db.executescript(f"""
                BEGIN;
                PRAGMA application_id = {_APPLICATION_ID};
                PRAGMA user_version = {FORMAT_VERSION};
                CREATE TABLE journal (id TEXT NOT NULL);
                INSERT INTO journal VALUES ('{secrets.token_hex(8)}');
                CREATE TABLE alerts (
                    seq INTEGER PRIMARY KEY,
                    payload TEXT NOT NULL,
                    sent INTEGER NOT NULL DEFAULT 0
                );
                CREATE INDEX unsent ON alerts (seq) WHERE NOT sent;
                COMMIT;
            """)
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
