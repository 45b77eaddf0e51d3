#!/usr/bin/env bash
#
# Apply the SQL files in migrations/ in name order.
#
#   migrate.sh status   show what has and has not been applied
#   migrate.sh up       apply everything that is pending
#   migrate.sh down     revert the latest migration

set -euo pipefail
shopt -s nullglob

cd "$(dirname "$0")/.."
# shellcheck source=lib/log.sh
source lib/log.sh
# shellcheck source=lib/config.sh
source lib/config.sh

require_env DATABASE_URL

sql() {
  psql "$DATABASE_URL" -X -qAt -v ON_ERROR_STOP=1 "$@"
}

applied() {
  sql -c 'SELECT name FROM schema_migrations ORDER BY name'
}

pending() {
  local seen file name
  seen=$(applied) || return
  for file in migrations/*.up.sql; do
    name=$(basename "$file" .up.sql)
    grep -qxF "$name" <<<"$seen" || echo "$name"
  done
}

cmd_status() {
  applied | sed 's/^/applied  /'
  pending | sed 's/^/pending  /'
}

cmd_up() {
  local todo name
  todo=$(pending)
  if [[ -z $todo ]]; then
    info "nothing to apply"
    return
  fi
  while IFS= read -r name; do
    info "applying $name"
    sql --single-transaction -v "name=$name" -f "migrations/$name.up.sql" -f - <<'SQL'
INSERT INTO schema_migrations (name) VALUES (:'name');
SQL
  done <<<"$todo"
}

cmd_down() {
  local name
  name=$(applied | tail -n 1)
  [[ -n $name ]] || die "nothing to revert"
  [[ -s migrations/$name.down.sql ]] || die "$name cannot be reverted"
  warn "reverting $name"
  sql --single-transaction -v "name=$name" -f "migrations/$name.down.sql" -f - <<'SQL'
DELETE FROM schema_migrations WHERE name = :'name';
SQL
}

sql <<'SQL'
SET client_min_messages = warning;
CREATE TABLE IF NOT EXISTS schema_migrations (
  name       text PRIMARY KEY,
  applied_at timestamptz NOT NULL DEFAULT now()
);
SQL

case ${1:-status} in
  status) cmd_status ;;
  up) cmd_up ;;
  down) cmd_down ;;
  *) die "usage: migrate.sh status|up|down" ;;
esac
