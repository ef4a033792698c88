"""Writing the zip that `rubblescope.Bundle` reads."""

import hashlib
import io
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rubblescope.atomic import write_atomically
from rubblescope.bundle import MANIFEST
from rubblescope.manifest import Manifest


def write_bundle(path: Path, manifest: Manifest, members: Mapping[str, bytes]) -> None:
    """Add the members' hashes to the manifest, and write it all. Equal input gives equal bytes."""
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    text = manifest.model_copy(update={"sha256": hashes}).model_dump_json(indent=2)
    with write_atomically(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, content in {MANIFEST: text.encode(), **members}.items():
            entry = zipfile.ZipInfo(name)  # without the time of writing
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)


def npy(array: ArrayLike) -> bytes:
    """An array as the content of a `.npy` member."""
    stream = io.BytesIO()
    np.save(stream, array, allow_pickle=False)
    return stream.getvalue()
