//! A provider's rate limits, as the user writes them.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::Deserialize;

use super::error::{Error, invalid};
use super::values::Limit;
use crate::llm::price::is_same_model;
use crate::llm::throttle::MINUTE;
use crate::model::{AgentSettings, Model, RateLimits, Settings};

/// One model's rate limits.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LimitsFile {
    /// Requests a minute.
    rpm: Option<NonZeroU64>,
    /// Tokens a minute.
    tpm: Option<NonZeroU64>,
    /// Input tokens a minute.
    input_tpm: Option<NonZeroU64>,
    /// Output tokens a minute.
    output_tpm: Option<NonZeroU64>,
    /// How much of a minute's allowance may be spent at once, such as "10s". The default is all.
    burst: Option<Limit>,
}

pub fn resolve(
    listed: BTreeMap<String, LimitsFile>,
) -> Result<BTreeMap<String, RateLimits>, Error> {
    let resolved = |(model, file): (String, LimitsFile)| {
        let limits = of_model(&model, file)?;
        Ok((model, limits))
    };
    listed.into_iter().map(resolved).collect()
}

fn of_model(model: &str, file: LimitsFile) -> Result<RateLimits, Error> {
    let rates = [file.rpm, file.tpm, file.input_tpm, file.output_tpm];
    if rates.iter().all(Option::is_none) {
        return invalid(format!(
            "[limits.{model:?}] sets no limit. Write `rpm`, `tpm`, `input_tpm` or `output_tpm`"
        ));
    }
    let burst = file.burst.map(|burst| burst.0.into());
    if burst > Some(MINUTE) {
        return invalid(format!(
            "`burst` in [limits.{model:?}] is a part of a minute. Write \"60s\" or less"
        ));
    }
    Ok(RateLimits {
        rpm: file.rpm.map(u64::from),
        tpm: file.tpm.map(u64::from),
        input_tpm: file.input_tpm.map(u64::from),
        output_tpm: file.output_tpm.map(u64::from),
        burst,
    })
}

/// A warning for each entry that names no agent's model, since it would hold nothing back.
pub fn unused(settings: &Settings) -> Vec<String> {
    let agents = || settings.agents.values().chain(&settings.judge.agent);
    let may_ask = |agent: &AgentSettings, listed: &str| {
        let models = [&agent.model].into_iter().chain(&agent.rehearses);
        let mut names = models.filter_map(Model::sent_name);
        agent.model == Model::Own || names.any(|name| is_same_model(name, listed))
    };
    let listed = settings.limits.keys();
    listed
        .filter(|model| !agents().any(|agent| may_ask(agent, model)))
        .map(|model| format!("No agent is set to the model of [limits.{model:?}]."))
        .collect()
}
