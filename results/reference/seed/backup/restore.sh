#!/usr/bin/env bash
# Rebuild the uploads tree from the last full archive and its incrementals.
set -euo pipefail
shopt -s nullglob

# shellcheck source=lib/log.sh
source "$(dirname "$0")/../lib/log.sh"

store=/var/backups/storefront
until_day=99999999

while getopts 's:u:' opt; do
  case $opt in
    s) store=$OPTARG ;;
    u) until_day=$OPTARG ;;
    *) die "usage: restore.sh [-s STORE] [-u YYYYMMDD] TARGET" ;;
  esac
done
shift $((OPTIND - 1))

target=${1:?a target directory is required}
[[ ! -e $target ]] || die "$target exists, restore into a new directory"

# Names sort by date, so each full archive starts the chain afresh.
chain=()
for archive in "$store"/uploads-*.tar.gz; do
  IFS=- read -r _ day _ kind <<<"$(basename "$archive" .tar.gz)"
  ((day <= until_day)) || break
  if [[ $kind == full ]]; then
    chain=("$archive")
  elif ((${#chain[@]})); then
    chain+=("$archive")
  fi
done
((${#chain[@]})) || die "no full archive in $store"

mkdir -p "$target"
for archive in "${chain[@]}"; do
  info "unpacking ${archive##*/}"
  tar --listed-incremental=/dev/null -xzf "$archive" -C "$target"
done
info "restored ${#chain[@]} archives into $target"
