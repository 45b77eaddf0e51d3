"""The labelling page, worked by keyboard in Chromium."""

import os
import re
import shutil
import signal

from playwright.sync_api import expect, sync_playwright

MARKUP = "<img src=x onerror=alert(1)>"


def test_ten_pairs_are_labelled_blind_and_reach_the_report(bench):
    example = shutil.copytree(bench.repository / "arms/examples/judged", bench.root / "judged")
    tape = example / "tape.jsonl"
    tape.write_text(tape.read_text().replace("Sure:", MARKUP))
    bench.json("run", "judged/experiment.toml", "--out=run")

    server = bench.start("routebench", "label", "run", "--count=10")
    try:
        address = re.search(r"http://\S+", server.stderr.readline())[0]
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), env=bench.env)
            page = browser.new_page()
            assert page.request.get(re.sub(r"\w+/$", "state", address)).status == 404
            page.goto(address)
            seen = []
            # The third key takes the second back.
            for done, key in [(0, "a"), (1, "b"), (2, "u"), *((done, "t") for done in range(1, 10))]:
                expect(page.locator("#progress")).to_contain_text(f"{done} of 10")
                seen.append(page.locator("main").inner_text())
                assert page.locator("img").count() == 0
                page.keyboard.press(key)
            expect(page.locator("#progress")).to_contain_text("All 10")
        assert seen[1] == seen[3]
        assert any(MARKUP in text for text in seen)
        assert not re.search(r"\b(big|small|verdict)\b", " ".join(seen), re.IGNORECASE)
    finally:
        # Each label is kept at once, so not even this loses one.
        os.kill(server.pid, signal.SIGKILL)
        server.communicate()

    qualities = bench.json("report", "run")["quality"]
    assert [quality["labels"]["items"] for quality in qualities if quality["arm"] == "small"] == [10]
    assert "10 labels" in " ".join(bench.output("routebench", "report", "run").split())
