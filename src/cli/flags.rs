//! Flags that several verbs share. Those of an experiment are the fields of `Options`.

use std::num::NonZeroU64;
use std::path::PathBuf;

use crate::experiment::{self, Margin, MaxCost, Tokens};
use crate::{Error, Options};

#[derive(clap::Args)]
pub struct Sandbox {
    /// Let the commands of arms and checks read and write all that you can
    #[arg(long)]
    pub no_sandbox: bool,
}

/// Which files of a corpus get work.
#[derive(clap::Args)]
pub struct Items {
    /// The files that get work; may be repeated [default: the shell scripts]
    #[arg(long, value_name = "GLOB")]
    items: Vec<String>,
    /// Files that get no work; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
}

impl Items {
    pub fn into_options(self, corpus: Option<PathBuf>) -> Options {
        Options {
            corpus,
            items: self.items,
            exclude: self.exclude,
            ..Options::default()
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Budgets for the whole run")]
pub struct Budget {
    /// Start nothing new once this many tokens are spent
    #[arg(long, value_name = "N", value_parser = Tokens::parse)]
    max_tokens: Option<u64>,
    /// Start nothing new once this many dollars are spent, or `none` [default for a new run: 10]
    #[arg(long, value_name = "USD", value_parser = MaxCost::parse_usd)]
    max_cost: Option<f64>,
}

impl Budget {
    pub fn limits(&self) -> Result<crate::model::Budget, Error> {
        Ok(experiment::budget(self.max_tokens, self.max_cost)?)
    }
}

pub fn share(text: &str) -> Result<f64, &'static str> {
    Margin::parse(text).map_err(|_| "write a share of the rows, such as 0.3 or 30%")
}

/// Written as a number of tokens is.
pub fn whole_number(text: &str) -> Result<NonZeroU64, &'static str> {
    let number = Tokens::parse(text).ok().and_then(NonZeroU64::new);
    number.ok_or("write a whole number above zero, such as 500, 30k or 2M")
}
