"""Our build code, on a real builder."""

import logging

import pytest

from rubblescope import BackendError, Bundle
from rubblescope.backends import Program
from rubblescope.backends.tensor_rt import engines
from support.rtx import build_every_engine, rtx_engines


def test_every_tensorrt_graph_of_the_starter_builds():
    sizes = build_every_engine(Bundle())
    assert set(sizes) == {"fp32.onnx", "fp16.onnx", "int8-trt.onnx", "dense-int8-trt.onnx"}
    assert min(sizes.values()) > 1e6


def test_the_cpus_int8_graph_is_refused_with_the_parsers_reason():
    bundle = Bundle()
    program = Program.for_images(bundle.read("int8-cpu.onnx"), bundle.manifest.input_size)
    with pytest.raises(BackendError, match=r"cannot read the graph: \w+"):
        rtx_engines().build(program)


def test_a_build_tells_its_progress_and_can_be_cancelled(colour_bundle, monkeypatch, caplog):
    monkeypatch.setattr(engines, "_PROGRESS_EVERY_S", 0)
    caplog.set_level(logging.INFO)
    builder, program = (
        rtx_engines(),
        Program.for_images(Bundle(colour_bundle).read("fp32.onnx"), 32),
    )
    builder.build(program)
    assert ", 1 of " in caplog.text
    builder.cancel()
    with pytest.raises(BackendError, match="cannot build"):
        builder.build(program)
