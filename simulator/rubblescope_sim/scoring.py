"""A run's alerts against the truth."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from rubblescope.alerts import Alert
from rubblescope_sim.earth import to_metres
from rubblescope_sim.recording import Truth

MATCH_M = 20


@dataclass(frozen=True)
class Score:
    """Each reported site counts by its last alert. Shares are None where there is no case."""

    true_sites: int
    reported_sites: int
    found: int
    """Pairs of a true and a reported site, one to one, within `MATCH_M`."""
    rightly_labelled: int
    recall: float | None
    precision: float | None
    false_sites_per_km2: float
    median_error_m: float | None
    updates: int


def score(alerts: Iterable[Alert], truth: Truth) -> Score:
    """The nearest pairs are matched first."""
    ordered = sorted({(a.journal, a.seq): a for a in alerts}.values(), key=lambda alert: alert.seq)
    last = {alert.site: alert for alert in ordered}
    pairs = sorted(
        (distance_m, name, index)
        for name, alert in last.items()
        if alert.lat is not None and alert.lon is not None
        for index, site in enumerate(truth.sites)
        if (distance_m := math.dist(to_metres(alert.lat, alert.lon), site[1:])) <= MATCH_M
    )
    matched: dict[str, int] = {}
    errors_m = []
    for distance_m, name, index in pairs:
        if name not in matched and index not in matched.values():
            matched[name] = index
            errors_m.append(distance_m)
    return Score(
        true_sites=len(truth.sites),
        reported_sites=len(last),
        found=len(matched),
        rightly_labelled=sum(last[n].label == truth.sites[i].label for n, i in matched.items()),
        recall=len(matched) / len(truth.sites) if truth.sites else None,
        precision=len(matched) / len(last) if last else None,
        false_sites_per_km2=(len(last) - len(matched)) / truth.area_km2,
        median_error_m=statistics.median(errors_m) if errors_m else None,
        updates=sum(alert.event == "update" for alert in ordered),
    )
