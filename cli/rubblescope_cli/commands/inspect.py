"""`rubblescope inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from rubblescope import Bundle
from rubblescope_cli import options, output, reports


def inspect(
    path: Annotated[
        Path | None, typer.Argument(metavar="BUNDLE", help="A bundle.", show_default="the starter")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Verify a bundle, and show its classes, graphs and figures."""
    bundle = Bundle(path)
    manifest = bundle.manifest
    for member in manifest.sha256:
        bundle.read(member)
    if as_json:
        output.json_line(reports.describe_bundle(bundle))
        return
    facts = {
        "Bundle": f"{bundle.path} (format {manifest.format_version}, every member verified)",
        "SHA-256": bundle.sha256,
        "Network": f"{manifest.network} at {manifest.input_size} px",
        "Features": reports.views_text(manifest.views),
        "Classes": ", ".join(manifest.classes),
        "Alerts on": ", ".join(manifest.alert_classes),
        "Credit": manifest.credit,
        "Notice": manifest.notice,
    }
    for name, value in facts.items():
        if value:
            output.line(f"{name:<10} {value}")
    reports.print_graphs(bundle)
