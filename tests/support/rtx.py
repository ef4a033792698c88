"""Building engines with TensorRT-RTX, which needs no GPU for that."""

from rubblescope.backends import TensorRtBackend
from rubblescope.backends.tensor_rt.engines import Engines
from rubblescope.runner import program_of
from support.requirements import importable


def rtx_engines():
    return Engines(importable("tensorrt_rtx_bindings"))


def build_every_engine(bundle):
    """The size of each."""
    sizes = {}
    for name, graph in bundle.manifest.graphs.items():
        if name.removeprefix("dense-") in TensorRtBackend.graphs:
            program = program_of(bundle.read(name), bundle.manifest.input_size, graph.tile_px)
            sizes[name] = len(rtx_engines().build(program))
    return sizes
