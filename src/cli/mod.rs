//! The command line: a file per verb. Only this module prints.

mod advise;
mod check;
mod compare;
mod dry_run;
mod exit;
mod flags;
mod generate;
mod init;
mod init_logs;
mod init_rows;
mod label;
mod learn;
mod measure;
mod merge;
mod output;
mod profile;
mod progress;
mod report;
mod resume;
mod run;
mod search;
mod simulate;
mod sweep;
mod tape;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::{Error, ErrorKind};
use exit::Exit;

const AFTER_HELP: &str = "\
Examples:
  routebench run
  routebench init --demo tickets && routebench search tickets/search.toml
  routebench run --corpus . --agent claude-code --cap 2,16 --max-cost 20

Exit codes:
  0    done
  1    a trial failed verification, a gate was not met, or a run was tampered with
  2    bad usage or a bad file
  3    cannot start: a missing tool or key, a changed version, an item with no verdict
  4    incomplete: budget, disk, the provider refuses, or blocks are missing
  70   a fault in routebench
  130  interrupted";

/// Measures what one LLM-agent graph costs against another, and what the saving costs in quality
#[derive(Parser)]
#[command(name = "routebench", version, after_help = AFTER_HELP, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    verb: Verb,
    /// Say on stderr what is being waited for; twice for every node and request
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Verb {
    Run(Box<run::Args>),
    Search(Box<search::Args>),
    Profile(profile::Args),
    Learn(learn::Args),
    Report(report::Args),
    Label(label::Args),
    Compare(compare::Args),
    Sweep(sweep::Args),
    Verify(verify::Args),
    Check(check::Args),
    Simulate(simulate::Args),
    Advise(advise::Args),
    Resume(resume::Args),
    Merge(merge::Args),
    Tape(tape::Args),
    Init(init::Args),
    #[command(flatten)]
    Generate(generate::Verb),
}

/// `ROUTEBENCH_LOG` takes a level, such as `debug`, or a filter, such as `routebench::meter=debug`.
fn start_log(verbose: u8) {
    let filter = match (verbose, std::env::var("ROUTEBENCH_LOG")) {
        (0, Err(_)) => return,
        (0, Ok(level)) if level.parse::<tracing::Level>().is_ok() => format!("routebench={level}"),
        (0, Ok(filter)) => filter,
        (1, _) => "routebench=info".into(),
        _ => "routebench=debug".into(),
    };
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_timer(tracing_subscriber::fmt::time::uptime())
        .with_target(false)
        .with_writer(std::io::stderr)
        .init();
}

fn dispatch() -> Result<Exit, Error> {
    let matches = Cli::command().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    start_log(cli.verbose);
    crate::workspace::process::claim_all_children();
    let of_verb = matches.subcommand().map_or(&matches, |(_, inner)| inner);
    match cli.verb {
        Verb::Run(args) => args.run(of_verb),
        Verb::Search(args) => args.run(of_verb),
        Verb::Profile(args) => args.run(),
        Verb::Learn(args) => args.run(),
        Verb::Report(args) => args.run(),
        Verb::Label(args) => args.run(),
        Verb::Compare(args) => args.run(),
        Verb::Sweep(args) => args.run(),
        Verb::Verify(args) => args.run(),
        Verb::Check(args) => args.run(),
        Verb::Simulate(args) => args.run(),
        Verb::Advise(args) => args.run(),
        Verb::Resume(args) => args.run(),
        Verb::Merge(args) => args.run(),
        Verb::Tape(args) => args.run(),
        Verb::Init(args) => args.run(),
        Verb::Generate(verb) => verb.run(Cli::command()),
    }
}

/// The `routebench` binary.
pub fn command_line() -> ExitCode {
    let panicked = || {
        Error::new(
            ErrorKind::Fault,
            "this is a fault in routebench. A run's journal is safe; please report it",
        )
    };
    let exit = std::panic::catch_unwind(dispatch)
        .unwrap_or_else(|_| Err(panicked()))
        .unwrap_or_else(|error| {
            output::tell(format!("error: {error}"));
            match error.kind() {
                ErrorKind::Invalid | ErrorKind::Damaged => Exit::Usage,
                ErrorKind::CannotStart => Exit::CannotStart,
                ErrorKind::Machine => Exit::Incomplete,
                ErrorKind::Interrupted => Exit::Interrupted,
                ErrorKind::Fault => Exit::Fault,
            }
        });
    ExitCode::from(exit as u8)
}
