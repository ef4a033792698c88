"""The tags of our own keyframes: standard ones for any viewer, and the whole pose for `run`."""

from datetime import datetime
from typing import Any, Literal
from xml.sax.saxutils import quoteattr

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from pydantic import AwareDatetime, BaseModel, ConfigDict

from rubblescope_edge.geolocation.lens import Lens
from rubblescope_edge.poses import Pose

XMP_NAME = "rubblescopekeyframe"


class KeyframeRecord(BaseModel):
    """All that is needed to locate a keyframe's pixels, without the flight's settings."""

    model_config = ConfigDict(allow_inf_nan=False)

    format_version: Literal[1] = 1
    time: AwareDatetime | None
    pose: Pose
    lens: Lens | None

    def xmp(self) -> bytes:
        """An XMP packet that holds this record as JSON."""
        return (
            '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
            '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
            '<rdf:Description xmlns:rs="urn:rubblescope:keyframe" '
            f"rs:RubblescopeKeyframe={quoteattr(self.model_dump_json())}/></rdf:RDF></x:xmpmeta>"
        ).encode()

    def exif(self) -> Image.Exif:
        """The vehicle's position and the time."""
        exif = Image.Exif()
        exif[Base.Software] = "Rubblescope"
        if place := self.pose.place:
            exif[IFD.GPSInfo] = {
                GPS.GPSLatitudeRef: "N" if place.lat >= 0 else "S",
                GPS.GPSLatitude: _sexagesimal(place.lat),
                GPS.GPSLongitudeRef: "E" if place.lon >= 0 else "W",
                GPS.GPSLongitude: _sexagesimal(place.lon),
            }
        if self.time:
            exif[IFD.Exif] = _time_tags(self.time)
        return exif


def _sexagesimal(angle_deg: float) -> tuple[float, float, float]:
    minutes, seconds = divmod(round(abs(angle_deg) * 3600, 5), 60)
    return (*divmod(minutes, 60), round(seconds, 5))


def _time_tags(time: datetime) -> dict[int, Any]:
    zone = f"{time:%z}"
    return {
        Base.DateTimeOriginal: f"{time:%Y:%m:%d %H:%M:%S}",
        Base.OffsetTimeOriginal: f"{zone[:3]}:{zone[3:5]}",
    }
