"""The report's charts, each as an SVG file."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from sklearn.metrics import auc, average_precision_score, precision_recall_curve, roc_curve

from rubblescope_trainer.outcome import Epoch
from rubblescope_trainer.report.statistics import Labels

# Names stay text, which the browser sets in its own fonts, whatever their script.
_STYLE: Any = {"svg.fonttype": "none", "text.parse_math": False, "font.size": 9}
_MAX_NAMED, _MAX_NAME_LENGTH = 10, 28
_UNIT = (-0.02, 1.02)


def roc_curves(scores: NDArray[np.float32], truth: Labels, classes: Sequence[str]) -> bytes:
    """Each class against the rest, with the area under its curve."""
    with _chart("False positive rate", "Recall") as (axes, svg):
        names = []
        for name, is_class, score in _each_class(scores, truth, classes):
            false, true, _ = roc_curve(is_class, score)
            axes.plot(false, true)
            names.append(f"{name} ({auc(false, true):.3f})")
        _finish_curves(axes, names, "lower right")
    return svg.getvalue()


def precision_recall_curves(
    scores: NDArray[np.float32], truth: Labels, classes: Sequence[str]
) -> bytes:
    """Each class against the rest, with its average precision."""
    with _chart("Recall", "Precision") as (axes, svg):
        names = []
        for name, is_class, score in _each_class(scores, truth, classes):
            precision, recall, _ = precision_recall_curve(is_class, score, drop_intermediate=True)
            axes.plot(recall, precision, drawstyle="steps-post")
            names.append(f"{name} ({average_precision_score(is_class, score):.3f})")
        _finish_curves(axes, names, "lower left")
    return svg.getvalue()


def calibration(bins: NDArray[np.float64]) -> bytes:
    """Accuracy over confidence, with each point's number of images."""
    with _chart("Confidence", "Share that is right") as (axes, svg):
        axes.plot((0, 1), (0, 1), ":", color="grey")
        axes.plot(bins[:, 1], bins[:, 2], "o-", clip_on=False)
        for count, *point in bins.tolist():
            axes.annotate(
                f"{count:.0f}", tuple(point), (-4, 5), textcoords="offset points", ha="right"
            )
        axes.set(xlim=_UNIT, ylim=(-0.02, 1.08))
    return svg.getvalue()


def training_curves(epochs: Sequence[Epoch], figure: str) -> bytes:
    """Of `loss` or `accuracy`."""
    with _chart("Epoch", figure.capitalize()) as (axes, svg):
        for name, field in (("Training", figure), ("Validation", f"val_{figure}")):
            values = [getattr(epoch, field) for epoch in epochs]
            axes.plot(range(1, len(epochs) + 1), values, ".-", label=name)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend()
    return svg.getvalue()


def inca_losses(losses: Mapping[int, float]) -> bytes:
    """What INCA saw as it took more features."""
    with _chart("Features", "Validation loss") as (axes, svg):
        axes.plot(list(losses), list(losses.values()), ".-")
    return svg.getvalue()


def _each_class(
    scores: NDArray[np.float32], truth: Labels, classes: Sequence[str]
) -> Iterator[tuple[str, NDArray[np.bool_], NDArray[np.float32]]]:
    """A curve needs images on both sides."""
    for index, name in enumerate(classes):
        if 0 < np.sum(is_class := truth == index) < len(truth):
            yield name[:_MAX_NAME_LENGTH], is_class, scores[:, index]


def _finish_curves(
    axes: Axes, names: list[str], corner: Literal["lower left", "lower right"]
) -> None:
    axes.set(xlim=_UNIT, ylim=_UNIT)
    if not names:
        axes.text(0.5, 0.5, "Needs images of two classes", ha="center")
    elif len(names) <= _MAX_NAMED:
        # The space keeps a name that starts with an underscore in the legend.
        axes.legend(axes.lines, [f" {name}" for name in names], loc=corner)


@contextmanager
def _chart(across: str, up: str) -> Iterator[tuple[Axes, io.BytesIO]]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure, svg = Figure((4.2, 3.4), layout="constrained"), io.BytesIO()
        axes = figure.add_subplot(xlabel=across, ylabel=up)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        yield axes, svg
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
