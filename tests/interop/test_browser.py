"""The HTML pages, as Chromium lays them out and runs their search box."""

import csv
import io
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

MARKUP = "</script><img src=x onerror=alert(1)>"
# What a reader could not see: a page or a table wider than the screen, a figure that runs over its cell,
# text outside its chart, and a chart that has no words.
FAULTS = """() => {
  const all = (query) => [...document.querySelectorAll(query)];
  all("details").forEach((details) => (details.open = true));
  const isCut = (element) => element.scrollWidth > element.clientWidth + 1;
  const isOutside = (text) => {
    const [inner, outer] = [text, text.closest("svg")].map((element) => element.getBoundingClientRect());
    return inner.width > 0 && (inner.left < outer.left - 1 || inner.right > outer.right + 1);
  };
  return [
    ...all("html, .scroll, td").filter(isCut),
    ...all("svg text").filter(isOutside),
    ...all("svg:not([role=img][aria-label]), img, link, iframe"),
  ].map((element) => `${element.tagName}: ${element.textContent.trim().slice(0, 60)}`);
}"""


@pytest.fixture
def visit(bench):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), env=bench.env)

        def visit(path, width=1280, **options):
            page = browser.new_page(viewport={"width": width, "height": 800}, **options)
            page.goto((bench.root / path).as_uri())
            return page

        yield visit


def tickets(bench, *command):
    bench.output("routebench", "init", "tickets", "--demo")
    return bench.json(*command or ("run", "tickets/experiment.toml"), "--out=run")


def files(bench):
    (bench.root / "corpus" / (MARKUP[9:] + "long" * 30 + ".sh")).write_text("#!/bin/bash\necho $1\n")
    bench.json("run", "--corpus=corpus", "--cap=1,2", "--repeat=2", "--out=run")


def search(bench):
    tickets(bench, "search", "tickets/search.toml")


def example(name):
    return lambda bench: bench.json("run", f"{bench.repository}/arms/examples/{name}/experiment.toml", "--out=run")


def router(bench):
    tickets(bench)
    (bench.root / "run").rename(bench.root / "source")
    bench.json("learn", "source", "--out=run")


def profile(bench):
    bench.output("routebench", "init", "run", "--demo-logs")
    (bench.root / "run/report.html").write_text(
        bench.output("routebench", "profile", "run/traces.jsonl.gz", "--format=html")
    )


KINDS = {"files": files, "rows": tickets, "search": search, "router": router, "profile": profile}
KINDS |= {name: example(name) for name in ("tasks", "judged")}


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_is_cut_off_on_a_phone_or_a_desk(bench, visit, kind):
    KINDS[kind](bench)
    for width in (360, 1280):
        page = visit("run/report.html", width)
        assert page.locator("table").count() > 0
        assert page.evaluate(FAULTS) == [], width


def test_a_dark_phone_without_scripts_shows_the_decision_first_and_an_arm_leads_to_its_items(bench, visit):
    summary = tickets(bench)
    page = visit("run/report.html", 360, color_scheme="dark", java_script_enabled=False)
    paragraphs = page.locator("main > p").all()[:6]
    first_screen = [part.inner_text() for part in paragraphs if part.bounding_box()["y"] < 760]
    assert " ".join(first_screen[:2]) == summary["answer"]
    assert all(limit in " ".join(first_screen) for limit in ("replayed", "assumed"))
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 29)")
    expect(page.locator("svg text").first).to_have_css("fill", "rgb(230, 233, 237)")
    expect(page.locator("a").first).to_contain_text("cascade (advised)")
    page.locator("a").first.click()
    expect(page.locator("details[open] > summary")).to_contain_text(["cascade against large"])


def test_any_row_is_found_by_its_id_or_text_and_the_filters_agree_with_the_csv(bench, visit):
    tickets(bench)
    per_item = list(
        csv.DictReader(io.StringIO(bench.output("routebench", "report", "run", "--format=csv", "--per=item")))
    )
    result = {(row["arm"], row["item"]): row for row in per_item}
    with (bench.root / "tickets/tickets.csv").open() as table:
        rows = list(csv.DictReader(table))
    page = visit("run/report.html", 360)

    def assert_finds(ids):
        assert 0 < len(ids) < 300
        expect(page.get_by_role("status")).to_have_text(f"{len(ids)} of 300 rows")
        assert set(page.locator("#find li > :first-child").all_inner_texts()) <= set(ids)

    for typed in ("t300", rows[-1]["text"].upper()):
        page.get_by_role("searchbox").fill(typed)
        assert_finds(["t300"])
    page.get_by_role("searchbox").fill("")

    page.select_option("[name=route]", label="small > large")
    assert_finds([row["id"] for row in rows if result["cascade", row["id"]]["path"] == "small > large"])
    page.select_option("[name=arm]", label="small")
    page.select_option("[name=outcome]", label="worse than the baseline")
    lost = [
        row for row in rows if float(result["small", row["id"]]["score"]) < float(result["large", row["id"]]["score"])
    ]
    assert_finds([row["id"] for row in lost])
    page.select_option("[name=team]", label=lost[0]["team"])
    assert_finds([row["id"] for row in lost if row["team"] == lost[0]["team"]])

    page.locator("#find li a").first.click()
    expect(page.locator(":target")).to_contain_text("what the judge read")
    expect(page.locator(":target")).to_be_visible()


def test_a_rows_text_stays_text_and_its_command_works_as_it_is_shown(bench, visit):
    name = "-it's $(id)"
    with (bench.root / "rows.csv").open("w") as table:
        csv.writer(table).writerows([("id", "question", "answer"), (name, MARKUP, "1"), ("other", "Why?", "1")])
    (bench.root / "e.toml").write_text("corpus.rows = 'rows.csv'\njudge.expect = 'answer'")
    bench.json("run", "e.toml", "--program=echo 1", "--program=echo 1", "--out=RUN")
    page = visit("RUN/report.html")
    page.get_by_role("searchbox").fill("onerror")
    expect(page.locator("#find li p")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    assert MARKUP in bench.output("sh", "-c", page.locator("#find li code").inner_text())
