"""Files that only save time: compiled graphs, and the back ends' speeds. Any may be deleted."""

import hashlib
import logging
from pathlib import Path

import platformdirs

from rubblescope.atomic import write_atomically
from rubblescope.errors import cause_of

logger = logging.getLogger(__name__)

_DIGEST_BYTES = hashlib.sha256().digest_size


def path_for(kind: str, *key: object) -> Path:
    """A file in the user's cache folder, named for everything that its content depends on."""
    digest = hashlib.sha256()
    for part in key:
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return platformdirs.user_cache_path("rubblescope") / kind / digest.hexdigest()[:32]


def read(path: Path) -> bytes | None:
    """None where the file is missing or torn."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content = stored[_DIGEST_BYTES:]
    return content if hashlib.sha256(content).digest() == stored[:_DIGEST_BYTES] else None


def write(path: Path, content: bytes) -> None:
    """A full or read-only disk is no reason to stay on the ground."""
    try:
        with write_atomically(path) as stream:
            stream.write(hashlib.sha256(content).digest() + content)
    except OSError as error:
        logger.warning("Cannot write %s, so the next start is slow too: %s", path, cause_of(error))
