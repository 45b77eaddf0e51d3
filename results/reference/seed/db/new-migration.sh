#!/bin/sh
set -eu

if [ $# -eq 0 ]; then
    echo "usage: new-migration.sh add index on orders" >&2
    exit 2
fi

slug=$(printf '%s' "$*" | tr '[:upper:]' '[:lower:]' | tr -cs '[:alnum:]' _)
stem="$(dirname "$0")/../migrations/$(date -u +%Y%m%d%H%M%S)_$slug"

printf '%s\n' "-- $*" "SET LOCAL lock_timeout = '5s';" >"$stem.up.sql"
: >"$stem.down.sql"
printf '%s\n' "$stem.up.sql" "$stem.down.sql"
