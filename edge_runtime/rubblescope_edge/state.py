"""The vehicle's id, and where its journal lies."""

import os
import re
import socket
from pathlib import Path

import platformdirs

from rubblescope.errors import JournalError
from rubblescope.names import check_identifier

JOURNAL_SUFFIX = ".journal"


def default_vehicle() -> str:
    """The host name, made fit for a topic."""
    return "-".join(re.findall("[A-Za-z0-9]+", socket.gethostname()))[:64] or "vehicle"


def state_folder(state_dir: str | os.PathLike[str] | None) -> Path:
    """`state_dir`, by default the user's state folder."""
    return platformdirs.user_state_path("rubblescope") if state_dir is None else Path(state_dir)


def journal_path(state_dir: str | os.PathLike[str] | None, vehicle: str) -> Path:
    """Each vehicle has a journal of its own, so that its `seq` has no gaps."""
    return state_folder(state_dir) / (check_identifier(vehicle, "vehicle") + JOURNAL_SUFFIX)


def find_journals(state_dir: str | os.PathLike[str] | None, vehicle: str | None) -> list[Path]:
    """The journal of `vehicle`, or of every vehicle. To find none is an error."""
    folder = state_folder(state_dir)
    found = sorted(folder.glob(f"[!.]*{JOURNAL_SUFFIX}"))
    if vehicle is not None:
        found = [path for path in found if path == journal_path(folder, vehicle)]
    if not found:
        raise JournalError(
            f"{folder} holds no journal{f' of vehicle {vehicle}' if vehicle else ''}"
        )
    return found
