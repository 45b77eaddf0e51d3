"""Each command of the manual, page by page, in a small repository."""

import csv
import re
import shutil
from pathlib import Path

import pytest
import sums

REPOSITORY = Path(__file__).parents[2]
PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
# These build or install, so they need the network. `.ci/run` calls the first three itself.
SET_UP = ("scripts/demo.sh", "scripts/test.sh", "scripts/interop.sh", "scripts/bench.sh", "cargo ")
CAN_PAY = re.compile(r"^routebench (run|search) (?!.*(--model offline|--dry-run))")
NAMES_A_CLIENT = re.compile("--agent|--model|--program")


def blocks(page):
    return re.findall(r"^```(.*)\n((?s:.*?))^```", page.read_text(), re.MULTILINE)


def without_a_bill(line, page, provider):
    """A command that names a real client is only planned. A walk-through spends its budgets on loopback."""
    if CAN_PAY.match(line) and NAMES_A_CLIENT.search(line):
        return f"{line} --dry-run"
    if CAN_PAY.match(line) and "--max-cost" in line and page.stem.startswith("start-"):
        return f"{line} --base-url {provider}"
    return line


def follow(bench, page, folder):
    """Writes each block that is marked `file=NAME`, and runs each command, in the page's order."""
    with sums.provider() as provider:
        for info, text in blocks(page):
            if "file=" in info:
                path = folder / info.split("file=")[1]
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)
            for line in text.replace("\\\n", "").splitlines() if info == "sh" else []:
                if not line.startswith(SET_UP):
                    command = re.sub("^scripts/", f"{REPOSITORY}/scripts/", line.split("  # ")[0])
                    bench.output("sh", "-c", without_a_bill(command, page, provider), cwd=folder)


# Each of these has a test of its own, which also looks at where the page leads.
WALKED = ("start-data-set", "start-logs", "start-program", "start-prompts", "start-repository")
OTHERS = [page for page in PAGES if "```sh" in page.read_text() and page.stem not in WALKED]


@pytest.mark.parametrize("page", OTHERS, ids=lambda page: page.stem)
def test_the_commands_of_a_page_succeed(bench, request, page):
    folder = bench.root / "corpus"
    shutil.copytree(REPOSITORY / "arms", folder / "arms")
    sums.write_rows(folder / "questions.csv", range(40))
    if "scripts/slurm.sh " in page.read_text():
        request.getfixturevalue("cluster")
    follow(bench, page, folder)


def test_a_new_csv_leads_to_a_report_and_a_confirmed_search(bench):
    sums.write_rows(bench.root / "questions.csv", range(600))
    sums.write_rows(bench.root / "new-questions.csv", range(600, 620))
    follow(bench, REPOSITORY / "docs/start-data-set.md", bench.root)

    report = bench.json("report", "results/quiz")
    assert [trial["solved"] for trial in report["trials"]] == [600, 480]
    assert report["decision"]["action"] == "stay"
    # 0.3 keeps the wrong answers, and anything above 0.5 passes right ones on to the large model.
    search = bench.json("report", "results/found")["search"]
    assert search["chosen"]["settings"] == {"threshold": 0.5}
    assert search["confirmed"]


def test_a_file_of_prompts_leads_to_a_decision_that_the_labels_make(bench):
    prompts = [f"What is {number} plus 25?" for number in range(300)]
    (bench.root / "prompts.csv").write_text("\n".join(["prompt", *prompts]))
    follow(bench, REPOSITORY / "docs/start-prompts.md", bench.root)
    assert bench.json("report", "results/chat")["decision"]["reason_code"] == "needs_labels"

    with (bench.root / "pairs.csv").open(encoding="utf-8-sig", newline="") as sheet:
        pairs = list(csv.DictReader(sheet))
    # The wrong sum is the larger one.
    labels = [f"{pair['pair']},{'A' if int(pair['reply_a'][8:]) < int(pair['reply_b'][8:]) else 'B'}" for pair in pairs]
    (bench.root / "pairs.csv").write_text("\n".join(["pair,better", *labels]))
    assert bench.json("label", "results/chat", "--import", "pairs.csv")["decision"]["action"] == "stay"


def test_a_log_leads_to_a_decision_on_one_step(bench):
    follow(bench, REPOSITORY / "docs/start-logs.md", bench.root)
    report = bench.json("report", "results/sort")
    assert [trial["solved"] for trial in report["trials"]] == [400, 396]
    assert report["decision"]["action"] == "switch"


def test_a_new_repository_leads_to_verified_repairs_and_a_solved_task(bench):
    folder = shutil.copytree(REPOSITORY / "arms/examples/python/corpus", bench.root / "shop")
    follow(bench, REPOSITORY / "docs/start-repository.md", folder)

    def trials(run, field):
        return [trial[field] for trial in bench.json("report", f"results/{run}", cwd=folder)["trials"]]

    assert trials("rehearsal", "verified") == [True, True]
    assert trials("known-fix", "score") == [1, 1]


def test_a_program_of_ones_own_is_metered_and_scored(bench):
    shutil.copytree(REPOSITORY / "arms/examples/langgraph", bench.root / "corpus/arms/examples/langgraph")
    sums.write_rows(bench.root / "corpus/questions.csv", range(5))
    follow(bench, REPOSITORY / "docs/start-program.md", bench.root / "corpus")

    trials = bench.json("report", "corpus/results/app")["trials"]
    assert [(trial["requests"], trial["solved"]) for trial in trials] == [(5, 5), (5, 4)]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name}) |" not in readme] == []


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall("^#+ (.*)", page.read_text().lower(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r'(?:\]\(|src=")([^)#"]*)#?([^)"]*)', page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def test_the_readmes_figures_are_those_of_the_reference_run_which_verifies(bench):
    bench.output("python3", REPOSITORY / "scripts/readme.py", "--check")
    assert bench.json("verify", REPOSITORY / "results/reference")["verified"]
