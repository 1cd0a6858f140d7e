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
    effects: texts("#effects h3"), categories: texts(".signed div > :first-child"),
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
    assert all(condition in " ".join(printed.out.split()) for condition in conditions)
    assert ("are the whole model" in page) == ("The whole model" in printed.out)
    assert ("not cross-validated" in page) == ("--folds 0" in flags)


def test_the_page_says_what_holds_on_an_empty_cell(report):
    frame = pd.DataFrame({"size": np.arange(60.0) % 20, "large": np.arange(60) % 20 > 9})
    page = report(frame, "large", "--folds 0")[1]
    assert "On an empty cell a rule counts in part" in page
    assert "size 50%" in page
    machine = "--folds 0 --clauses 10 --epochs 2"
    assert "On an empty cell" not in report(frame, "large", machine)[1]
    frame.loc[:5, "size"] = np.nan
    assert "On an empty cell no condition" in report(frame, "large", machine)[1]


def test_the_unlimited_model_is_shown_by_its_effects_on_a_phone(report, browse):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"area": rng.uniform(30, 90, 300), "town": rng.choice([MARKUP, "Ayr"], 300)}
    )
    frame["rent"] = 10 * frame.area + 200 * (frame.town == "Ayr") + rng.normal(0, 5, 300)
    frame.loc[:9, "area"] = np.nan
    printed, page = report(frame, "rent", "--unlimited --folds 0")
    fill = load("model").rules().fill["area"]
    assert f"some missing, counted as {fill:g}" in printed.out
    assert f"<td>{fill:g}</td>" in page
    curve = np.array(re.findall(r"([-+]\d+) at ([\d.]+)", printed.out), dtype=float)
    assert len(curve) == 5
    assert curve[:, 0] == pytest.approx(10 * (curve[:, 1] - frame.area.mean()), abs=25)
    ayr = float(re.search(r"(\S+) for Ayr", printed.out)[1])
    assert ayr == pytest.approx(200 * (frame.town != "Ayr").mean(), abs=15)
    seen = browse(375)
    assert (seen["effects"], seen["categories"]) == (["area", "town"], ["Ayr", MARKUP])
    assert (seen["bold"], max(seen["overflow"])) == (0, 0)


def test_the_page_shows_a_line_with_its_own_digits(report):
    frame = pd.DataFrame({"income": np.arange(0, 90_000, 300), "flag": np.arange(300) % 2})
    noise = np.random.default_rng(0).normal(0, 1, 300)
    page = report(frame.assign(y=frame.income / 1234 + 50 * frame.flag + noise), "y", "--folds 0")[
        1
    ]
    (line,) = (rule for rule in load("model").rules() if rule.line)
    assert line.weight == pytest.approx(10_000 / 1234, rel=0.02)
    assert f">{line.weight:+}</span></th><td><code>for each 10000 of income, from 0 to" in page
    assert "flat beyond its ends" in page
