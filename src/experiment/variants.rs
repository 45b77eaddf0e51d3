//! Turning each arm into one variant for each combination of the keys that it uses.

use std::collections::BTreeSet;

use super::error::{Error, invalid};
use super::vary::{MAX_VARIANTS, Vary, agent_setting, label};
use crate::config::nearest;
use crate::graph::arm::{self, Arm};
use crate::model::{Fields, StoredArm, Variant};

/// An arm with one choice of settings.
pub struct Candidate {
    pub arm: Arm,
    pub variant: Variant,
    /// The index of the arm that it was made from.
    pub origin: usize,
}

impl Candidate {
    pub fn as_written(arm: Arm, origin: usize) -> Self {
        Self {
            arm,
            variant: Variant::default(),
            origin,
        }
    }

    pub fn stored(self, is_for_tasks: bool) -> StoredArm {
        StoredArm {
            name: self.arm.name,
            source: self.arm.source,
            variant: self.variant,
            is_for_tasks,
        }
    }
}

/// What is needed to turn arms into their variants.
pub struct Variants<'a> {
    pub vary: &'a Vary,
    /// Loads the arm at this index again, with these parameters.
    pub load: &'a dyn Fn(usize, &Fields) -> Result<Arm, arm::Error>,
    /// The table of the experiment that an agent's settings come from.
    pub table_of: &'a dyn Fn(&str) -> String,
}

impl Variants<'_> {
    /// `arms` are as they are written. The first `fixed` of them are not varied.
    pub fn of(&self, arms: Vec<Arm>, fixed: usize) -> Result<Vec<Candidate>, Error> {
        let varied = &arms[fixed..];
        let count = |arm| self.vary.count(|key| self.uses(arm, key));
        check_count(varied.iter().map(count).fold(0, usize::saturating_add))?;
        let choices: BTreeSet<_> = varied.iter().flat_map(|arm| self.keys_of(arm)).collect();
        let mut all = Vec::new();
        for (origin, arm) in arms.into_iter().enumerate() {
            if origin < fixed || !self.vary.keys().any(|key| self.uses(&arm, key)) {
                all.push(Candidate::as_written(arm, origin));
                continue;
            }
            for params in self.vary.combinations(|key| arm.params.contains_key(key)) {
                self.add(&arm.name, origin, &params, &mut all)?;
                check_count(all.len() - fixed)?;
            }
        }
        let is_used = |key: &&str| {
            all.iter()
                .any(|candidate| candidate.variant.settings.contains_key(*key))
        };
        match self.vary.keys().find(|key| !is_used(key)) {
            Some(key) => invalid(unused(key, &choices)),
            None => Ok(all),
        }
    }

    /// A parameter may decide which agents an arm uses, so their keys are combined after it.
    fn add(
        &self,
        name: &str,
        origin: usize,
        params: &Fields,
        all: &mut Vec<Candidate>,
    ) -> Result<(), Error> {
        let load = || {
            let named = |why| format!("in the variant {}: {why}", label(name, params));
            (self.load)(origin, params).map_err(|why| Error::Invalid(named(why)))
        };
        let first = load()?;
        let is_agents = |key: &str| agent_setting(key).is_some() && self.uses(&first, key);
        check_count(self.vary.count(is_agents))?;
        for of_agents in self.vary.combinations(is_agents) {
            let mut variant = Variant::default();
            for agent in first.agents() {
                let varied = settings_of(&(self.table_of)(agent), &of_agents);
                if !varied.is_empty() {
                    variant
                        .agents
                        .insert(agent.to_owned(), label(agent, &varied));
                }
            }
            variant.settings = params.clone().into_iter().chain(of_agents).collect();
            let mut arm = load()?;
            arm.name = label(name, &variant.settings);
            all.push(Candidate {
                arm,
                variant,
                origin,
            });
        }
        Ok(())
    }

    fn uses(&self, arm: &Arm, key: &str) -> bool {
        match agent_setting(key) {
            Some((table, _)) => (arm.agents().iter()).any(|agent| (self.table_of)(agent) == table),
            None => arm.params.contains_key(key),
        }
    }

    /// Keys that would vary the arm, to suggest in place of one that does not.
    fn keys_of(&self, arm: &Arm) -> Vec<String> {
        let model_of = |agent| format!("agents.{}.model", (self.table_of)(agent));
        let models = arm.agents().into_iter().map(model_of);
        arm.params.keys().cloned().chain(models).collect()
    }
}

/// What a variant's settings change of one agent's table, by the keys of that table.
pub fn settings_of(table: &str, settings: &Fields) -> Fields {
    let of_table = |(key, value): (&String, &serde_json::Value)| {
        let (_, setting) = agent_setting(key).filter(|(agent, _)| *agent == table)?;
        Some((setting.to_owned(), value.clone()))
    };
    settings.iter().filter_map(of_table).collect()
}

fn check_count(variants: usize) -> Result<(), Error> {
    if variants <= MAX_VARIANTS {
        return Ok(());
    }
    invalid(format!(
        "the varied keys make at least {variants} variants, and the limit is 10,000. \
         Use fewer keys or values"
    ))
}

fn unused(key: &str, choices: &BTreeSet<String>) -> String {
    let remedy = match choices.is_empty() {
        true if agent_setting(key).is_some() => {
            "to vary the baseline's own arm, list it a second time".to_owned()
        }
        true => "declare it under an arm's `[params]` and use it there".to_owned(),
        false => nearest(key, choices.iter().map(String::as_str)),
    };
    format!("`{key}` is varied, but no arm after the baseline uses it; {remedy}")
}
