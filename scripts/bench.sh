#!/usr/bin/env bash
# Measures routebench beside xargs, LangGraph, Inspect AI, promptfoo, LiteLLM and ShellCheck, and its predictions against
# live runs. It prints the tables of docs/performance.md. It needs Debian 12, and an otherwise idle machine.
# Arguments name the parts to run, such as `scripts/bench.sh planning scale`. Without any, it runs them all.
set -euo pipefail
# shellcheck source=scripts/tools.sh
. "$(dirname "$0")/tools.sh"

# Those of measure.py, and those that have a program of their own.
overheads=(commands sandbox passes meter memory sweep clock scale)
scripts=(planning tapes tasks search logs routers rows)

[ $# -gt 0 ] || set -- "${overheads[@]}" "${scripts[@]}"
chosen_overheads=()
chosen_scripts=()
for part; do
  if [[ " ${overheads[*]} " == *" $part "* ]]; then
    chosen_overheads+=("$part")
  elif [[ " ${scripts[*]} " == *" $part "* ]]; then
    chosen_scripts+=("$part")
  else
    echo "There is no part called $part. Choose from: ${overheads[*]} ${scripts[*]}" >&2
    exit 2
  fi
done

need_shellcheck
from_debian iproute2
for part; do
  case $part in
  meter) from_pypi litellm 'litellm[proxy]==1.108.22' ;;
  passes | memory) need_peers ;;
  rows) need_peers && need_promptfoo ;;
  sweep) [ -d "$tools/dracut" ] || (
    cd "$tools" && as_root apt-get update -qq && apt-get download -qq dracut-core && dpkg-deb -x dracut-core_*.deb dracut
  ) >&2 ;;
  esac
done
# The peers' Python must come first on PATH, whichever was installed last.
[ ! -d "$tools/peers" ] || PATH=$tools/peers/bin:$PATH
cargo build --release --locked

# One part's failure does not cost the others their turn.
status=0
measure() {
  without_network env -i PATH="$build/release:$PATH" REAL_CORPUS="$tools/dracut" \
    python3 -B "scripts/bench/$1.py" "${@:2}" || status=1
}

[ ${#chosen_overheads[@]} = 0 ] || measure measure "${chosen_overheads[@]}"
for part in "${chosen_scripts[@]}"; do
  printf '\n%s:\n\n' "$part"
  case $part in
  search) cargo bench --locked --quiet --bench search || status=1 ;;
  tapes)
    printf '| work | routebench | beside | target, at most | met |\n|---|---|---|---|---|\n'
    measure tapes
    ;;
  *) measure "$part" ;;
  esac
done
exit $status
