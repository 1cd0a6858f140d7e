"""The HTML of a notebook's cell, as a browser shows it."""

import html
import json
import re
import subprocess

import numpy as np
import pytest
from tools import need_program
from written_rules import applicants, written

MARKUP = "<b>R&amp;D</b>$1$"
PAGE = """<!doctype html><meta charset="utf-8"><main style="width:700px">
<section id="why">%s</section><section id="card">%s</section></main><output></output>
<script>onload = () => {
  const all = query => [...document.querySelectorAll(query)];
  const cells = query => all(query).map(row => [...row.cells].map(cell => cell.innerText.trim()));
  document.querySelector("output").textContent = JSON.stringify({
    why: cells("#why table:first-of-type tr"), card: cells("#card tr"),
    notes: all("p").map(one => one.innerText), rules: all("pre").map(one => one.textContent),
    bars: all("#why table:first-of-type div div").map(bar => bar.getBoundingClientRect()),
    bold: all("b").length, overflow: all("main")[0].scrollWidth - 700,
    mathematics: all("section > :not(.mathjax_ignore)").length,
  });
}</script>"""


def test_an_explanation_and_a_scorecard_with_markup_in_every_name(tmp_path):
    need_program("chromium")
    X = applicants().replace({"job": {"a": MARKUP}}).rename(columns={"age": MARKUP})
    y = np.where(X.job == MARKUP, MARKUP, "ok")
    rules = {f'job = "{MARKUP}"': -4, f"{MARKUP} > 50": -2}
    model = written(X, y, rules, 3).set_params(pos_label=MARKUP, threshold=0.2)
    explanation, card = model.explain(X), model.scorecard(X, y)
    (page := tmp_path / "page.html").write_text(
        PAGE % (explanation._repr_html_(), card._repr_html_()), encoding="utf-8"
    )
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom"
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'user'}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    seen = json.loads(html.unescape(re.search(r"<output>(.*?)</output>", dom)[1]))

    rows = [["baseline", "-1.00"], ["job", "+3.00"], [MARKUP, "-1.00"], ["score", "+1.00"]]
    assert [row[:2] for row in seen["why"]] == rows
    start, up, down, end = seen["bars"]
    assert up["width"] == pytest.approx(3 * down["width"], abs=1)
    assert up["width"] > 100
    edges = [up["left"], up["right"], down["left"]]
    assert edges == pytest.approx([start["left"], down["right"], end["left"]], abs=1)
    assert "... and 397 more rows" in seen["notes"]
    assert seen["rules"][0] == str(explanation.fired(0))
    printed = [" ".join(line.split()) for line in str(card).splitlines() if line]
    shown = [" ".join(filter(None, row)) for row in seen["card"]]
    assert shown == [line for line in printed if line not in seen["notes"]]
    assert (seen["bold"], seen["overflow"], seen["mathematics"]) == (0, 0, 0)
