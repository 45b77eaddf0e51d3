#!/usr/bin/env bash
set -euo pipefail

lib=$(dirname "$0")/../lib
# shellcheck source=lib/retry.sh
. "$lib/retry.sh"
# shellcheck source=lib/lock.sh
. "$lib/lock.sh"

take_lock offsite

# No --delete: the far side has its own, longer retention.
opts=(--archive --partial --exclude '*.partial' --exclude '*.snar')

hour=$((10#$(date +%H)))
if ((hour >= 7 && hour < 22)); then
  opts+=(--bwlimit=4m)
fi

retry 4 rsync "${opts[@]}" /var/backups/storefront/ backup@vault.example.net:storefront/
