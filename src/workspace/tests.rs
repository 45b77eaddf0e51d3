//! A workspace is a copy that stands alone, and knows what has changed in it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::process::{Cancel, Scratch, machine_fault};
use super::template::{PathRewrites, TreeTemplate};
use super::*;
use crate::job::files::Seed;

fn factory(origin: &Path, setup: Option<&[String]>) -> WorkspaceFactory {
    let scratch = Arc::new(Scratch::new(Vec::new(), None).unwrap());
    let tree = TempTree::new(&scratch).unwrap();
    let seed = Seed::scan(origin, &[], &[])
        .unwrap()
        .copy_to(&tree.0)
        .unwrap();
    let setup = WorkspaceSetup {
        origin: Some(origin),
        setup,
        ..WorkspaceSetup::default()
    };
    WorkspaceFactory::new(tree, seed.manifest, &setup, &scratch, &Cancel::default()).unwrap()
}

fn origin() -> (PathBuf, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    for name in ["edited", "kept", "removed"] {
        fs::write(folder.path().join(name), "seed").unwrap();
    }
    (folder.path().canonicalize().unwrap(), folder)
}

fn changed(workspace: &Workspace) -> Vec<String> {
    let changes = workspace.seeded().changes_to(&workspace.manifest());
    Vec::from_iter(changes.iter().map(|change| change.path.to_string()))
}

#[test]
fn changes_are_found_stay_in_their_copy_and_can_be_made_again() {
    let (origin, _folder) = origin();
    let factory = factory(&origin, None);
    let workspace = factory.fresh().unwrap();
    fs::write(workspace.root.join("edited"), "edit").unwrap();
    fs::write(workspace.root.join("added"), "new").unwrap();
    fs::remove_file(workspace.root.join("removed")).unwrap();
    assert_eq!(changed(&workspace), ["added", "edited", "removed"]);
    assert_eq!(
        fs::read(factory.fresh().unwrap().root.join("edited")).unwrap(),
        b"seed"
    );

    let mut changes = workspace.seeded().changes_to(&workspace.manifest());
    let contents = collect(&workspace.root, &mut changes);
    let again = factory.with(&changes, &contents).unwrap();
    assert_eq!(
        again.manifest().fingerprint(),
        workspace.manifest().fingerprint()
    );
}

#[test]
fn what_the_set_up_did_is_in_every_copy_and_is_no_change() {
    let (origin, _folder) = origin();
    let setup = ["sh", "-c", "pwd > built; echo set up > edited"].map(String::from);
    let factory = factory(&origin, Some(&setup));
    let workspace = factory.fresh().unwrap();
    let built = fs::read_to_string(workspace.root.join("built")).unwrap();
    assert_eq!(Path::new(built.trim()), workspace.root);
    assert_eq!(changed(&workspace), [""; 0]);
}

#[test]
fn a_link_into_the_users_tree_leads_into_the_copy() {
    let (origin, _folder) = origin();
    symlink(origin.join("edited"), origin.join("link")).unwrap();
    let factory = factory(&origin, None);
    let workspace = factory.fresh().unwrap();
    fs::write(workspace.root.join("link"), "through the link").unwrap();
    assert_eq!(changed(&workspace), ["edited"]);
    assert_eq!(fs::read(origin.join("edited")).unwrap(), b"seed");
}

#[test]
fn each_mention_of_a_folder_is_rewritten_even_right_after_another() {
    let (origin, _folder) = origin();
    fs::write(
        origin.join("kept"),
        "/app\n/app/src\nP=/app:/app/lib /app2 /srv/app",
    )
    .unwrap();
    let rewrites = PathRewrites::new([("/app".into(), PathBuf::new())]);
    let template = TreeTemplate::scan(&origin, rewrites, |_| true).unwrap();
    let copy = tempfile::tempdir().unwrap();
    template.copy_to(copy.path(), Path::new("/copy")).unwrap();
    let text = fs::read_to_string(copy.path().join("kept")).unwrap();
    assert_eq!(text, "/copy\n/copy/src\nP=/copy:/copy/lib /app2 /srv/app");
}

#[test]
fn a_lack_of_processes_or_descriptors_is_the_machines_fault_and_a_missing_program_is_not() {
    use rustix::io::Errno;
    let is_fault = |errno: Errno| machine_fault(&Err(errno.into())).is_some();
    assert!(is_fault(Errno::AGAIN) && is_fault(Errno::MFILE) && is_fault(Errno::NOMEM));
    assert!(!is_fault(Errno::NOENT) && !is_fault(Errno::ACCESS));
}
