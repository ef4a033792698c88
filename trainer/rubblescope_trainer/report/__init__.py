"""One self-contained HTML page about an evaluation."""

import base64
from pathlib import Path

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from rubblescope.atomic import write_atomically
from rubblescope.images import read_image
from rubblescope.names import printable
from rubblescope.resize import shrink
from rubblescope_trainer.evaluation import Evaluation
from rubblescope_trainer.report import charts, statistics

MAX_MISTAKES = 24
_THUMBNAIL_PX = 256


def write_report(result: Evaluation, path: Path) -> None:
    """The page has no script, and loads nothing."""
    pages = Environment(
        loader=PackageLoader(__name__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    classes, confusion = list(result.metrics.classes), np.array(result.metrics.confusion)
    truth = np.array([classes.index(sample.label) for sample in result.samples])
    scores, outcome = result.probabilities, result.model.outcome
    pictures = {
        "roc": charts.roc_curves(scores, truth, classes),
        "precision_recall": charts.precision_recall_curves(scores, truth, classes),
        "calibration": charts.calibration(bins := statistics.confidence_bins(scores, truth)),
    }
    if outcome:
        pictures |= {
            "loss": charts.training_curves(outcome.epochs, "loss"),
            "accuracy": charts.training_curves(outcome.epochs, "accuracy"),
            "inca": charts.inca_losses(outcome.inca_losses),
        }
    page = pages.get_template("page.html").render(
        result=result,
        model=result.model,
        metrics=result.metrics,
        outcome=outcome,
        intervals=statistics.intervals(confusion),
        calibration_error=statistics.calibration_error(bins),
        charts={name: _inline(svg, "image/svg+xml") for name, svg in pictures.items()},
        mistake_count=int(confusion.sum() - confusion.trace()),
        mistakes=_worst_mistakes(result, truth, classes),
    )
    with write_atomically(path) as stream:
        stream.write(page.encode())


def _worst_mistakes(
    result: Evaluation, truth: statistics.Labels, classes: list[str]
) -> list[dict[str, object]]:
    guesses, confidences = result.probabilities.argmax(axis=1), result.probabilities.max(axis=1)
    wrong = [index for index in np.argsort(-confidences) if guesses[index] != truth[index]]
    return [
        {
            "name": str(result.samples[index].path.relative_to(result.folder)),
            "label": classes[truth[index]],
            "guess": classes[guesses[index]],
            "confidence": confidences[index],
            "picture": _inline(_thumbnail(result.samples[index].path), "image/jpeg"),
        }
        for index in wrong[:MAX_MISTAKES]
    ]


def _thumbnail(path: Path) -> bytes:
    small = shrink(read_image(path), _THUMBNAIL_PX)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def _inline(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
