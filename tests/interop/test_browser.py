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
  const colour = (element, part) => frames[0].getComputedStyle(element)[part];
  const seen = {
    unfolded: all("details[open]").length,
    first_screen: all("main > p").filter((own) => own.getBoundingClientRect().bottom < 800).map((own) => own.innerText),
    paper: colour(page.body, "backgroundColor"),
    ink: [colour(page.body, "color"), colour(all("svg text")[0], "fill")],
  };
  all("a")[0].click();
  seen.opened_by_link = all("details[open] > summary").map((own) => own.innerText);
  all("details").forEach((details) => (details.open = true));
  document.querySelector("pre").textContent = JSON.stringify({
    ...seen,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    clipped: all(".scroll")[0].scrollWidth - all(".scroll")[0].clientWidth,
    charts: all("svg").filter((chart) => chart.getBoundingClientRect().height > 40).length,
    foreign: all("script, img, link, iframe").length,
    text: page.body.innerText,
  });
};</script>"""
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
DARK = "--blink-settings=preferredColorScheme=0"


def look(bench, width, *flags):
    (bench.root / "frame.html").write_text(FRAME.replace("WIDTH", str(width)))
    flags = [
        "--headless",
        "--hide-scrollbars",
        *QUIET.split(),
        "--allow-file-access-from-files",
        f"--user-data-dir={bench.root}/profile",
        *flags,
    ]
    flags += ["--no-sandbox"] if os.getuid() == 0 else []
    page = bench.output("chromium", *flags, "--dump-dom", (bench.root / "frame.html").as_uri())
    return json.loads(html.unescape(re.search("<pre>(.+?)</pre>", page, re.DOTALL)[1]))


@pytest.mark.parametrize("width", [360, 1280])
def test_the_report_fits_the_screen_draws_its_charts_and_shows_names_as_text(bench, width):
    name = "<img src=x onerror=alert(1)>" + "long" * 30 + ".sh"
    (bench.root / "corpus" / name).write_text("#!/bin/bash\necho $1\n")
    bench.json("run", "--corpus=corpus", "--cap=1,2", "--repeat=2", "--out=run")
    seen = look(bench, width)
    assert (seen["overflow"], seen["clipped"], seen["foreign"]) == (0, 0, 0)
    assert seen["charts"] >= 5
    assert name in seen["text"] and "simulated" in seen["text"]


def test_a_dark_phone_shows_the_decision_and_its_limits_first_and_an_arm_leads_to_its_items(bench):
    bench.output("routebench", "init", "tickets", "--demo")
    summary = bench.json("run", "tickets/experiment.toml", "--out=run")
    seen = look(bench, 360, DARK)
    assert " ".join(seen["first_screen"][:2]) == summary["answer"]
    assert all(limit in " ".join(seen["first_screen"]) for limit in ("replayed", "assumed", "tickets.csv"))
    assert (seen["overflow"], seen["clipped"], seen["unfolded"]) == (0, 0, 0)
    assert [title.split(":")[0] for title in seen["opened_by_link"]] == ["small against large"]
    assert seen["paper"] == "rgb(20, 24, 29)"
    assert seen["ink"] == ["rgb(230, 233, 237)"] * 2
