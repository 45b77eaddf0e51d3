#!/usr/bin/env bash
# Installs routebench from the package that `cargo package` builds, and runs it outside the checkout.
set -euo pipefail
# shellcheck source=scripts/tools.sh
. "$(dirname "$0")/tools.sh"

need_shellcheck
away=$(mktemp -d)
trap 'rm -rf "$away"' EXIT
cargo package --locked --no-verify --allow-dirty --target-dir "$away/target"
tar xf "$away"/target/package/routebench-*.crate -C "$away"
cargo install --locked --path "$away"/routebench-*/ --root "$away" --target-dir "$build"
rm -r "$away"/routebench-*/
mkdir "$away/empty"
cd "$away/empty"
env -i PATH="$PATH" HOME="$away/empty" "$away/bin/routebench" run --gate 'calls>=72%'
