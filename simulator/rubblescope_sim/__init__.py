"""Synthetic flights with known truth."""

from rubblescope_sim.survey import Photo, fly_survey, save_geotagged
from rubblescope_sim.town import Town, draw_town

__all__ = ["Photo", "Town", "draw_town", "fly_survey", "save_geotagged"]
