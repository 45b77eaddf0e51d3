#!/usr/bin/env bash
# Measures routebench beside xargs, LangGraph, Inspect AI, LiteLLM and ShellCheck, and its predictions against
# live runs. It prints the tables of docs/performance.md. Arguments choose measurements by name.
# It needs Debian 12, and an otherwise idle machine.
set -euo pipefail
# shellcheck source=scripts/tools.sh
. "$(dirname "$0")/tools.sh"

need_shellcheck
from_debian iproute2
from_pypi litellm 'litellm[proxy]==1.108.22'
need_peers
if [ ! -d "$tools/dracut" ]; then
  (cd "$tools" && as_root apt-get update -qq && apt-get download -qq dracut-core && dpkg-deb -x dracut-core_*.deb dracut)
fi
cargo build --release --locked

without_network env -i PATH="$build/release:$PATH" REAL_CORPUS="$tools/dracut" python3 -B scripts/bench/measure.py "$@"
