"""Publishing journals after the flight."""

import os
import secrets
from dataclasses import dataclass
from pathlib import Path

from rubblescope.broker import BrokerAddress, connect, disconnect
from rubblescope.errors import RubblescopeError
from rubblescope.journal import Journal
from rubblescope_edge.publisher import Publisher
from rubblescope_edge.state import find_journals, journal_path


@dataclass(frozen=True)
class Flushed:
    """What became of one vehicle's journal."""

    vehicle: str
    sent: int
    unsent: int
    error: str | None = None
    """Why the journal could not be read, in which case nothing is counted."""


def flush(
    broker: str, vehicle: str | None = None, state_dir: str | os.PathLike[str] | None = None
) -> list[Flushed]:
    """Publish the whole journal of `vehicle`, or of every vehicle in the state folder.

    What a broker has acknowledged goes again, because nobody may have been listening.
    """
    address = BrokerAddress.parse(broker)
    found = find_journals(state_dir, vehicle)
    # Fail first where the broker is wrong, or the next flight would begin with all this history.
    disconnect(connect(address, f"flush-{secrets.token_hex(6)}", lambda _: None))
    return [_flush_one(path, address) for path in found]


def _flush_one(path: Path, address: BrokerAddress) -> Flushed:
    try:
        with Journal(journal_path(path.parent, path.stem)) as journal:
            journal.mark_all_unsent()
            total = journal.count_unsent()
            Publisher(journal, address, path.stem).close()
            unsent = journal.count_unsent()
    except RubblescopeError as error:
        return Flushed(path.stem, 0, 0, str(error))
    return Flushed(path.stem, total - unsent, unsent)
