//! How many tests a check ran, by what its runner says.
//!
//! An exit code of 0 alone proves little. The code under test runs inside the runner, and can end it
//! early or make its tests skip.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Add;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use quick_xml::events::Event;
use regex::{Regex, regex};

/// A larger file is no test report.
const LARGEST_REPORT: u64 = 64 << 20;

/// The tests that reached a result. A skipped one is in neither count.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TestCounts {
    pub passed: u64,
    pub failed: u64,
}

impl Add for TestCounts {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            passed: self.passed + other.passed,
            failed: self.failed + other.failed,
        }
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

impl TestCounts {
    pub fn ran(self) -> u64 {
        self.passed + self.failed
    }

    /// `None` if no known runner wrote this output.
    pub fn in_output(output: &str) -> Option<Self> {
        let colour = regex!(r"\x1b\[[0-9;]*m|\r");
        let text = colour.replace_all(output, "");
        let runners = [summary_lines, unittest, go, node, junit];
        runners.into_iter().find_map(|read| read(&text))
    }
}

/// pytest, cargo test, Jest and Vitest each end in a line such as "1 failed, 2 passed".
fn summary_lines(text: &str) -> Option<TestCounts> {
    static SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
        let pytest = r"^(?:=+ )?(?:(?:\d+ [a-z ]+,? )+|no tests ran )in [\d.]+s\b.*";
        let others = r"^test result: .*|^Tests: .*\d+ total|^ +Tests +\d+ .*\(\d+\)";
        pattern(&format!("(?m){pytest}|{others}"))
    });
    let count_pattern = regex!(r"(\d+) (?:subtests )?(passed|failed)");
    let cargo_start = regex!(r"(?m)^running \d+ tests?$");
    let lines: Vec<_> = SUMMARY.find_iter(text).map(|line| line.as_str()).collect();
    // Each of cargo's test programs that began and gave no result was ended from within.
    let cut_short = cargo_start
        .find_iter(text)
        .count()
        .saturating_sub(lines.len());
    let mut counts = TestCounts {
        passed: 0,
        failed: cut_short as u64,
    };
    for found in lines
        .iter()
        .flat_map(|line| count_pattern.captures_iter(line))
    {
        let count = found[1].parse().unwrap_or(0);
        match &found[2] {
            "passed" => counts.passed += count,
            _ => counts.failed += count,
        }
    }
    (lines.len() + cut_short > 0).then_some(counts)
}

fn unittest(text: &str) -> Option<TestCounts> {
    let end_pattern = regex!(r"(?m)^Ran (\d+) tests? in .*\n\n(?:OK|FAILED|NO TESTS RAN)(.*)");
    let detail_pattern = regex!(r"([a-z][a-z ]*)=(\d+)");
    let of_run = |end: regex::Captures| {
        let sum = |kinds: &[&str]| -> u64 {
            let details = detail_pattern
                .captures_iter(&end[2])
                .filter(|detail| kinds.contains(&&detail[1]));
            details
                .filter_map(|detail| detail[2].parse::<u64>().ok())
                .sum()
        };
        let all: u64 = end[1].parse().unwrap_or(0);
        let ran = all.saturating_sub(sum(&["skipped", "expected failures"]));
        // One test can fail in many subtests.
        let failed = sum(&["failures", "errors"]).min(ran);
        TestCounts {
            passed: ran - failed,
            failed,
        }
    };
    end_pattern.captures_iter(text).map(of_run).reduce(Add::add)
}

/// It names the tests that pass only under `-v`, which a task's check is given.
fn go(text: &str) -> Option<TestCounts> {
    let package = regex!(r"(?m)^(ok  |FAIL)\t\S+");
    let test_pattern = regex!(r"(?m)^ *--- (PASS|FAIL): ");
    let count = |result| {
        test_pattern
            .captures_iter(text)
            .filter(|test| &test[1] == result)
            .count() as u64
    };
    package.is_match(text).then(|| TestCounts {
        passed: count("PASS"),
        failed: count("FAIL"),
    })
}

/// Node's own runner.
fn node(text: &str) -> Option<TestCounts> {
    let end_pattern = regex!(r"(?m)^[#ℹ] pass (\d+)\n[#ℹ] fail (\d+)");
    let end = end_pattern.captures_iter(text).last()?;
    Some(TestCounts {
        passed: end[1].parse().ok()?,
        failed: end[2].parse().ok()?,
    })
}

fn junit(text: &str) -> Option<TestCounts> {
    let mut reader = quick_xml::Reader::from_str(&text[text.find("<testsuite")?..]);
    let mut cases = 0_u64;
    let mut failed = BTreeSet::new();
    let mut skipped = BTreeSet::new();
    loop {
        match reader.read_event() {
            Ok(Event::Start(tag) | Event::Empty(tag)) => match tag.name().as_ref() {
                "testcase" => cases += 1,
                "failure" | "error" => drop(failed.insert(cases)),
                "skipped" => drop(skipped.insert(cases)),
                _ => {}
            },
            Ok(Event::Eof) | Err(_) => break,
            Ok(_) => {}
        }
    }
    Some(TestCounts {
        passed: cases.saturating_sub(failed.union(&skipped).count() as u64),
        failed: failed.len() as u64,
    })
}

/// The XML files of a folder at one moment. Only a report that a check then writes is believed.
pub struct XmlFiles(BTreeSet<(PathBuf, SystemTime)>);

impl XmlFiles {
    pub fn under(root: &Path) -> Self {
        let is_library = |name: &str| [".git", ".venv", "node_modules"].contains(&name);
        let walk = ignore::WalkBuilder::new(root)
            .standard_filters(false)
            .filter_entry(move |entry| !entry.file_name().to_str().is_some_and(is_library))
            .build();
        let is_xml =
            |entry: &ignore::DirEntry| entry.path().extension().is_some_and(|end| end == "xml");
        let files = walk.flatten().filter(is_xml).filter_map(|entry| {
            let facts = entry.metadata().ok()?;
            let is_report = facts.is_file() && facts.len() <= LARGEST_REPORT;
            Some((
                entry.into_path(),
                facts.modified().ok().filter(|_| is_report)?,
            ))
        });
        Self(files.collect())
    }

    /// The counts of the JUnit reports that were written since.
    pub fn new_counts(&self, root: &Path) -> Option<TestCounts> {
        let now = Self::under(root);
        let written = now.0.difference(&self.0);
        let reports = written.filter_map(|(path, _)| fs::read(path).ok());
        reports
            .filter_map(|bytes| junit(&String::from_utf8_lossy(&bytes)))
            .reduce(Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runners_counts_are_read_without_its_skipped_tests() {
        let cargo = "running 3 tests\n\ntest result: FAILED. 2 passed; 1 failed; 4 ignored\n";
        let junit = "<testsuites><testsuite><testcase/><testcase><skipped/></testcase>\
                     <testcase><failure/><error/></testcase></testsuite></testsuites>";
        for (output, expected) in [
            ("==== 1 failed, 2 passed, 4 skipped in 0.12s ====", (2, 1)),
            ("\x1b[33m3 skipped\x1b[0m in 0.01s", (0, 0)),
            (
                "Ran 7 tests in 0.001s\n\nFAILED (failures=1, skipped=3, expected failures=1)",
                (2, 1),
            ),
            ("Ran 1 test in 0.001s\n\nFAILED (failures=3)", (0, 1)),
            (cargo, (2, 1)),
            (&format!("{cargo}running 1 test\n"), (2, 2)),
            (
                "--- PASS: TestA (0.00s)\n--- SKIP: TestB (0.00s)\nok  \tshop\t0.002s",
                (1, 0),
            ),
            (
                "Test Suites: 1 passed, 1 total\nTests:       1 skipped, 2 passed, 3 total",
                (2, 0),
            ),
            ("# pass 2\n# fail 1\n", (2, 1)),
            (junit, (1, 1)),
        ] {
            let counts = TestCounts::in_output(output).unwrap();
            assert_eq!((counts.passed, counts.failed), expected, "{output}");
        }
        assert_eq!(TestCounts::in_output("ok, 3 passed"), None);
    }
}
