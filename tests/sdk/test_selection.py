import os
import subprocess
import sys
import time

import numpy as np
import pytest

from rubblescope import BackendError, BundleError, Classifier, UsageError, selection
from rubblescope.backends import OnnxRuntimeBackend
from support.bundles import graph_entry, npy, write_colour_bundle
from support.pictures import RED, plain

WRONG = npy(np.eye(3)[::-1])


@pytest.fixture
def backends(monkeypatch, empty_cache):
    """Replaces the back ends by ones of a known speed, and lists each that is loaded."""
    loaded = []

    def backend(name, delay_s):
        class Slowed(OnnxRuntimeBackend):
            def __init__(self, program, threads):
                loaded.append(name)
                if delay_s is None:
                    raise BackendError("no such GPU")
                super().__init__(program, threads)

            def run(self, pixels):
                time.sleep(delay_s)
                return super().run(pixels)

        return Slowed

    def install(**delays_s):
        table = {name: backend(name, delay_s) for name, delay_s in delays_s.items()}
        for module in ("selection", "runner"):
            monkeypatch.setattr(f"rubblescope.{module}.BACKENDS", table)
        return loaded

    return install


def test_auto_takes_the_fastest_and_then_loads_no_other(backends, colour_bundle):
    loaded = backends(slow=0.02, fast=0, slower=0.03)
    assert [Classifier.load(colour_bundle).backend for _ in range(2)] == ["fast", "fast"]
    assert loaded == ["slow", "fast", "slower", "fast"]


def test_it_times_again_for_other_threads_or_after_a_torn_file(
    backends, colour_bundle, empty_cache
):
    loaded = backends(slow=0.02, fast=0)
    Classifier.load(colour_bundle)
    [file] = (empty_cache / "speeds").iterdir()
    file.write_bytes(file.read_bytes()[:-3])
    assert {Classifier.load(colour_bundle, threads=n).backend for n in (None, 1)} == {"fast"}
    assert loaded.count("slow") == 3


def test_a_failure_is_reported_at_every_load_and_never_remembered(backends, colour_bundle, caplog):
    backends(gpu=None, cpu=0.02)
    for _ in range(2):
        caplog.clear()
        classifier = Classifier.load(colour_bundle)
        [reason] = classifier.fallbacks
        assert classifier.backend == "cpu"
        assert reason.startswith("gpu failed") and reason.endswith("no such GPU")  # noqa: PT018
        assert reason in caplog.text
    with pytest.raises(BackendError, match="no such GPU"):
        Classifier.load(colour_bundle, "gpu")
    backends(gpu=0, cpu=0.02)
    assert Classifier.load(colour_bundle).backend == "gpu"
    backends(gpu=None, cpu=0.02)
    assert Classifier.load(colour_bundle).fallbacks == [reason]


def test_a_gpu_that_is_slower_or_has_no_graph_is_mentioned(backends, colour_bundle, monkeypatch):
    backends(gpu=0.02, cpu=0)
    monkeypatch.setattr(selection.BACKENDS["gpu"], "on_gpu", True)
    for _ in range(2):
        assert Classifier.load(colour_bundle).fallbacks == ["gpu was timed slower than the CPU"]
    monkeypatch.setattr(selection.BACKENDS["gpu"], "graphs", ("fp16.onnx",))
    assert Classifier.load(colour_bundle, precision="int8").fallbacks == ["gpu has no int8 graph"]


def test_a_cache_that_cannot_be_written_stops_nothing(backends, colour_bundle, empty_cache, caplog):
    backends(slow=0.02, fast=0)
    empty_cache.parent.touch()
    assert Classifier.load(colour_bundle).backend == "fast"
    assert "Cannot write" in caplog.text


@pytest.mark.parametrize("backend", ["onnxruntime", "openvino"])
@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"probes/int8-cpu.onnx.npy": WRONG}, "wrong answers"),
        ({"probes/int8-cpu.onnx.npy": npy(np.full((3, 3), np.nan))}, "wrong answers"),
        ({"int8-cpu.onnx": b"no graph"}, "cannot load"),
    ],
)
def test_a_graph_that_fails_gives_way_unless_it_was_asked_for(tmp_path, backend, members, cause):
    path = write_colour_bundle(tmp_path / "m.rsb", members)
    classifier = Classifier.load(path, backend)
    assert (classifier.precision, classifier.classify(plain(RED)).label) == ("fp32", "fire")
    assert cause in classifier.fallbacks[0]
    with pytest.raises(BackendError, match=cause):
        Classifier.load(path, backend, precision="int8")


def test_a_dense_graph_that_fails_leaves_the_tiles_to_crops(tmp_path, caplog):
    members = {"probes/dense-int8-cpu.onnx.npy": WRONG}
    classifier = Classifier.load(write_colour_bundle(tmp_path / "m.rsb", members), "onnxruntime")
    assert all(tile.alert and not tile.focus for tile in classifier.scan(plain(RED)))
    assert "dense-int8-cpu.onnx: wrong answers" in classifier.fallbacks[0]
    assert "one by one" in caplog.text


def test_a_graph_that_was_not_measured_never_runs(tmp_path):
    graphs, left_out = {"fp32.onnx": graph_entry("fp32")}, {"int8-cpu.onnx": "it loses too much"}
    path = write_colour_bundle(tmp_path / "m.rsb", graphs=graphs, left_out=left_out)
    assert Classifier.load(path, "onnxruntime").precision == "fp32"
    with pytest.raises(BundleError, match=r"no int8 graph.*only fp32.*loses too much"):
        Classifier.load(path, precision="int8")


@pytest.mark.parametrize(
    ("settings", "error", "cause"),
    [
        ({"backend": "abacus"}, UsageError, "onnxruntime"),
        ({"threads": 0}, UsageError, "threads"),
        ({"backend": "openvino", "precision": "fp16"}, BundleError, "no fp16 graph"),
        ({"backend": "onnxruntime-cuda"}, BackendError, "CUDAExecutionProvider"),
    ],
)
def test_settings_that_cannot_be_met_say_so(colour_bundle, settings, error, cause):
    with pytest.raises(error, match=cause):
        Classifier.load(colour_bundle, **settings)


def test_a_jetson_without_tensorrt_does_not_fall_to_the_cpu_in_silence(colour_bundle, monkeypatch):
    monkeypatch.setattr("platform.release", lambda: "5.15.148-tegra")
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    assert "--system-site-packages" in Classifier.load(colour_bundle).fallbacks[0]


def test_the_libraries_are_told_not_to_report_home_before_they_load():
    names = ["ORT_DISABLE_TELEMETRY", "OPENVINO_TELEMETRY_OPTOUT"]
    code = (
        "import os, sys, rubblescope\n"
        f"print(*map(os.getenv, {names}), {{'onnxruntime', 'openvino'}} & set(sys.modules))"
    )
    clean = {name: value for name, value in os.environ.items() if name not in names}
    assert subprocess.check_output([sys.executable, "-c", code], env=clean) == b"1 1 set()\n"
