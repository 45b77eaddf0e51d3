//! Where each agent's requests go, and whether the run has the keys, prices and tapes for that.

use std::path::Path;

use super::error::Error;
use crate::meter::{Access, Keys};
use crate::model::{AgentKind, AgentSettings, Budget, Model, Provider, Settings, TrialId};
use crate::price::{Prices, Seller, Served};
use crate::provider::default_url;
use crate::tape::Deck;

pub fn base_url(agent: &AgentSettings, provider: Provider) -> &str {
    let named = agent.base_urls.get(&provider);
    named.map_or(default_url(provider), String::as_str)
}

pub fn access(agent: &AgentSettings, provider: Provider) -> Access {
    if agent.model == Model::Offline {
        Access::Offline
    } else if agent.login {
        Access::Login
    } else if agent.base_urls.contains_key(&provider) {
        Access::Open
    } else {
        Access::Key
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
pub fn deck(settings: &Settings, trials: &[TrialId]) -> Result<Option<Deck>, Error> {
    if settings.tapes.replay.is_empty() {
        return Ok(None);
    }
    let deck = Deck::load(settings)?;
    if settings.tapes.is_closed() {
        deck.check_repeats(trials)?;
    }
    Ok(Some(deck))
}

/// In a search, the run's own replies answer too, so that equal requests are paid once.
/// `run` is its folder, if it has begun.
pub fn sharing(
    settings: &Settings,
    deck: Option<Deck>,
    run: Option<&Path>,
) -> Result<Option<Deck>, Error> {
    if settings.search().is_none() || settings.tapes.is_closed() {
        return Ok(deck);
    }
    let deck = deck.map_or_else(|| Deck::load(settings), Ok)?;
    Ok(Some(deck.growing(run)?))
}

pub fn check<'a>(
    settings: &Settings,
    agents: impl Iterator<Item = &'a AgentSettings> + Clone,
    budget: Budget,
) -> Result<(), Error> {
    let keys = Keys::from_env();
    for agent in agents.clone() {
        if let Some(provider) = provider_of(agent)
            && access(agent, provider) == Access::Key
            && !settings.tapes.is_closed()
        {
            keys.headers(provider, base_url(agent, provider))
                .map_err(Error::CannotStart)?;
        }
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
    let has_price = |model, by| {
        prices.has_price(Served {
            model,
            requested: None,
            by,
        })
    };
    let unpriced = |model: &str| {
        format!(
            "{model} has no price. Use its full name, or add `[prices.{model:?}]` to the experiment"
        )
    };
    if let Some(model) = settings.offline.price_as.as_ref().and_then(Model::name)
        && !has_price("offline", Seller::Offline(None))
    {
        return Err(Error::Invalid(format!("--price-as: {}", unpriced(model))));
    }
    for agent in agents.filter(|_| budget.cost.is_some()) {
        let rehearsed = agent.rehearses.as_ref().and_then(Model::name);
        let why = match &agent.model {
            Model::Named(provider, model)
                if !has_price(model, Seller::At(base_url(agent, *provider))) =>
            {
                unpriced(model)
            }
            Model::Offline if !has_price("offline", Seller::Offline(rehearsed)) => {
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
