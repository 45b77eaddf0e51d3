# shellcheck shell=bash
# Sourced by the other scripts. Installs what they need into the build folder, and puts it on PATH.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root" || exit
build=${CARGO_TARGET_DIR:-target}
mkdir -p "$build/tools"
build=$(cd "$build" && pwd)
tools=$build/tools

have() {
  command -v "$1" >/dev/null
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

from_debian() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
} >&2

# from_conda_forge FOLDER PACKAGE. Fails where there is no conda of any kind.
from_conda_forge() {
  local conda
  if [ ! -d "$tools/$1/bin" ]; then
    conda=$(command -v micromamba || command -v mamba || command -v conda) || return
    "$conda" create -q -y -p "$tools/$1" --override-channels -c conda-forge "$2" >&2 || return
  fi
  PATH=$tools/$1/bin:$PATH
}

# from_pypi FOLDER PIP-ARGUMENTS...
from_pypi() {
  local venv=$tools/$1
  shift
  if [ ! -x "$venv/bin/pip" ]; then
    python3 -m venv "$venv" 2>/dev/null || { from_debian python3-venv && python3 -m venv "$venv"; }
  fi
  "$venv/bin/pip" install -q --disable-pip-version-check "$@" >&2
  PATH=$venv/bin:$PATH
}

need_shellcheck() {
  if have shellcheck || from_conda_forge shellcheck shellcheck=0.11.0; then
    return
  elif have apt-get; then
    from_debian shellcheck
  elif have brew; then
    brew install shellcheck >&2
  elif have dnf; then
    as_root dnf install -y ShellCheck >&2
  else
    echo "Install ShellCheck with your system's package manager, then run this again." >&2
    return 3
  fi
}

need_ruff() {
  from_pypi ruff ruff==0.17.8
}

need_actionlint() {
  have actionlint || from_conda_forge actionlint actionlint=1.7.12
}

need_mutants() {
  PATH=$tools/mutants/bin:$PATH
  have cargo-mutants || cargo install --locked --root "$tools/mutants" cargo-mutants@27.1.0
}

# The official SDKs, LangGraph, and what tests and lints them.
need_python() {
  from_pypi python -r tests/interop/requirements.txt
}

# What the benchmarks measure beside routebench.
need_peers() {
  from_pypi peers inspect-ai==0.3.298 langgraph==1.3.6 openai==3.76.1
}

# It needs a newer Node than Debian has.
need_promptfoo() {
  from_conda_forge node nodejs=22
  npm install --silent --no-audit --no-fund --prefix "$tools/promptfoo" promptfoo@0.126.0 >&2
  PATH=$tools/promptfoo/node_modules/.bin:$PATH
}

# The real corpora, unpacked under $tools/corpora. Their scripts are read and never run.
need_corpora() (
  [ -d "$tools/corpora" ] && return
  work=$(mktemp -d "$tools/corpora.XXXXXX")
  cd "$work" || return
  as_root apt-get update -qq
  apt-get download -qq git-extras=6.5.0-1
  dpkg-deb -x git-extras_*.deb git-extras
  npm pack --silent --ignore-scripts react-native@0.74.5
  tar xf react-native-*.tgz
  mv package react-native
  mv "$work" "$tools/corpora"
) >&2

# Runs a command where only loopback exists, if such a namespace can be made.
without_network() {
  local unshare=(unshare -n)
  [ "$(id -u)" = 0 ] || unshare+=(-r)
  if "${unshare[@]}" true 2>/dev/null; then
    "${unshare[@]}" sh -ec 'ip link set lo up; ip addr add 127.0.0.2/8 dev lo; exec "$@"' - "$@"
  else
    echo "No network namespace can be made here, so only the made-up keys guard the providers." >&2
    "$@"
  fi
}
