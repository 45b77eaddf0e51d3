#!/usr/bin/env bash
# Runs the tests, which need no key and reach no provider. Arguments go to `cargo test`.
set -euo pipefail
# shellcheck source=scripts/tools.sh
. "$(dirname "$0")/tools.sh"

need_shellcheck
need_ruff
cargo test --locked "$@"
