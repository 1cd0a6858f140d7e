"""The report, as a browser shows it."""

import html
import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from tsetlinkit import load
from tsetlinkit._cli.main import main

MARKUP = "<b>R&D</b>"
# The page forbids scripts, so a second page holds it in a frame of a set width and measures it.
PROBE = """<!doctype html><iframe src="page.html" style="width:%dpx;border:0"></iframe><pre></pre>
<script>onload = () => {
  const page = frames[0].document, all = query => [...page.querySelectorAll(query)];
  const texts = query => all(query).map(element => element.innerText.trim());
  document.querySelector("pre").textContent = JSON.stringify({
    overflow: all("html, .scroll").map(box => box.scrollWidth - box.clientWidth),
    figures: all("figure").filter(figure => figure.offsetHeight > 60).map(figure => figure.id),
    title: texts("h1"), rules: texts(".rules td:nth-child(2)"), warnings: texts("#warnings li"),
    scores: texts(".scores tbody tr:first-child span"), counts: texts(".confusion span"),
    bars: texts(".bars span:first-child"), sizes: all("#sizes circle").length,
    dots: all("#residuals circle").filter(dot => dot.getBoundingClientRect().width > 1).length,
    bold: texts("b").length - texts(".tiles b").length, links: all("[src], [href], script").length,
  });
}</script>"""


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    """Fits on a frame, and gives what was printed and the page."""
    monkeypatch.chdir(tmp_path)

    def fit(frame, target, flags=""):
        frame.to_csv("t.csv", index=False)
        line = f"fit t.csv --folds 2 --quiet -o model --report page.html {flags}"
        assert main([*line.split(), "--target", target]) == 0
        return capsys.readouterr(), (tmp_path / "page.html").read_text(encoding="utf-8")

    return fit


@pytest.fixture
def browse(tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")

    def measure(width):
        probe = tmp_path / "probe.html"
        probe.write_text(PROBE % width)
        flags = "--headless --no-sandbox --disable-gpu --disable-background-networking"
        flags += " --allow-file-access-from-files --dump-dom"
        command = [chromium, *flags.split(), f"--user-data-dir={tmp_path / 'user'}", probe.as_uri()]
        dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
        return json.loads(html.unescape(re.search(r"<pre>(.*?)</pre>", dom)[1]))

    return measure


def test_classes_on_a_phone_with_markup_in_every_name(report, browse, birds):
    frame = birds[0].join(birds[1]).replace({"gentoo": MARKUP, "Biscoe": f"{MARKUP} isle"})
    frame = frame.rename(columns={"wing": f"{MARKUP} wing", "species": MARKUP})
    frame[f"{MARKUP} id"] = [f"bird-{n}" for n in range(300)]
    printed, _ = report(frame, MARKUP, "--max-rules 3")
    seen, model = browse(375), load("model")
    assert seen["title"] == [f"Predicting {MARKUP}"]
    assert seen["rules"][1:] == [str(rule) for rule in model.rules()]
    assert seen["figures"] == ["importance", "confusion", "calibration", "sizes"]
    assert (
        tuple(seen["scores"])
        == re.search(r"this model +(\S+) \S+ \S+ +(\S+)", printed.out).groups()
    )
    counts = np.array(seen["counts"], dtype=int).reshape(3, 3)
    assert counts.sum(axis=1).tolist() == frame[MARKUP].value_counts().sort_index().tolist()
    assert counts.trace() / 300 == pytest.approx(float(seen["scores"][0]), abs=1e-3)
    assert seen["warnings"] == re.findall(r"warning: (.*)", printed.err)
    assert "looks like an ID" in seen["warnings"][0]
    assert f"{MARKUP} wing" in seen["bars"]
    assert (seen["sizes"], seen["bold"], seen["links"], max(seen["overflow"])) == (3, 0, 0, 0)


def test_a_quantity_on_a_desktop(report, browse):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"area": rng.integers(30, 90, 150), "age": rng.integers(0, 9, 150)})
    report(frame.assign(price=frame.area * 1e3 + rng.normal(size=150)), "price", "--max-rules 4")
    seen = browse(1200)
    assert seen["figures"] == ["importance", "residuals", "calibration", "sizes"]
    assert (seen["dots"], seen["bars"][0], max(seen["overflow"])) == (150, "area", 0)


@pytest.mark.parametrize("target", ["species", "wing"])
@pytest.mark.parametrize("flags", ["--clauses 40 --epochs 5", "--unlimited --folds 0"])
def test_the_page_lists_the_rules_that_fit_prints(report, birds, target, flags):
    printed, page = report(birds[0].join(birds[1]), target, flags)
    conditions = [html.unescape(text) for text in re.findall(r"<code>(.*?)</code>", page)]
    assert conditions
    assert all(condition in printed.out for condition in conditions)
    assert ("are the whole model" in page) == ("The whole model" in printed.out)
    assert ("not cross-validated" in page) == ("--folds 0" in flags)


def test_the_page_says_what_holds_on_an_empty_cell(report):
    frame = pd.DataFrame({"size": np.arange(60.0) % 20, "large": np.arange(60) % 20 > 9})
    page = report(frame, "large", "--folds 0")[1]
    assert "On an empty cell a rule counts in part" in page
    assert "size 50%" in page
    assert "On an empty cell" not in report(frame, "large", "--folds 0 --unlimited")[1]
    frame.loc[:5, "size"] = np.nan
    assert "On an empty cell no condition" in report(frame, "large", "--folds 0 --unlimited")[1]
