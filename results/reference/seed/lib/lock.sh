#!/bin/sh
# The lock lives on descriptor 9, so it goes away with the process.

take_lock() {
  exec 9>"${LOCK_DIR:-/var/lock}/storefront-$1.lock"
  if ! flock -n 9; then
    echo "another $1 is already running" >&2
    return 1
  fi
}
