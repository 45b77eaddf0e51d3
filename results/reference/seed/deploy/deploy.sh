#!/usr/bin/env bash
#
# Roll a packaged release out to an environment, one host at a time.
# A host that fails its health check stops the roll-out where it is.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=lib/log.sh
source "$root/lib/log.sh"
# shellcheck source=lib/config.sh
source "$root/lib/config.sh"
# shellcheck source=lib/retry.sh
source "$root/lib/retry.sh"
# shellcheck source=lib/lock.sh
source "$root/lib/lock.sh"

usage() {
  cat <<USAGE
usage: ${0##*/} [options] VERSION

  -e, --env NAME   staging (default) or production
  -n, --dry-run    print the commands instead of running them
  -y, --yes        do not ask before touching production
USAGE
}

environment=staging
dry_run=false
confirmed=false
version=

while (($#)); do
  case $1 in
    -e | --env)
      environment=${2:?--env needs a value}
      shift
      ;;
    -n | --dry-run) dry_run=true ;;
    -y | --yes) confirmed=true ;;
    -h | --help)
      usage
      exit 0
      ;;
    -*) die "unknown option: $1" ;;
    *) version=$1 ;;
  esac
  shift
done

if [[ ! $version =~ ^[0-9]+\.[0-9]+\.[0-9]+$ ]]; then
  usage >&2
  exit 2
fi

archive=$root/dist/$APP_NAME-$version.tar.gz
[[ -f $archive ]] || die "no archive at $archive, run release/package.sh first"

run() {
  if $dry_run; then
    printf '%q ' "$@"
    echo
  else
    "$@"
  fi
}

install_on() {
  local host=$1
  local target=$APP_ROOT/releases/$version

  run scp -q "$archive" "deploy@$host:$APP_ROOT/incoming.tar.gz"
  run ssh "deploy@$host" mkdir -p "$target"
  run ssh "deploy@$host" tar -xzf "$APP_ROOT/incoming.tar.gz" -C "$target"
  run ssh "deploy@$host" ln -sfn "$target" "$APP_ROOT/current"
  run ssh "deploy@$host" sudo systemctl restart "$APP_NAME"
}

host_list=$(app_hosts "$environment")
mapfile -t hosts <<<"$host_list"

if [[ $environment == production ]] && ! $confirmed && ! $dry_run; then
  read -r -p "Deploy $version to ${#hosts[@]} production hosts? [y/N] " answer
  [[ $answer == [yY]* ]] || die "cancelled"
fi

take_lock "deploy-$environment"

finished=()
for host in "${hosts[@]}"; do
  info "installing $version on $host"
  install_on "$host"
  if ! retry 6 run curl -fsS -o /dev/null "https://$host/healthz"; then
    warn "already on $version: ${finished[*]:-none}"
    die "$host is unhealthy, see deploy/rollback.sh"
  fi
  finished+=("$host")
done

info "$environment is on $version after ${SECONDS}s"
