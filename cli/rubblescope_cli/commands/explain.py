"""`rubblescope explain`."""

from itertools import count
from pathlib import Path
from typing import Annotated

import cv2
from typer import Argument, Option

from rubblescope.atomic import write_atomically
from rubblescope.images import Pixels, read_image
from rubblescope_cli import options, output, pictures

_ENDING = ".gradcam.png"


def explain(
    paths: Annotated[list[Path], Argument(help="Pictures, or folders of them.")],
    model: Annotated[
        Path | None, Option(help="A run folder or a bundle.", show_default="the starter")
    ] = None,
    out: Annotated[Path, Option(help="The folder for the overlays.")] = Path("explained"),
    label: Annotated[
        str | None,
        Option(
            "--class", help="Explain this class.", show_default="what alerts, else the likeliest"
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show where a model sees a class, as Grad-CAM overlays."""
    from rubblescope_export.explaining import Explainer

    explainer, taken = Explainer(model), set[str]()

    def draw(path: Path, pixels: Pixels | None) -> None:
        if pixels is None:
            return
        found = explainer.explain(pixels, label)
        names = (f"{path.stem}{f'-{n}' * (n > 1)}{_ENDING}" for n in count(1))
        overlay = out / next(name for name in names if name.casefold() not in taken)
        taken.add(overlay.name.casefold())
        with write_atomically(overlay) as stream:
            stream.write(cv2.imencode(".png", found.overlay(pixels))[1].tobytes())
        if as_json:
            fields = {"label": found.label, "confidence": found.confidence, "overlay": str(overlay)}
            output.json_line({"path": str(path)} | fields)
        else:
            output.line(f"{path}  {found.label} {found.confidence:.2f}  {overlay}")

    pictures.for_each(
        paths,
        lambda path: None if path.name.endswith(_ENDING) else read_image(path),
        draw,
        threads=1,
    )
