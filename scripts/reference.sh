#!/usr/bin/env bash
# Measures results/reference again, and writes the README's table and chart from it. It needs an idle machine.
set -euo pipefail
# shellcheck source=scripts/tools.sh
. "$(dirname "$0")/tools.sh"

need_shellcheck
cargo build --release --locked
PATH=$build/release:$PATH

rm -rf results/reference
routebench run --cap 2,16 --no-record --out results/reference
# No figure rests on the conversations.
rm -r results/reference/trials results/reference/.gitignore
scripts/readme.py
