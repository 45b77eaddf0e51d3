#!/usr/bin/env bash
# Load a production dump into staging. It is scrubbed under a scratch name,
# so the application never sees real customer details.
set -euo pipefail

here=$(dirname "$0")
# shellcheck source=lib/log.sh
. "$here/../lib/log.sh"
# shellcheck source=lib/config.sh
. "$here/../lib/config.sh"

dump=${1:?usage: refresh-staging.sh DUMP}
scratch=${APP_NAME}_incoming

PGHOST=$(db_host staging)
export PGHOST

trap 'dropdb --if-exists "$scratch"' EXIT

info "loading ${dump##*/}"
createdb "$scratch"
pg_restore --no-owner --jobs 4 --dbname "$scratch" "$dump"

info "scrubbing"
psql -X -v ON_ERROR_STOP=1 --single-transaction -f - "$scratch" <<'SQL'
UPDATE customers
   SET email = 'customer' || id || '@example.org',
       full_name = 'Customer ' || id,
       phone = NULL;
UPDATE addresses SET line1 = id || ' Test Street', line2 = NULL;
TRUNCATE payment_methods, api_tokens, outgoing_mail;
SQL

dropdb --force --if-exists "$APP_NAME"
psql -X -c "ALTER DATABASE $scratch RENAME TO $APP_NAME" postgres
info "staging refreshed"
