//! Short names for variants, where a whole one would crowd a line or a chart.

use std::collections::HashMap;

use crate::graph::arm::plain;
use crate::model::StoredArm;

fn stem(arm: &StoredArm) -> &str {
    arm.name.split('[').next().unwrap_or(&arm.name)
}

/// `agents.small.model=openai/gpt-4o-mini` reads `small=gpt-4o-mini`.
fn setting(key: &str, value: &str) -> String {
    let key = key.strip_prefix("agents.").unwrap_or(key);
    match key.strip_suffix(".model") {
        Some(agent) => format!("{agent}={}", value.rsplit('/').next().unwrap_or(value)),
        None => format!("{key}={value}"),
    }
}

/// Leaves out the settings that all variants of the arm share, unless that is all of them.
fn shorten(arm: &StoredArm, all: &[StoredArm]) -> String {
    let settings = &arm.variant.settings;
    let siblings = || all.iter().filter(|other| stem(other) == stem(arm));
    let varies =
        |key: &String| siblings().any(|other| other.variant.settings.get(key) != settings.get(key));
    let is_alone = !settings.keys().any(varies);
    let shown = settings.iter().filter(|(key, _)| is_alone || varies(key));
    let mut parts: Vec<_> = shown
        .map(|(key, value)| setting(key, &plain(value)))
        .collect();
    parts.sort();
    format!("{}[{}]", stem(arm), parts.join(", "))
}

/// The short name of each variant, by its whole name. Two that would read alike have none.
pub fn short_names(arms: &[StoredArm]) -> HashMap<&str, String> {
    let variants = arms.iter().filter(|arm| !arm.variant.settings.is_empty());
    let mut names: HashMap<_, _> = variants
        .map(|arm| (arm.name.as_str(), shorten(arm, arms)))
        .collect();
    let mut uses = HashMap::<_, u32>::new();
    for short in names.values() {
        *uses.entry(short.clone()).or_default() += 1;
    }
    names.retain(|_, short| uses[short] == 1);
    names
}
