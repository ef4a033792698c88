import re
from pathlib import Path

from rubblescope_sim import save_geotagged
from support.pictures import GREEN, plain

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_python_examples_run(broker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flight").mkdir()
    for name in ("photo.jpg", "flight/1.jpg"):
        save_geotagged(plain(GREEN), tmp_path / name, 37.5, 36.9)
    examples = [
        code
        for page in PAGES
        for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.S)
    ]
    assert len(examples) >= 3
    for code in examples:
        exec(code.replace("mqtt://base.local", broker.url), {})


def test_links_lead_to_pages_and_headings_that_exist():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            headings = re.findall(
                r"^#+ (.*)", (page.parent / file if file else page).read_text(), re.M
            )
            assert not anchor or anchor in [h.lower().replace(" ", "-") for h in headings]
