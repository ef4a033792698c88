import numpy as np

from rubblescope import Classifier, cache
from rubblescope.resize import resize
from support.pictures import landscape


def test_it_agrees_with_onnx_runtime_compiled_afresh_from_the_cache_and_past_a_bad_file(
    empty_cache,
):
    frame, reference = landscape(0), Classifier.load(backend="onnxruntime")
    images = np.stack(
        [resize(landscape(n), reference.bundle.manifest.input_size) for n in range(5)]
    )

    def answers():
        classifier = Classifier.load(backend="openvino")
        tiles = [[*tile.scores.values()] for tile in classifier.scan(frame, 3, 2)]
        assert (classifier.precision, classifier.fallbacks) == ("int8", [])
        return np.vstack([classifier.probabilities(images), tiles])

    fresh = answers()
    assert np.median(np.abs(fresh[:5] - reference.probabilities(images)).max(axis=1)) < 0.1
    first, *others = files = list((empty_cache / "openvino").iterdir())
    written = [file.stat().st_mtime_ns for file in others]
    cache.write(first, b"from another build")
    np.testing.assert_allclose(answers(), fresh, atol=1e-6)
    assert [file.stat().st_mtime_ns for file in others] == written
    assert min(file.stat().st_size for file in files) > 1e6
