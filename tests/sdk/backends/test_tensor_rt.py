"""Our own buffers, threads, graphs and cache, around stand-ins for NVIDIA's libraries."""

import gc
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rubblescope import BackendError, Classifier
from rubblescope.backends.tensor_rt.cuda import CudaBindings
from rubblescope_cli.commands.export import export
from rubblescope_edge import Frame, Pipeline
from support.pictures import RED, speckled
from support.requirements import importable
from support.stand_in_gpu import StandInEngine, StandInGpu

IMAGES = (
    np.random.default_rng(0).integers(100, 140, (40, 1, 1, 3), np.uint8).repeat(32, 1).repeat(32, 2)
)


@pytest.fixture
def gpu(monkeypatch, empty_cache, request):
    return StandInGpu(monkeypatch, getattr(request, "param", "cuda-bindings"))


@pytest.mark.parametrize("gpu", ["cuda-bindings", "pycuda"], indirect=True)
def test_any_batch_from_any_thread_gets_its_own_answer(gpu, colour_bundle, colours):
    classifier = Classifier.load(colour_bundle, "tensorrt")
    batches = [IMAGES[start : start + count] for count in (1, 2, 17, 1, 33) for start in range(6)]
    with ThreadPoolExecutor(4) as callers:
        answers = list(callers.map(classifier.probabilities, batches))
    for batch, answer in zip(batches, answers, strict=True):
        np.testing.assert_allclose(answer, colours.probabilities(batch), atol=1e-6)
    [owner] = gpu.threads
    assert owner is not threading.current_thread()

    del classifier
    gc.collect()
    assert (owner.is_alive(), gpu.memory, gpu.pushes) == (False, {}, 0)


@pytest.mark.parametrize("can_capture", [True, False])
def test_a_shape_that_repeats_runs_as_a_cuda_graph(gpu, colour_bundle, colours, can_capture):
    gpu.can_capture = can_capture
    classifier = Classifier.load(colour_bundle, "tensorrt")
    for batch in [*IMAGES[:8, None], IMAGES[:2], *IMAGES[8:13, None]]:
        np.testing.assert_allclose(classifier.probabilities(batch), colours.probabilities(batch))
    assert gpu.launches == (5 + 2) * can_capture


def test_the_dense_graph_takes_frames_of_every_shape(gpu, colour_bundle, colours):
    classifier, frame = Classifier.load(colour_bundle, "tensorrt"), np.hstack(IMAGES)
    for grid in ((8, 6), (1, 1), (10, 10), (23, 3)):
        assert classifier.scan(frame, *grid) == colours.scan(frame, *grid)
    assert classifier.tile_scorer.is_dense


def test_an_engine_is_built_once_and_again_when_it_is_stale(
    gpu, colour_bundle, empty_cache, caplog
):
    def builds_at_next_load(**settings):
        before = gpu.builds
        assert not Classifier.load(colour_bundle, "tensorrt", **settings).fallbacks
        return gpu.builds - before

    assert [builds_at_next_load(), builds_at_next_load()] == [1, 0]
    assert caplog.text.count("Building a TensorRT engine for Stand-in sm_87") == 1
    [engine] = (empty_cache / "engines").iterdir()
    engine.write_bytes(engine.read_bytes()[:-1])
    assert [builds_at_next_load(), builds_at_next_load()] == [1, 0]
    gpu.refuses_plans = 1
    assert builds_at_next_load() == 1
    gpu.trt.__version__ = "11.4.1"
    assert builds_at_next_load() == 1
    gpu.name = "Another"
    assert builds_at_next_load() == 1
    assert builds_at_next_load(precision="fp16") == 1


def test_an_engine_that_always_says_the_same_does_not_fly(gpu, colour_bundle):
    gpu.spoils = lambda onnx: b"int8" in onnx
    classifier = Classifier.load(colour_bundle, "tensorrt")
    assert classifier.precision == "fp16"
    assert "int8-trt.onnx: wrong answers" in classifier.fallbacks[0]
    gpu.spoils = lambda onnx: True
    with pytest.raises(BackendError, match="wrong answers"):
        Classifier.load(colour_bundle, "tensorrt")
    assert "tensorrt failed" in Classifier.load(colour_bundle).fallbacks[0]


def test_an_engine_that_cannot_run_gives_its_memory_back(gpu, colour_bundle, monkeypatch):
    monkeypatch.setattr(StandInEngine, "execute_async_v3", lambda *_: False)
    assert "cannot run the engine" in Classifier.load(colour_bundle).fallbacks[0]
    assert (gpu.builds, gpu.memory) == (3, {})


def test_what_is_missing_or_too_old_is_named(monkeypatch, colour_bundle, empty_cache):
    gpu = StandInGpu(monkeypatch, library=None)
    with pytest.raises(BackendError, match=r"cuda-bindings or pycuda.*rubblescope\[jetson\]"):
        Classifier.load(colour_bundle, "tensorrt")
    gpu.trt.__version__ = "8.6.2"
    with pytest.raises(BackendError, match=r"8\.6\.2 is too old"):
        Classifier.load(colour_bundle, "tensorrt")


def test_the_real_cuda_bindings_take_the_arguments_of_every_call():
    """Without a driver each call fails, but only after its arguments were converted."""
    runtime, called = importable("cuda.bindings.runtime"), set()
    if runtime.cudaGetDeviceCount()[0] == runtime.cudaError_t.cudaSuccess:
        pytest.skip("made-up addresses are only harmless without a GPU")
    scratch = np.zeros(8, np.uint8)
    results = {
        "cudaGetDeviceProperties": runtime.cudaDeviceProp(),
        "cudaStreamCreateWithFlags": runtime.cudaStream_t(8),
        "cudaStreamEndCapture": runtime.cudaGraph_t(8),
        "cudaGraphInstantiate": runtime.cudaGraphExec_t(8),
    }

    class Regardless(CudaBindings):
        def _call(self, name, *arguments):
            called.add(name)
            with pytest.raises(BackendError, match=f"{name} failed with cudaError"):
                super()._call(name, *arguments)
            return results.get(name, scratch.ctypes.data)

    cuda = Regardless(runtime)
    host, address = cuda.allocate(8)
    cuda.record(lambda: (cuda.upload(host, address), cuda.download(host, address)))()
    cuda.synchronize()
    cuda.close()
    assert len(called) == 10


def test_export_builds_both_engines_ahead_of_the_flight(gpu, colour_bundle, capsys):
    export(colour_bundle, engine=True)
    assert "INT8 engines are built" in capsys.readouterr().out
    assert Classifier.load(colour_bundle, "tensorrt").tile_scorer.is_dense
    assert gpu.builds == 2


def test_a_fall_to_the_cpu_reaches_the_base(gpu, colour_bundle, broker):
    gpu.spoils = lambda onnx: True
    with Pipeline(Classifier.load(colour_bundle), broker=broker.url, vehicle="uav") as pipeline:
        pipeline.process(Frame(speckled(RED)))
    health = json.loads(broker.retained("rubblescope/uav/health"))
    assert health["backend"] in ("onnxruntime", "openvino")
    assert "tensorrt failed" in health["fallbacks"][0]
