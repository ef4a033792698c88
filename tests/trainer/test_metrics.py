import numpy as np
import pytest

from rubblescope_trainer.metrics import measure


def test_figures_of_a_case_worked_by_hand():
    probabilities = np.array([(0.9, 0, 0.1), (0.4, 0, 0.6), (0.7, 0, 0.3), (0, 0, 1), (0, 0, 1)])
    labels = ["fire", "fire", "ok", "ok", "ok"]
    metrics = measure(probabilities, labels, ["fire", "flood", "ok"], {"fire": 0.8, "flood": 0.8})
    assert metrics.confusion == [[1, 0, 1], [0, 0, 0], [1, 0, 2]]
    assert metrics.macro_f1 == pytest.approx((1 / 2 + 2 / 3) / 2)
    assert (metrics.accuracy, metrics.alert_recall, metrics.false_alarm_rate) == (0.6, 0.5, 0)
