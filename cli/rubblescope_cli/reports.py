"""The tables that several commands print."""

from typing import TYPE_CHECKING, Any

from rubblescope import Bundle
from rubblescope_cli import output

if TYPE_CHECKING:
    from rubblescope_trainer.metrics import Metrics

_GRAPH_COLUMNS = {
    "macro_f1": "macro-F1",
    "accuracy": "accuracy",
    "agreement": "same as FP32",
    "alert_recall": "damage alerted",
    "false_alarm_rate": "false alarms",
}


def describe_bundle(bundle: Bundle) -> dict[str, Any]:
    """A bundle as `--json` prints it: its manifest, its path and its hash."""
    return {"path": str(bundle.path), "model": bundle.sha256} | bundle.manifest.model_dump()


def print_graphs(bundle: Bundle) -> None:
    """What each graph of a bundle scored on the validation images."""
    graphs = bundle.manifest.graphs
    images = next(iter(graphs.values())).metrics.get("images") or 0
    output.line(f"Measured on {images:.0f} validation images:")
    output.table(
        ["graph", *_GRAPH_COLUMNS.values(), "threshold", "scored by"],
        (
            [
                name,
                *map(graph.metrics.get, _GRAPH_COLUMNS),
                min(graph.thresholds.values()),
                graph.measured_by,
            ]
            for name, graph in graphs.items()
        ),
    )
    for name, reason in bundle.manifest.left_out.items():
        output.line(f"{name} is left out: {reason}.")


def print_metrics(metrics: "Metrics") -> None:
    """The headline figures, then a row per class."""
    output.line(
        f"macro-F1 {metrics.macro_f1:.3f}, weighted F1 {metrics.weighted_f1:.3f}, "
        f"accuracy {metrics.accuracy:.3f}"
    )
    for share, kind in ((metrics.alert_recall, "damage"), (metrics.false_alarm_rate, "undamaged")):
        if share is not None:
            output.line(f"Alerts on {share:.1%} of the {kind} images")
    output.table(
        ["class", "images", "precision", "recall", "F1"],
        (
            [name, row.images, row.precision, row.recall, row.f1]
            for name, row in metrics.classes.items()
            if row.images
        ),
    )


def views_text(views: dict[str, int]) -> str:
    """How many features the SVM takes from each view."""
    return ", ".join(f"{count} of {view}" for view, count in views.items())
