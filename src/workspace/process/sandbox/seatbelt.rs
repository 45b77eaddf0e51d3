//! The sandbox on macOS, through `sandbox-exec`. It has not been run on a Mac.
// Elsewhere, this is compiled only for its tests.
#![cfg_attr(target_os = "linux", allow(dead_code))]

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use super::{Access, Policy};

/// By its whole path, so that nothing on PATH can stand in for it.
const PROGRAM: &str = "/usr/bin/sandbox-exec";
/// The last rule that matches an operation decides it.
const START: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow file-write* (literal "/dev/ptmx") (regex #"^/dev/ttys[0-9]+$"))
"#;

/// A policy as a Seatbelt profile.
pub struct Sandbox {
    pub(in crate::workspace::process) policy: Policy,
}

impl Sandbox {
    pub fn why_unavailable() -> Option<&'static str> {
        let tried = Command::new(PROGRAM)
            .args(["-p", START, "/usr/bin/true"])
            .output();
        (!tried.is_ok_and(|output| output.status.success())).then_some("`sandbox-exec` cannot run")
    }

    pub(in crate::workspace::process) fn new(policy: Policy) -> Self {
        Self { policy }
    }

    /// Paths are passed as parameters, so that no name can add a rule.
    fn arguments(&self, access: &Access) -> Vec<OsString> {
        let rules: [(&str, &[PathBuf]); 5] = [
            ("allow file-write*", &self.policy.write),
            ("deny file-read-data file-write*", &self.policy.hide),
            ("allow file-read-data", &self.policy.read),
            ("allow file-read-data", std::slice::from_ref(&access.read)),
            ("allow file-read-data file-write*", &access.write),
        ];
        let paths = rules
            .iter()
            .flat_map(|(rule, paths)| paths.iter().map(move |path| (rule, path)));
        let mut profile = START.to_owned();
        let mut arguments = Vec::new();
        for (number, (rule, path)) in paths.enumerate() {
            profile += &format!("({rule} (subpath (param \"P{number}\")))\n");
            let mut parameter = OsString::from(format!("-DP{number}="));
            parameter.push(path);
            arguments.push(parameter);
        }
        // A folder must stay listable, or `getcwd` fails below it.
        profile += "(allow file-read-data (vnode-type DIRECTORY))\n";
        arguments.extend(["-p".into(), profile.into(), "--".into()]);
        arguments
    }

    fn around(&self, command: &Command, access: &Access) -> Command {
        let mut outer = Command::new(PROGRAM);
        outer
            .args(self.arguments(access))
            .arg(command.get_program())
            .args(command.get_args());
        outer.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => outer.env(name, value),
                None => outer.env_remove(name),
            };
        }
        outer
    }

    pub(in crate::workspace::process) fn spawn(
        &self,
        command: &mut Command,
        access: &Access,
        connect: impl Fn(&mut Command),
    ) -> io::Result<Child> {
        let mut outer = self.around(command, access);
        connect(&mut outer);
        outer.spawn()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_childs_own_folder_is_allowed_after_the_folder_around_it_is_hidden() {
        let sandbox = Sandbox::new(Policy {
            hide: vec!["/t/\"scratch".into()],
            ..Policy::default()
        });
        let access = Access {
            read: "/t/1".into(),
            write: vec!["/t/1/work".into()],
        };
        let outer = sandbox.around(Command::new("ls").arg("-l"), &access);
        let words: Vec<_> = outer
            .get_args()
            .map(|word| word.to_str().unwrap())
            .collect();
        assert_eq!(
            words[..4],
            ["-DP0=/t/\"scratch", "-DP1=/t/1", "-DP2=/t/1/work", "-p"]
        );
        assert_eq!(words[5..], ["--", "ls", "-l"]);
        let place = |rule: &str| words[4].find(rule).unwrap();
        let hiding = place("(deny file-read-data file-write* (subpath (param \"P0\")))");
        assert!(hiding < place("(allow file-read-data file-write* (subpath (param \"P2\")))"));
    }
}
