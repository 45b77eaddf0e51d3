#!/usr/bin/env bash
# Breaks the code that computes savings, decisions, bills, budgets and scores in every small way that
# cargo-mutants knows, and fails if the unit tests miss more than 5% of the mutants that compile.
# It is too slow for CI. Arguments go to `cargo mutants --list`, as in `--shard 0/4` or `--re Gate`.
set -euo pipefail
# shellcheck source=scripts/tools.sh
. "$(dirname "$0")/tools.sh"

need_mutants
# The mutants go into a copy, so that the checkout is never left broken.
copy=$build/mutants/copy
rm -rf "$copy"
mkdir -p "$copy"
cp -R .cargo Cargo.toml Cargo.lock README.md build.rs arms benches corpus src "$copy"
cd "$copy"
# It has a build folder of its own, where cargo cannot take its tests for the checkout's.
cargo mutants --list --json "$@" | CARGO_TARGET_DIR=$build/mutants/target python3 "$root/scripts/mutants.py"
