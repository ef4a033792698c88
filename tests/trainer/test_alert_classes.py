import pytest

from rubblescope import UsageError
from rubblescope_trainer.alert_classes import choose_alert_classes, choose_negatives_class


@pytest.mark.parametrize(
    ("damage", "undamaged"),
    [
        (["collapsed_building", "fire", "flooded_areas", "traffic_incident"], ["normal"]),
        (
            ["Damaged_building", "Damaged_highway", "debris"],
            ["Non-damaged_building", "Non-damaged_highway"],
        ),
        (["collapsed", "severe", "slight"], ["intact"]),
        (["damaged"], ["undamaged"]),
        (["Cracked"], ["Non-cracked"]),
        (["Positive"], ["Negative"]),
        (["abnormal", "unsafe"], ["0_NORMAL"]),
        (["major-damage", "destroyed"], ["no-damage", "NotDamaged", "nofire", "crack_free"]),
    ],
)
def test_names_that_tell(damage, undamaged):
    assert choose_alert_classes(damage + undamaged, None) == damage


@pytest.mark.parametrize(
    "classes",
    [
        ["a", "b"],
        ["normal", "fire", "no_accident"],
        ["fire", "flood"],
        ["normal", "intact"],
        ["not_intact", "intact"],
        ["partly intact", "ruin"],
    ],
    ids=str,
)
def test_names_that_do_not_tell_ask_for_the_flag(classes):
    with pytest.raises(UsageError, match="--alert-on"):
        choose_alert_classes(classes, None)


def test_the_flag_decides_in_any_letter_case():
    assert choose_alert_classes(["Fire", "normal", "smoke"], [" smoke", "FIRE"]) == [
        "Fire",
        "smoke",
    ]
    with pytest.raises(UsageError, match="'frie' is not one of: Fire, normal"):
        choose_alert_classes(["Fire", "normal"], ["frie"])


def test_negatives_join_the_one_undamaged_class_or_ask():
    assert choose_negatives_class(["fire", "road"], ["fire"], None) == "road"
    assert choose_negatives_class(["fire", "road", "roof"], ["fire"], "Roof") == "roof"
    with pytest.raises(UsageError, match="--negatives-class"):
        choose_negatives_class(["fire", "road", "roof"], ["fire"], None)
