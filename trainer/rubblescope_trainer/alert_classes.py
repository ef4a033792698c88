"""Which classes mean damage."""

import re
from collections.abc import Sequence

from rubblescope.errors import UsageError
from rubblescope_trainer.folders import find_class

_SOUND = "normal|intact|negatives?|background|healthy|safe"
_HARM = (
    "damage[ds]?|crack(?:ed|s)?|collapsed?|destroyed|flood(?:ed|ing)?|fire|smoke|burn(?:ed|t)"
    "|defect(?:ive|s)?|disaster|debris|rubble|affected|broken|harmed"
)
_DENIAL = "non|not|no|without"
_UNDAMAGED = re.compile(rf"\b(?:{_SOUND}|(?:{_DENIAL}|un) ?(?:{_HARM})|(?:{_HARM}) free)\b")
# What is left of a name such as "damaged_and_intact" contradicts the match.
_CONTRADICTION = re.compile(rf"\b(?:un|partly|partially|{_HARM})\b")


def choose_alert_classes(classes: Sequence[str], alert_on: Sequence[str] | None) -> list[str]:
    """The classes named in `alert_on`, else all whose name does not say "undamaged"."""
    listed = ", ".join(classes)
    if alert_on is not None:
        chosen = {_named_class(name, classes, "--alert-on") for name in alert_on}
        if not chosen:
            raise UsageError(f"--alert-on names no class; the classes are {listed}")
        return [label for label in classes if label in chosen]
    verdicts = [_says_undamaged(label) for label in classes]
    if None in verdicts or all(verdicts) or not any(verdicts):
        raise UsageError(
            f"the class names do not tell which ones mean damage ({listed}); "
            "name those with --alert-on CLASS,CLASS"
        )
    return [label for label, undamaged in zip(classes, verdicts, strict=True) if not undamaged]


def choose_negatives_class(
    classes: Sequence[str], alert_classes: Sequence[str], name: str | None
) -> str:
    """The class that tiles of ordinary flight photos join."""
    undamaged = [label for label in classes if label not in alert_classes]
    if not undamaged:
        raise UsageError("--negatives needs a class that does not alert")
    if name is not None:
        return _named_class(name, undamaged, "--negatives-class")
    if len(undamaged) > 1:
        raise UsageError(
            f"several classes are undamaged ({', '.join(undamaged)}); name the one that "
            "--negatives joins with --negatives-class"
        )
    return undamaged[0]


def _named_class(name: str, classes: Sequence[str], flag: str) -> str:
    """The class that the user typed after `flag`."""
    if (label := find_class(name.strip(), classes)) is None:
        raise UsageError(f"{flag} {name!r} is not one of: {', '.join(classes)}")
    return label


def _says_undamaged(label: str) -> bool | None:
    """None where the name says both, or denies something that may be a harm."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).casefold()
    rest, matches = _UNDAMAGED.subn(" ", re.sub(r"[\W\d_]+", " ", spaced))
    if re.search(rf"\b(?:{_DENIAL})\b", rest) or (matches and _CONTRADICTION.search(rest)):
        return None
    return bool(matches)
