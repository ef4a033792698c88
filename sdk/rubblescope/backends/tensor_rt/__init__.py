"""TensorRT 10.3 to 11."""

import platform
import queue
import threading
import weakref
from concurrent.futures import Future
from contextlib import closing
from typing import Any, ClassVar

from rubblescope.backends.backend import Probabilities, Program, is_installed, joined
from rubblescope.backends.tensor_rt.cuda import open_cuda
from rubblescope.backends.tensor_rt.engines import Engines
from rubblescope.backends.tensor_rt.execution import Execution
from rubblescope.errors import BackendError, cause_of
from rubblescope.images import Pixels
from rubblescope.manifest import FP16, FP32, INT8_TRT

OLDEST_VERSION = (10, 3)

_Jobs = queue.SimpleQueue[tuple[Pixels, Future[list[Probabilities]]] | None]


class TensorRtBackend:
    """One thread owns the engine and everything on the GPU. Callers hand their pixels to it."""

    graphs: ClassVar[tuple[str, ...]] = (INT8_TRT, FP16, FP32)
    on_gpu: ClassVar[bool] = True

    def __init__(self, program: Program, threads: int | None) -> None:
        engines, ready = Engines(import_tensorrt()), Future[None]()
        self._jobs = _Jobs()
        self._at_once = program.largest[0]
        owner = threading.Thread(
            target=_own, args=(engines, program, ready, self._jobs), name="tensorrt", daemon=True
        )
        owner.start()
        stop = weakref.finalize(self, _stop, engines, self._jobs, owner)
        try:
            ready.result()
        except BaseException:  # Ctrl-C too, which must end a build of minutes
            stop()
            raise

    @staticmethod
    def is_expected() -> bool:
        return is_jetson() or is_installed("tensorrt")

    def run(self, pixels: Pixels) -> list[Probabilities]:
        answers = []
        for start in range(0, len(pixels), self._at_once):
            answers.append(answer := Future[list[Probabilities]]())
            self._jobs.put((pixels[start : start + self._at_once], answer))
        return joined([answer.result() for answer in answers])


def is_jetson() -> bool:
    """By the kernel's release."""
    return "tegra" in platform.release()


def import_tensorrt() -> Any:
    """The module, or a `BackendError` that says how to get it."""
    try:
        import tensorrt

        version = tensorrt.__version__  # a folder of that name imports too
    except (ImportError, OSError, AttributeError) as error:
        fix = "make the environment with --system-site-packages" if is_jetson() else "install it"
        raise BackendError(f"TensorRT does not load ({cause_of(error)}); {fix}") from error
    if tuple(map(int, version.split(".")[:2])) < OLDEST_VERSION:
        raise BackendError(f"TensorRT {version} is too old; 10.3 comes with JetPack 6.1")
    return tensorrt


def _own(engines: Engines, program: Program, ready: Future[None], jobs: _Jobs) -> None:
    try:
        with (
            closing(open_cuda()) as cuda,
            closing(Execution(engines.load(program, cuda.gpu), cuda, program)) as execution,
        ):
            ready.set_result(None)
            while job := jobs.get():
                _serve(execution, *job)
                del job  # an error in it would keep its caller, and so this thread, alive
    except Exception as error:  # each of the three libraries has its own types
        if not ready.done():
            ready.set_exception(_as_backend_error(error))


def _serve(execution: Execution, pixels: Pixels, answer: Future[list[Probabilities]]) -> None:
    try:
        answer.set_result(execution.run(pixels))
    except Exception as error:
        answer.set_exception(_as_backend_error(error))


def _stop(engines: Engines, jobs: _Jobs, owner: threading.Thread) -> None:
    engines.cancel()
    jobs.put(None)
    if owner is not threading.current_thread():  # the garbage collector runs in any thread
        owner.join()


def _as_backend_error(error: Exception) -> BackendError:
    return error if isinstance(error, BackendError) else BackendError(cause_of(error))
