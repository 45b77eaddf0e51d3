"""Each command of the manual, page by page, in a small repository."""

import re
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
# These build or install, so they need the network. `.ci/run` calls the first three itself.
SET_UP = ("scripts/demo.sh", "scripts/test.sh", "scripts/interop.sh", "scripts/bench.sh", "cargo ")
WOULD_PAY = re.compile(
    r"^routebench run (?!.*(--model offline|--dry-run)).*(--agent|--model|--program).*", re.MULTILINE
)


def blocks(page):
    return re.findall(r"^```(.*)\n((?s:.*?))^```", page.read_text(), re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if "```sh" in page.read_text()], ids=lambda page: page.stem)
def test_the_commands_of_a_page_succeed(bench, request, page):
    folder = bench.root / "corpus"
    shutil.copytree(REPOSITORY / "arms", folder / "arms")
    for info, text in blocks(page):
        if "file=" in info:
            (folder / info.split("file=")[1]).write_text(text)
        for line in text.replace("\\\n", "").splitlines() if info == "sh" else []:
            if "slurm" in line:
                request.getfixturevalue("cluster")
            if not line.startswith(SET_UP):
                line = WOULD_PAY.sub(r"\g<0> --dry-run", re.sub("^scripts/", f"{REPOSITORY}/scripts/", line))
                bench.output("sh", "-c", line, cwd=folder)


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                headings = re.findall("^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [heading.replace(" ", "-") for heading in headings], (page, anchor)


def test_the_readmes_figures_are_those_of_the_reference_run_which_verifies(bench):
    bench.output("python3", REPOSITORY / "scripts/readme.py", "--check")
    assert bench.json("verify", REPOSITORY / "results/reference")["verified"]
