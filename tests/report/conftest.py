import html
import json
import re
import shutil
import subprocess

import pytest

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
    tiles: texts(".tiles b"), segments: texts(".segments tbody th"),
    drift: texts(".drift tbody th"),
  });
}</script>"""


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
