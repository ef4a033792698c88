import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rubblescope.tiling import tile_grid
from rubblescope_export.mosaics import lay_out, score_in_mosaics
from rubblescope_trainer.samples import Sample
from support.pictures import plain, write


def tiles_of(path, width, height, scales=(1, 2, 3)):
    boxes = [box for across in scales for box in tile_grid(width, height, across)]
    return [Sample(path, "normal", str(path), box) for box in boxes]


def test_the_tiles_of_a_photo_keep_their_neighbours():
    [layout] = lay_out(tiles_of("a.jpg", 1023, 770, scales=[3]))
    assert layout.tolist() == np.arange(12).reshape(3, 4).tolist()


@given(st.integers(500, 6000), st.integers(500, 1500), st.integers(0, 30), st.randoms())
def test_every_sample_has_a_place_in_a_frame_that_tensorrt_takes(width, height, loose, random):
    tiles = [tile for tile in tiles_of("a.jpg", width, height) if random.random() < 0.8]
    samples = tiles + [Sample(f"{n}.jpg", "fire", str(n)) for n in range(loose)]
    layouts = lay_out(samples)
    assert {index for layout in layouts for index in layout.flat} == set(range(len(samples)))
    assert all(max(layout.shape) <= 5 for layout in layouts)


def test_each_sample_gets_the_answer_for_its_own_place(tmp_path):
    photo = np.arange(12, dtype=np.uint8).reshape(3, 4, 1).repeat(30, 0).repeat(30, 1).repeat(3, 2)
    samples = tiles_of(write(tmp_path / "photo.png", photo), 120, 90, scales=[3])
    samples += [
        Sample(write(tmp_path / f"{n}.png", plain((n, 0, 0))), "fire", str(n)) for n in (12, 13, 14)
    ]
    rows = score_in_mosaics(lambda frame: frame[:, 8:-7:8, 8:-7:8], samples, 16, "")
    assert rows[:, 0].tolist() == list(range(15))
