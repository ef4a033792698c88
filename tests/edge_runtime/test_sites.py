import pytest

from rubblescope_edge import Frame
from rubblescope_edge.sites import SiteTracker
from support.pictures import RED, plain


def confirmations(labels, fps):
    """Each letter is a frame's class, and a dot is no damage. Gives the confirming frames."""
    tracker = SiteTracker()
    frames = (Frame(plain(RED), video_time_s=i / fps if fps else None) for i in range(len(labels)))
    return "".join(
        label if tracker.confirms_site(frame, None if label == "." else label) else "."
        for frame, label in zip(frames, labels, strict=True)
    )


@pytest.mark.parametrize(
    ("labels", "fps", "expected"),
    [
        ("aa.b", None, "aa.b"),
        ("aaaaaaaa", 10, "..a....."),
        ("aa......a", 10, "........."),
        ("aaa..aaa", 10, "..a....."),
        ("aaa......aaa", 10, "..a........a"),
        ("aaabbb", 10, "..a..b"),
        ("aaaa.aaa", 1, "..a....a"),
    ],
    ids=["stills", "streak", "blips", "flicker", "two sites", "two classes", "time lapse"],
)
def test_one_confirmation_per_site(labels, fps, expected):
    assert confirmations(labels, fps) == expected
