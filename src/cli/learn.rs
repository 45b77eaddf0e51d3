//! `routebench learn`

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::exit::{Exit, invalid};
use super::output::{AnswerFormat, tell};
use crate::analysis::{of_router, summarise};
use crate::api::Run;
use crate::error::Error;
use crate::experiment::Margin;
use crate::experiment::routed::{Files, Source};
use crate::plan::learn::{Learned, Wanted, learn};
use crate::report::SummaryView;
use crate::report::{self, word};
use crate::router::Decides;

const EXAMPLES: &str = "\
Examples:
  routebench learn RUN --arm small --out router
  routebench run router/best.toml --rows new.csv --gate 'quality>=-5%'";

/// Learn from a stored run which rows need the baseline, and test that on held-out rows
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A finished run in which the baseline and a cheaper arm each answered the rows
    run: PathBuf,
    /// The cheaper arm [default: the one that saves most on the rows that are learned on]
    #[arg(long, value_name = "NAME")]
    arm: Option<String>,
    /// A new or empty folder for the router
    #[arg(long, value_name = "DIR", default_value = "router")]
    out: PathBuf,
    /// When the router decides [default: whichever saves more]
    #[arg(long, value_enum, ignore_case = true)]
    decide: Option<Decides>,
    /// The share of the rows that is held out
    #[arg(long, value_name = "SHARE", default_value = "0.3", value_parser = super::flags::share)]
    holdout: f64,
    /// Decides which rows are held out
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// How many points of score may be given up, such as 5% [default: the run's]
    #[arg(long, value_name = "SHARE")]
    margin: Option<Margin>,
    /// A TOML file of [prices] tables, which win over the stored rates
    #[arg(long, value_name = "FILE")]
    prices: Option<PathBuf>,
    #[command(flatten)]
    format: AnswerFormat,
}

/// The files hold rows, so only their owner may enter a new folder.
fn write(folder: &Path, files: &Files) -> io::Result<()> {
    for (name, text) in files {
        let path = folder.join(name);
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(path.parent().unwrap_or(folder))?;
        io::Write::write_all(&mut super::profile::create_private(&path)?, text.as_bytes())?;
    }
    Ok(())
}

impl Args {
    fn open(&self) -> Result<Run, Error> {
        let mut run = Run::open(&self.run)?;
        if let Some(file) = &self.prices {
            run = run.with_prices(file)?;
        }
        match &self.margin {
            Some(margin) => run.with_margin(margin.0),
            None => Ok(run),
        }
    }

    pub fn run(self) -> Result<Exit, Error> {
        if fs::read_dir(&self.out).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(invalid(format!(
                "{} is not empty, and routebench never overwrites. Name another with --out",
                self.out.display()
            )));
        }
        let source = self.open()?.record;
        let wanted = Wanted {
            arm: self
                .arm
                .as_deref()
                .map(|name| source.rival_named(name))
                .transpose()?,
            decides: self.decide,
            holdout: self.holdout,
            seed: self.seed,
        };
        let Learned {
            router,
            arm,
            figures,
            record,
            rows,
        } = learn(&source, &summarise(&source), &wanted)?;
        let header = source.header();
        let mut files = Source {
            header,
            later_prices: &source.journal.later_prices,
            folder: &self.run.canonicalize().unwrap_or(self.run.clone()),
            arms: [0, arm].map(|index| (&header.settings.arms[index], &source.arms[index])),
            holdout: &rows,
        }
        .files(&router);

        let mut summary = summarise(&record);
        summary.router = Some(figures);
        let [document, page] = report::learned(&record, &summary);
        summary.search = Some(of_router(&summary, self.seed));
        let summary = SummaryView::new(summary, &record);
        let has_experiment = files.contains_key("best.toml");
        files.insert(
            "report.html".into(),
            page.html("routebench: a learned router"),
        );
        files.insert(
            ".gitignore".into(),
            "# These hold your rows.\n/holdout.jsonl\n/report.html\n".into(),
        );
        write(&self.out, &files)
            .map_err(|why| invalid(format!("cannot write into {}: {why}", self.out.display())))?;
        self.format.print(&summary, document)?;
        let [python, page, best] =
            ["router.py", "report.html", "best.toml"].map(|name| word(&self.out.join(name)));
        tell(format!(
            "The router is {python}, and may hold words from your rows. Its curve is in {page}."
        ));
        if has_experiment {
            tell(format!(
                "To see whether it has gone stale: routebench run {best} --rows NEW --gate 'quality>=-5%'"
            ));
        }
        Ok(Exit::Done)
    }
}
