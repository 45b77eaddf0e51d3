"""The HTML report, as Chromium lays it out."""

import html
import json
import os
import re

import pytest

# The report runs no script, so a page around it does the measuring.
FRAME = """<iframe src="run/report.html" style="width: WIDTHpx; height: 800px; border: 0"></iframe><pre></pre>
<script>onload = () => {
  const page = frames[0].document, all = (query) => [...page.querySelectorAll(query)];
  all("details").forEach((details) => (details.open = true));
  document.querySelector("pre").textContent = JSON.stringify({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    clipped: all(".scroll")[0].scrollWidth - all(".scroll")[0].clientWidth,
    charts: all("svg").filter((chart) => chart.getBoundingClientRect().height > 40).length,
    foreign: all("script, img, link, iframe").length,
    text: page.body.innerText,
  });
};</script>"""
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


@pytest.mark.parametrize("width", [360, 1280])
def test_the_report_fits_the_screen_draws_its_charts_and_shows_names_as_text(bench, width):
    name = "<img src=x onerror=alert(1)>" + "long" * 30 + ".sh"
    (bench.root / "corpus" / name).write_text("#!/bin/bash\necho $1\n")
    bench.json("run", "--corpus=corpus", "--cap=1,2", "--repeat=2", "--out=run")
    (bench.root / "frame.html").write_text(FRAME.replace("WIDTH", str(width)))
    flags = [
        "--headless",
        "--hide-scrollbars",
        *QUIET.split(),
        "--allow-file-access-from-files",
        f"--user-data-dir={bench.root}/profile",
    ]
    flags += ["--no-sandbox"] if os.getuid() == 0 else []
    page = bench.output("chromium", *flags, "--dump-dom", (bench.root / "frame.html").as_uri())
    seen = json.loads(html.unescape(re.search("<pre>(.+?)</pre>", page, re.DOTALL)[1]))
    assert (seen["overflow"], seen["clipped"], seen["foreign"]) == (0, 0, 0)
    assert seen["charts"] >= 4
    assert name in seen["text"] and "simulated" in seen["text"]
