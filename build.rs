//! The built-in arms and corpus are embedded, so a change to them needs a new build.

fn main() {
    println!("cargo::rerun-if-changed=arms");
    println!("cargo::rerun-if-changed=corpus");
}
