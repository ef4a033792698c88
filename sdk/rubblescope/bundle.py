"""Reading a `.rsb` bundle: a zip of a manifest, ONNX graphs and arrays, with no pickle."""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rubblescope.errors import BundleError, cause_of, check_format
from rubblescope.manifest import FORMAT_VERSION, Manifest

STARTER = Path(__file__).with_name("starter.rsb")
MANIFEST = "manifest.json"
PROBE_INPUTS = "probes/inputs.npy"
SEEN_IMAGES = "seen.npy"
MAX_BYTES = 512 * 2**20
MAX_MANIFEST_BYTES = 2**20


def probe_outputs(graph: str) -> str:
    """The member that holds what `graph` must answer to the probe inputs."""
    return f"probes/{graph}.npy"


class Bundle:
    """A bundle file. Each member is checked against its SHA-256 when it is read."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = STARTER if path is None else Path(path)
        if self.path.is_dir():
            raise BundleError(
                f"{self.path} is a folder, not a bundle; `rubblescope export` makes a bundle "
                "from a run folder"
            )
        with self._reading():
            if self.path.stat().st_size > MAX_BYTES:
                raise ValueError(f"larger than the limit of {MAX_BYTES // 2**20} MB")
            fields = json.loads(self._unzip(MANIFEST, MAX_MANIFEST_BYTES))
            check_format(fields["format_version"], FORMAT_VERSION)
            self.manifest = Manifest.model_validate(fields)
            self.sha256 = hashlib.sha256(self.path.read_bytes()).hexdigest()

    def read(self, member: str) -> bytes:
        """The verified content of a member."""
        with self._reading():
            content = self._unzip(member, MAX_BYTES)
            if hashlib.sha256(content).hexdigest() != self.manifest.sha256.get(member):
                raise ValueError(f"{member} does not match its SHA-256")
        return content

    def read_array(self, member: str) -> NDArray[Any]:
        """The array in a `.npy` member."""
        content = self.read(member)
        with self._reading():
            return np.asarray(np.load(io.BytesIO(content), allow_pickle=False))

    def _unzip(self, member: str, max_bytes: int) -> bytes:
        with zipfile.ZipFile(self.path) as archive:
            size = archive.getinfo(member).file_size
            if size > max_bytes:
                raise ValueError(f"{member} is larger than the limit of {max_bytes // 2**20} MB")
            with archive.open(member) as stream:
                return stream.read(size)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # zipfile, zlib, json and NumPy each have their own types
            raise BundleError(f"cannot use bundle {self.path}: {cause_of(error)}") from error
