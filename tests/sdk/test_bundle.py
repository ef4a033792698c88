import hashlib
import io

import numpy as np
import pytest

from rubblescope import Bundle, BundleError
from support.bundles import write_colour_bundle


def test_the_hash_is_that_of_the_file(colour_bundle):
    assert Bundle(colour_bundle).sha256 == hashlib.sha256(colour_bundle.read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 2, "classes": None}, "format is 2.*upgrade"),
        ({"classes": ["fire", "fire", "flood"]}, "named twice"),
        ({"alert_classes": ["storm"]}, "not among"),
        ({"alert_classes": ["fire"]}, "one threshold per"),
        ({"input_size": 10**6}, "input_size"),
        ({"credit": "x" * 2**21}, "larger than the limit"),
    ],
)
def test_a_wrong_manifest_is_refused(tmp_path, changes, cause):
    with pytest.raises(BundleError, match=cause):
        Bundle(write_colour_bundle(tmp_path / "m.rsb", **changes))


@pytest.mark.parametrize(
    ("name", "cause"), [("absent.rsb", "No such file"), ("cut.rsb", "not a zip"), ("", "folder")]
)
def test_what_is_no_bundle_is_refused(tmp_path, colour_bundle, name, cause):
    (tmp_path / "cut.rsb").write_bytes(colour_bundle.read_bytes()[:500])
    with pytest.raises(BundleError, match=cause):
        Bundle(tmp_path / name)


def test_a_changed_member_is_refused(tmp_path):
    bundle = Bundle(write_colour_bundle(tmp_path / "m.rsb", sha256={"fp32.onnx": "0" * 64}))
    with pytest.raises(BundleError, match=r"fp32\.onnx does not match"):
        bundle.read("fp32.onnx")


def test_a_pickle_is_never_loaded(tmp_path):
    stream = io.BytesIO()
    np.save(stream, np.array([{}], object))
    bundle = Bundle(write_colour_bundle(tmp_path / "m.rsb", {"x.npy": stream.getvalue()}))
    with pytest.raises(BundleError, match="pickle"):
        bundle.read_array("x.npy")
