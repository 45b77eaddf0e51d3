#!/usr/bin/env bash
# Installs routebench in each way that users do: from a git URL, from the package that
# `cargo package` builds, and from the wheel. It runs the demos with each, outside the checkout.
set -euo pipefail
# shellcheck source=scripts/tools.sh
. "$(dirname "$0")/tools.sh"

need_shellcheck
away=$(mktemp -d)
trap 'rm -rf "$away"' EXIT

# run_demos ROOT, where it was installed.
run_demos() (
  mkdir "$1/empty"
  cd "$1/empty"
  installed=(env -i PATH="$PATH" HOME="$PWD" "$1/bin/routebench")
  "${installed[@]}" run --gate 'calls>=72%'
  "${installed[@]}" init --demo tickets
  "${installed[@]}" run tickets/experiment.toml --out tickets/run
  "${installed[@]}" learn tickets/run
  "${installed[@]}" init --demo-logs desk
  "${installed[@]}" profile desk/traces.jsonl.gz
)

# A repository of its own, since cargo cannot fetch from a shallow clone, as CI's may be.
git init -q "$away/origin"
git archive HEAD | tar x -C "$away/origin"
git -C "$away/origin" add --force .
git -C "$away/origin" -c user.name=routebench -c user.email= commit -q --no-gpg-sign -m 'The last commit'
# With --debug each install shares the tests' build of the dependencies.
# Without the cleaning, cargo would take the tests' binary for this one.
cargo clean --package routebench
cargo install --locked --debug --git "file://$away/origin" --root "$away/from-git" --target-dir "$build" routebench
run_demos "$away/from-git"

from_pypi maturin maturin==1.17.3
maturin build --locked --target-dir "$build" --out "$away/wheels"
python3 -m venv "$away/from-wheel"
"$away/from-wheel/bin/pip" install -q --disable-pip-version-check --no-index "$away"/wheels/*.whl
run_demos "$away/from-wheel"

cargo package --locked --no-verify --allow-dirty --target-dir "$away/target"
tar xf "$away"/target/package/routebench-*.crate -C "$away"
# Without debug assertions and overflow checks, as a release is built.
cargo clean --package routebench
cargo install --locked --debug --path "$away"/routebench-*/ --root "$away/from-package" --target-dir "$build" \
  --config profile.dev.package.routebench.debug-assertions=false \
  --config profile.dev.package.routebench.overflow-checks=false
rm -r "$away"/routebench-*/
run_demos "$away/from-package"
