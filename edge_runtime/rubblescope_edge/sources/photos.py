"""Still photos with EXIF positions."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from rubblescope.errors import ImageError
from rubblescope.images import read_image
from rubblescope_edge.exif import read_exif
from rubblescope_edge.frames import Frame, Unreadable


def read_photos(paths: Iterable[Path], root: Path) -> Iterator[Frame | Unreadable]:
    """A frame per photo, named by its path below `root`."""
    for path in paths:
        try:
            pixels = read_image(path)
        except ImageError as error:
            yield Unreadable(str(error))
            continue
        fix, time = read_exif(path)
        name = path.relative_to(root).as_posix()
        yield Frame(pixels, fix, time, name)
