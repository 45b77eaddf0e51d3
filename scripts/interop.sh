#!/usr/bin/env bash
# Tests routebench with the real coding CLIs, checkers, test runners, SDKs, LangGraph, Chromium, Slurm and two
# real corpora. It needs Debian 12 and a conda, and installs Debian packages.
# Arguments go to pytest.
set -euo pipefail
# shellcheck source=scripts/tools.sh
. "$(dirname "$0")/tools.sh"

if ! { from_conda_forge shellcheck shellcheck=0.11.0 && from_conda_forge node nodejs=22 &&
  from_conda_forge go go-nocgo=1.26; }; then
  echo "ShellCheck, Node and Go come from conda-forge. Install micromamba, then run this again." >&2
  exit 3
fi
from_debian bubblewrap chromium iproute2 munge openssl slurm-client slurm-wlm-basic-plugins slurmctld slurmd
npm install --silent --no-audit --no-fund --prefix "$tools/clis" \
  @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 eslint@10.17.0 jest@30.5.2
need_actionlint
need_python
need_corpora
cargo build --locked

without_network env -i CORPORA="$tools/corpora" RUSTUP_HOME="${RUSTUP_HOME:-$HOME/.rustup}" \
  PATH="$build/debug:$tools/clis/node_modules/.bin:$PATH:/usr/sbin" \
  python3 -B -m pytest -p no:cacheprovider -ra tests/interop "$@"
