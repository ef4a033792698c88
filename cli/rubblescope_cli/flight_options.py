"""Options that override the settings file, for the commands that locate things."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from rubblescope.errors import UsageError
from rubblescope_edge.settings import Datum

_GEOMETRY = "Camera and ground"

Config = Annotated[
    Path | None, Option(help="A TOML file of settings.", envvar="RUBBLESCOPE_CONFIG")
]
Hfov = Annotated[
    float | None,
    Option(help="The field of view across the picture, in degrees.", rich_help_panel=_GEOMETRY),
]
Mount = Annotated[
    str | None,
    Option(
        metavar="PITCH[,YAW[,ROLL]]",
        help="A fixed camera's angles on the airframe. -90 is straight down.",
        rich_help_panel=_GEOMETRY,
    ),
]
Terrain = Annotated[
    Path | None, Option(help="A GeoTIFF of ground heights.", rich_help_panel=_GEOMETRY)
]
TerrainDatum = Annotated[
    Datum | None, Option(help="What those heights are measured from.", rich_help_panel=_GEOMETRY)
]
Home = Annotated[
    str | None,
    Option(
        metavar="LAT,LON",
        help="The take-off point, which ties heights above it to the terrain model.",
        rich_help_panel=_GEOMETRY,
    ),
]


def geometry(
    hfov: float | None,
    mount: str | None,
    terrain: Path | None,
    terrain_datum: str | None,
    home: str | None,
) -> dict[str, Any]:
    """The settings that these flags stand for."""
    settings: dict[str, Any] = {
        "camera.hfov_deg": hfov,
        "ground.terrain": terrain,
        "ground.terrain_datum": terrain_datum,
        "ground.home": None if home is None else numbers(home, "--home LAT,LON", 2, 2),
    }
    if mount is not None:
        angles = [*numbers(mount, "--mount PITCH[,YAW[,ROLL]]", 1, 3), 0, 0]
        for axis, angle in zip(("pitch", "yaw", "roll"), angles, strict=False):
            settings[f"camera.mount.{axis}_deg"] = angle
    return settings


def numbers(text: str, form: str, fewest: int, most: int) -> list[float]:
    """Numbers with commas between them."""
    try:
        parsed = [float(part) for part in text.split(",")]
    except ValueError:
        parsed = []
    if not fewest <= len(parsed) <= most:
        raise UsageError(f"give {form} as numbers with commas between them, not {text[:80]!r}")
    return parsed
