"""Synthetic flights with known truth."""

from pathlib import Path

from rubblescope_sim.survey import Photo, fly_survey, save_geotagged
from rubblescope_sim.town import Town, draw_town

# The starter misses most drawn damage, and must not learn from drawings, so they have a model too.
DEMO_BUNDLE = Path(__file__).with_name("demo.rsb")

__all__ = ["DEMO_BUNDLE", "Photo", "Town", "draw_town", "fly_survey", "save_geotagged"]
