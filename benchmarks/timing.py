"""Timing rivals in turns, so that a change in the machine's load hits them all."""

import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np

Subject = Callable[[np.ndarray], object]

# Thread pools spin for a while after a run, and would slow the next subject's turn.
SETTLE_S = 0.3
WARM_UP = 3


def time_in_turns(
    subjects: Mapping[str, Subject], inputs: Sequence[np.ndarray], rounds: int = 8
) -> dict[str, float]:
    """Prints each subject's p50 and p95, and gives the p50 in milliseconds."""
    times: dict[str, list[float]] = {name: [] for name in subjects}
    for _ in range(rounds):
        for name, subject in subjects.items():
            time.sleep(SETTLE_S)
            for each in inputs[-WARM_UP:]:
                subject(each)
            for each in inputs:
                start = time.perf_counter()
                subject(each)
                times[name].append((time.perf_counter() - start) * 1000)
    for name, taken in times.items():
        print("  {}: {:.2f} / {:.2f} ms".format(name, *np.percentile(taken, (50, 95))), flush=True)
    return {name: float(np.median(taken)) for name, taken in times.items()}


def verdict(name: str, ratio: float, target: float | None = None) -> bool:
    met = target is None or ratio >= target
    note = f" (target {target:g}: {'met' if met else 'MISSED'})" if target else ""
    print(f"{name}: {ratio:.2f} times as fast{note}", flush=True)
    return met
