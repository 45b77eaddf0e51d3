#!/usr/bin/env bash
set -eo pipefail

# shellcheck source=lib/config.sh
source "$(dirname "$0")/../lib/config.sh"

env_name=${1:-production}
out_dir=${2:-/var/backups/storefront/db}
host=$(db_host "$env_name")
file="$out_dir/$env_name-$(date +%Y%m%d-%H%M).dump"

umask 077
mkdir -p "$out_dir"

# Sessions are large and worthless after a restore.
pg_dump --host $host --username backup --format custom \
  --exclude-table-data sessions \
  --file "$file.partial" "$APP_NAME"

pg_restore --list "$file.partial" >/dev/null
mv "$file.partial" $file
sha256sum "$file" >"$file.sha256"
echo "$file"
