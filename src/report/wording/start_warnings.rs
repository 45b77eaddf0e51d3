//! What a user should know before anything is spent, in words.

use crate::analysis::StartWarning;
use crate::report::rounds::small_holdout;

pub fn start_warning(warning: &StartWarning) -> String {
    match warning {
        StartWarning::IdlePattern(pattern) => {
            format!("The pattern {pattern:?} matches no file of the seed.")
        }
        StartWarning::NoShellScript => {
            "No item looks like a shell script, but the checker is ShellCheck. \
             For another language, set `[checker] preset` in an experiment."
                .into()
        }
        StartWarning::GitFailed(why) => format!(
            "Git could not list its files ({why}), \
             so a tracked file that .gitignore matches is left out of the seed."
        ),
        StartWarning::IdleMayChange(pattern) => format!(
            "`may_change` has {pattern:?}, which matches no file of any workspace. \
             Its paths start from the workspace, and any other change earns nothing."
        ),
        StartWarning::SmallHoldout(small) => small_holdout(small),
        StartWarning::HeldBack { cli, variables } => format!(
            "{cli} does not get {}. To pass one on, list it in the agent's `pass_env`, or a secret in `[sandbox] pass_env`.",
            variables.join(", ")
        ),
    }
}
