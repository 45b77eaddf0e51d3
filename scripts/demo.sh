#!/usr/bin/env bash
# Builds routebench and runs the demos: the built-in arms with the offline model, the support
# tickets with two real models' recorded replies, and the profile of a made-up app's log.
# With arguments it runs only the first, and they go to `routebench run`.
set -euo pipefail
# shellcheck source=scripts/tools.sh
. "$(dirname "$0")/tools.sh"

need_shellcheck
# A measurement of your own gets an optimised build. The demos share the tests', which is ready far sooner.
if [ $# = 0 ]; then
  cargo build --locked
  routebench=$build/debug/routebench
else
  cargo build --release --locked
  routebench=$build/release/routebench
fi
"$routebench" run "$@"

if [ $# = 0 ]; then
  # The folder stays, so that its report can be read and its arms edited.
  tickets=$(mktemp -d)
  cd "$tickets"
  echo
  "$routebench" init --demo "$tickets"
  "$routebench" run experiment.toml --out "$tickets/run"
  echo
  "$routebench" init --demo-logs logs
  "$routebench" profile logs/traces.jsonl.gz
fi
