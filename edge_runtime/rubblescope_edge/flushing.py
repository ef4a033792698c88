"""Publishing journals after the flight."""

import os
from dataclasses import dataclass

from rubblescope.broker import BrokerAddress
from rubblescope.errors import JournalError
from rubblescope.journal import Journal
from rubblescope_edge.publisher import Publisher
from rubblescope_edge.state import JOURNAL_SUFFIX, journal_path, state_folder


@dataclass(frozen=True)
class Flushed:
    """What became of one vehicle's journal."""

    vehicle: str
    sent: int
    unsent: int


def flush(
    broker: str, vehicle: str | None = None, state_dir: str | os.PathLike[str] | None = None
) -> list[Flushed]:
    """Publish the whole journal of `vehicle`, or of every vehicle in the state folder.

    What a broker has acknowledged goes again, because nobody may have been listening.
    """
    address = BrokerAddress.parse(broker)
    folder = state_folder(state_dir)
    found = sorted(folder.glob(f"[!.]*{JOURNAL_SUFFIX}"))
    if vehicle is not None:
        found = [path for path in found if path == journal_path(folder, vehicle)]
    if not found:
        raise JournalError(
            f"{folder} holds no journal{f' of vehicle {vehicle}' if vehicle else ''}"
        )
    results = []
    for path in found:
        with Journal(journal_path(folder, path.stem)) as journal:
            journal.mark_all_unsent()
            total = journal.count_unsent()
            Publisher(journal, address, path.stem).close()
            unsent = journal.count_unsent()
        results.append(Flushed(path.stem, total - unsent, unsent))
    return results
