#!/usr/bin/env bash
# Breaks the code that computes savings, decisions, bills and scores in every small way that
# cargo-mutants knows, and fails if the unit tests miss more than 5% of the mutants that compile.
# It is too slow for CI. Arguments go to `cargo mutants`, as in `--shard 0/4` or `--re Gate`.
set -euo pipefail
# shellcheck source=scripts/tools.sh
. "$(dirname "$0")/tools.sh"

need_mutants
work=$build/mutants
results=$work/mutants.out

# The mutants go into a copy, so that the checkout is never left broken. Its build is kept.
rm -rf "$work/copy" "$results"
mkdir -p "$work/copy"
cp -R .cargo Cargo.toml Cargo.lock README.md build.rs arms benches corpus src "$work/copy"
cd "$work/copy"

# Exit codes 2 and 3 say that some mutant survived or hung, which the share below decides on.
status=0
CARGO_TARGET_DIR=$work/target RUST_BACKTRACE=0 \
  nice -n 10 cargo mutants --in-place --output "$work" "$@" || status=$?
[[ $status == [023] ]] || exit "$status"
[[ -d $results ]] || exit 0

missed=$(wc -l <"$results/missed.txt")
viable=$(cat "$results"/{caught,missed,timeout}.txt | wc -l)
echo "$((missed)) of $((viable)) viable mutants survived. They are listed in $results/missed.txt."
((missed * 20 <= viable))
