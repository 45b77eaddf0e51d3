#!/usr/bin/env bash
# Flip the proxy between the blue and green upstreams.
set -euo pipefail

readonly conf_dir=/etc/nginx/upstreams
readonly active=$conf_dir/active.conf

current=$(basename "$(readlink "$active")" .conf)
case $current in
  blue) next=green ;;
  green) next=blue ;;
  *)
    echo "$active points at an unknown slot: $current" >&2
    exit 1
    ;;
esac

ln -sfn "$conf_dir/$next.conf" "$active"
if ! nginx -t -q; then
  ln -sfn "$conf_dir/$current.conf" "$active"
  echo "nginx rejected the $next configuration, staying on $current" >&2
  exit 1
fi

nginx -s reload
echo "$current -> $next"
