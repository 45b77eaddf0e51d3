//! Where each agent's requests go, and whether the run has the keys, prices and tapes for that.

use std::path::Path;

use crate::llm::endpoint::{Endpoint, KeySource};
use crate::llm::meter::{Access, Keys};
use crate::llm::price::{Prices, Served};
use crate::llm::tape::ReplayIndex;
use crate::model::{AgentKind, AgentSettings, Budget, Model, Provider, Settings, TrialId};
use crate::run::error::Error;

pub fn access(agent: &AgentSettings, endpoint: &Endpoint) -> Access {
    if agent.model == Model::Offline {
        Access::Offline
    } else if agent.login {
        Access::Login
    } else if endpoint.needs_key {
        Access::Key
    } else {
        Access::Open
    }
}

/// Lets the key in `variable` go to each address that has no key.
pub fn give_key(settings: &mut Settings, variable: &str) {
    for agent in settings
        .agents
        .values_mut()
        .chain(&mut settings.judge.agent)
    {
        for provider in Provider::ALL {
            if Endpoint::new(agent, provider).key == KeySource::None {
                agent.key_envs.insert(provider, variable.to_owned());
            }
        }
    }
}

/// The provider that an agent is sure to use. A user's command may use any, or none.
pub fn provider_of(agent: &AgentSettings) -> Option<Provider> {
    match (&agent.kind, &agent.model) {
        (_, Model::Named(provider, _)) => Some(*provider),
        (AgentKind::Cli(preset), _) => Some(preset.provider),
        _ => None,
    }
}

/// The recordings to replay, if there are any. Where only they answer, they must cover `trials`.
pub fn replay_index(settings: &Settings, trials: &[TrialId]) -> Result<Option<ReplayIndex>, Error> {
    if settings.tapes.replay.is_empty() {
        return Ok(None);
    }
    let replay_index = ReplayIndex::load(settings)?;
    if settings.tapes.is_closed() {
        replay_index.check_repeats(trials)?;
    }
    Ok(Some(replay_index))
}

/// In a search, the run's own replies answer too, so that equal requests are paid once.
/// `run` is its folder, if it has begun.
pub fn sharing(
    settings: &Settings,
    replay_index: Option<ReplayIndex>,
    run: Option<&Path>,
) -> Result<Option<ReplayIndex>, Error> {
    if settings.search().is_none() || settings.tapes.is_closed() {
        return Ok(replay_index);
    }
    let replay_index = replay_index.map_or_else(|| ReplayIndex::load(settings), Ok)?;
    Ok(Some(replay_index.growing(run)?))
}

pub fn check<'a>(
    settings: &'a Settings,
    agents: impl Iterator<Item = &'a AgentSettings> + Clone,
    budget: Budget,
) -> Result<(), Error> {
    let keys = Keys::from_settings(settings);
    for agent in agents.clone() {
        if let Some(endpoint) = provider_of(agent).map(|provider| Endpoint::new(agent, provider))
            && access(agent, &endpoint) == Access::Key
            && !settings.tapes.is_closed()
        {
            keys.headers(&endpoint).map_err(Error::CannotStart)?;
        }
    }
    for agent in agents.clone().chain(settings.judge.agent.iter()) {
        if let Some(name) = agent.pass_env.iter().find(|name| keys.guards(name)) {
            return Err(Error::Invalid(format!(
                "`pass_env` names {name}, which holds a key. Remove it: the meter adds the key"
            )));
        }
    }
    check_prices(settings, agents, budget)
}

pub fn check_prices<'a>(
    settings: &Settings,
    agents: impl Iterator<Item = &'a AgentSettings>,
    budget: Budget,
) -> Result<(), Error> {
    let prices = Prices::new(settings);
    let has_offline_price = |rehearsed| prices.has_price(Served::offline(rehearsed));
    let unpriced = |model: &str| {
        format!(
            "{model} has no price. Use its full name, or add `[prices.{model:?}]` to the experiment"
        )
    };
    if let Some(model) = settings.offline.price_as.as_ref().and_then(Model::name)
        && !has_offline_price(None)
    {
        return Err(Error::Invalid(format!("--price-as: {}", unpriced(model))));
    }
    for agent in agents.filter(|_| budget.cost.is_some()) {
        let rehearsed = agent.rehearses.as_ref().and_then(Model::name);
        let why = match &agent.model {
            Model::Named(provider, model)
                if !prices.has_price(Served::at(model, &Endpoint::new(agent, *provider))) =>
            {
                unpriced(model)
            }
            Model::Offline if !has_offline_price(rehearsed) => {
                "the model is `offline`, which has no price. Name a real model, or rehearse with \
                 --price-as PROVIDER/NAME"
                    .into()
            }
            _ => continue,
        };
        return Err(Error::Invalid(format!(
            "--max-cost cannot be kept, since {why}; or use --max-tokens"
        )));
    }
    Ok(())
}
