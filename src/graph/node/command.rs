//! Work that is a child process: a command node, a user's agent, or a whole program.

use std::fs;
use std::io::{self};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::Value;

use super::assignment::{Assignment, Done};
use super::result;
use crate::config::render_arguments;
use crate::graph::arm::Ask;
use crate::model::{Failure, FailureKind, Fields, without_thinking};
use crate::workspace::process::machine_fault;
use crate::workspace::process::{Ending, Output, Process, remove_tree};

/// A call's own folder outside the workspace. It holds the checker's script, and goes when dropped.
pub struct Private(pub PathBuf);

impl Private {
    pub fn new(assignment: &Assignment) -> io::Result<Self> {
        let private = Self(
            assignment
                .session
                .scratch
                .new_private_dir(&assignment.workspace.root)?,
        );
        if let Some(lint) = assignment.session.lint {
            let script = private.0.join("routebench-check");
            fs::write(&script, lint.script(assignment.workspace, assignment.items))?;
            fs::set_permissions(script, fs::Permissions::from_mode(0o755))?;
        }
        Ok(private)
    }

    pub fn put_on_path(&self, child: &mut Process) {
        let given = child.command.get_envs().find(|(name, _)| *name == "PATH");
        let rest = given
            .and_then(|(_, value)| Some(value?.to_owned()))
            .or(std::env::var_os("PATH"));
        let mut path = self.0.clone().into_os_string();
        path.extend([":".into(), rest.unwrap_or("/usr/bin:/bin".into())]);
        child.command.env("PATH", path);
    }
}

impl Drop for Private {
    fn drop(&mut self) {
        remove_tree(&self.0);
    }
}

pub fn child(argv: &[impl AsRef<str>], stdin: Vec<u8>, assignment: &Assignment) -> Process {
    let mut child = assignment.workspace.process(argv, assignment.cancel);
    // An outer routebench's item must not show through at a corpus-scope node.
    child.command.env_remove("ROUTEBENCH_ITEM");
    child.command.envs(assignment.environment.iter().cloned());
    child.stdin = stdin;
    child.timeout = assignment.timeout;
    child
}

pub fn ended_well(output: &Output) -> Result<(), Failure> {
    let kind = if matches!(output.ending, Ending::TimedOut(_)) {
        FailureKind::Timeout
    } else {
        FailureKind::Exit
    };
    if output.code() == Some(0) {
        Ok(())
    } else {
        Err(kind.with(format!("it {}", output.describe())))
    }
}

/// Runs the child, and lets `read` say what its output means.
pub fn finish(
    child: Process,
    assignment: &Assignment,
    read: impl FnOnce(&Output) -> Done,
) -> io::Result<Done> {
    let program = child.command.get_program().to_string_lossy().into_owned();
    let ran = child.run(assignment.session.scratch);
    if let Some(fault) = machine_fault(&ran) {
        return Err(fault);
    }
    let output = match ran {
        Ok(output) => output,
        Err(error) => {
            return Ok(
                Err(FailureKind::Exit.with(format!("cannot run {program}: {error}"))).into(),
            );
        }
    };
    let mut done = Done {
        cpu: output.cpu,
        ..read(&output)
    };
    let streams = [("stdout.txt", output.stdout), ("stderr.txt", output.stderr)];
    done.notes
        .extend(streams.into_iter().filter(|(_, bytes)| !bytes.is_empty()));
    Ok(done)
}

fn read_stdout(output: &Output, assignment: &Assignment) -> Result<Fields, Failure> {
    ended_well(output)?;
    result::from_output(assignment.node.contract.as_ref(), output)
}

/// A `command` node: no shell, and the state on stdin.
pub fn run_command(templates: &[String], assignment: &Assignment) -> io::Result<Done> {
    let argv = match render_arguments(templates, assignment.view, assignment.item_kind()) {
        Ok(argv) => argv,
        Err(why) => return Ok(Err(FailureKind::Template.with(why)).into()),
    };
    let state = [serde_json::to_vec(assignment.view)?, b"\n".into()].concat();
    finish(child(&argv, state, assignment), assignment, |output| {
        read_stdout(output, assignment).into()
    })
}

pub fn run_program(script: &str, assignment: &Assignment) -> io::Result<Done> {
    call(script, &[], assignment)
}

/// A program for one row: its visible columns on stdin, and its answer on stdout.
pub fn run_row_program(
    script: &str,
    columns: &Fields,
    assignment: &Assignment,
) -> io::Result<Done> {
    let stdin = [serde_json::to_vec(columns)?, b"\n".into()].concat();
    let child = child(&["/bin/sh", "-c", script], stdin, assignment);
    finish(child, assignment, |output| read_answer(output).into())
}

fn read_answer(output: &Output) -> Result<Fields, Failure> {
    ended_well(output)?;
    if output.truncated {
        return Err(FailureKind::Contract.with("its answer is longer than 1 MiB"));
    }
    Ok(answer_fields(&String::from_utf8_lossy(&output.stdout)))
}

/// The fields of an object, and in any case a `reply`.
pub fn answer_fields(text: &str) -> Fields {
    let text = without_thinking(text);
    let mut fields: Fields = serde_json::from_str(&text).unwrap_or_default();
    let reply = fields.entry(Ask::REPLY).or_insert(text.trim_end().into());
    if let Value::String(reply) = reply {
        *reply = without_thinking(reply).into_owned();
    }
    fields
}

pub fn call(script: &str, stdin: &[u8], assignment: &Assignment) -> io::Result<Done> {
    let private = Private::new(assignment)?;
    let mut child = child(&["/bin/sh", "-c", script], stdin.into(), assignment);
    private.put_on_path(&mut child);
    finish(child, assignment, |output| {
        read_stdout(output, assignment).into()
    })
}
