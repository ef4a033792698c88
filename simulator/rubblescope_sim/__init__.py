"""Synthetic flights with known truth."""

from pathlib import Path

from rubblescope_sim.flight import Flight, Plan
from rubblescope_sim.mosaic import tile_world
from rubblescope_sim.noise import REALISTIC, Noise
from rubblescope_sim.recording import Recording, Truth
from rubblescope_sim.rendering import render
from rubblescope_sim.scoring import Score, score
from rubblescope_sim.town import draw_town
from rubblescope_sim.world import TrueSite, World

# The starter misses most drawn damage, and must not learn from drawings, so they have a model too.
DEMO_BUNDLE = Path(__file__).with_name("demo.rsb")

__all__ = [
    "DEMO_BUNDLE",
    "REALISTIC",
    "Flight",
    "Noise",
    "Plan",
    "Recording",
    "Score",
    "TrueSite",
    "Truth",
    "World",
    "draw_town",
    "render",
    "score",
    "tile_world",
]
