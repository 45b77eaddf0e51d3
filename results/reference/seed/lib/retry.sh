#!/usr/bin/env bash

# retry ATTEMPTS COMMAND [ARG...]
# Doubles the pause after each failure, up to 30 seconds.
retry() {
  local attempts=$1 pause=1 n status=1
  shift
  for ((n = 1; n <= attempts; n++)); do
    "$@" && return 0
    status=$?
    if ((n < attempts)); then
      echo "attempt $n of $attempts failed, next in ${pause}s" >&2
      sleep "$pause"
      pause=$((pause * 2 > 30 ? 30 : pause * 2))
    fi
  done
  return "$status"
}
