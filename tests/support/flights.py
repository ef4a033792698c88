"""Views and frames over ground whose colours say what is there."""

import numpy as np

from rubblescope.geodesy import Place
from rubblescope_edge import Attitude, Frame, Lens, Locator, Pose, Settings
from support.pictures import BLUE, GREEN, RED, speckled

ORIGIN = Place(46.5, 7.25)
DOWN = Attitude(0, -90, 0)
SIZE = (960, 540)
LENS = Lens((0.625, 0.625))
"""From 60 m, a pixel is 0.1 m."""
FIRE, FLOOD = RED, BLUE


def pose_at(north_m=0, east_m=0, **changes):
    fields = {"height_above_home_m": 60, "gimbal": DOWN} | changes
    return Pose(*ORIGIN.moved(north_m, east_m), **fields)


def view_of(pose, lens=LENS, size=SIZE, **settings):
    frame = Frame(np.zeros((size[1], size[0], 3), np.uint8), pose, lens=lens)
    return Locator(Settings(**settings)).view(frame)


def photo_over(damage, north_m=0, east_m=0, **fields):
    """Straight down on a lawn, with squares of 30 m given as (colour, north, east)."""
    pixels = speckled(GREEN, *SIZE)
    for colour, north, east in damage:
        left = round(SIZE[0] / 2 + 10 * (east - east_m - 15))
        top = round(SIZE[1] / 2 - 10 * (north - north_m + 15))
        inside = np.s_[max(top, 0) : max(top + 300, 0), max(left, 0) : max(left + 300, 0)]
        pixels[inside] = speckled(colour, *SIZE)[inside]
    return Frame(**{"pixels": pixels, "pose": pose_at(north_m, east_m), "lens": LENS} | fields)


def video_over(damage, norths_m, east_m=0, start_s=0):
    for index, north_m in enumerate(norths_m):
        yield photo_over(damage, north_m, east_m, video_time_s=start_s + index / 5)


def metres(found):
    return ORIGIN.offset_to(Place(found.lat, found.lon))
