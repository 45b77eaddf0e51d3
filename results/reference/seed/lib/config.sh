#!/usr/bin/env bash
# The one place that knows what each environment is made of.

export APP_NAME=storefront
export APP_ROOT=/srv/storefront

app_hosts() {
  case $1 in
    production) printf '%s\n' web{1..3}.example.com ;;
    staging) echo web1.staging.example.com ;;
    *)
      echo "unknown environment: $1" >&2
      return 1
      ;;
  esac
}

db_host() {
  case $1 in
    production) echo db.example.com ;;
    staging) echo db.staging.example.com ;;
    *)
      echo "unknown environment: $1" >&2
      return 1
      ;;
  esac
}

require_env() {
  local name missing=0
  for name in "$@"; do
    if [[ -z ${!name:-} ]]; then
      echo "$name must be set" >&2
      missing=1
    fi
  done
  return "$missing"
}
