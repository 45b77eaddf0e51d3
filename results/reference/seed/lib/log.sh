#!/bin/sh
# Logging helpers. Everything goes to stderr so that stdout stays pipeable.

_log() {
  _log_level=$1
  shift
  printf '%s %-5s %s\n' "$(date -u +%H:%M:%S)" "$_log_level" "$*" >&2
}

info() { _log INFO "$@"; }
warn() { _log WARN "$@"; }

debug() {
  if [ -n "${VERBOSE:-}" ]; then
    _log DEBUG "$@"
  fi
}

die() {
  _log ERROR "$@"
  exit 1
}
