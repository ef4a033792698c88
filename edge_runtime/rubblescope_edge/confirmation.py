"""How much one frame's sightings of a site count towards confirming it, which takes 1."""

from rubblescope_edge.sightings import Sighting

# A flight scores thousands of tiles, and sees each mistake again in the next frame. So a tile
# counts by a power of its strength: damage stands out in that some looks at it are nearly certain.
TILE_POWER = 6
TILES_OF_A_PHOTO = 0.2
TILE_FRAMES = 10
VOUCHED_FRAMES = 4
WHOLE_FRAMES = 1.5
# Frames that lie further apart than this stand for more than one look each.
_USUAL_INTERVAL_S, _USUAL_STEP_M, _MAX_LOOKS = 0.2, 2.0, 4


def photo_evidence(sightings: list[Sighting]) -> float:
    """There may be no second photo, so one that alerts as a whole is enough."""
    if any(sighting.whole_strength is not None for sighting in sightings):
        return 1
    return sum(sighting.look.strength**TILE_POWER for sighting in sightings) / TILES_OF_A_PHOTO


def looks_per_frame(interval_s: float, moved_m: float) -> float:
    """A slow camera or a fast vehicle gets fewer frames of each place."""
    return min(max(1, interval_s / _USUAL_INTERVAL_S, moved_m / _USUAL_STEP_M), _MAX_LOOKS)


def video_evidence(sightings: list[Sighting], looks: float) -> float:
    """That of the best sighting, in a frame that stands for this many looks."""
    return max(_evidence(sighting, looks) for sighting in sightings)


def _evidence(sighting: Sighting, looks: float) -> float:
    look = sighting.look
    if look.whole and not (look.has_tiles and sighting.on_ground):  # no tile can speak against it
        return look.strength / WHOLE_FRAMES
    vouched = min(look.strength, sighting.whole_strength or 0)
    return looks * max(
        look.strength**TILE_POWER / TILE_FRAMES, vouched**TILE_POWER / VOUCHED_FRAMES
    )
