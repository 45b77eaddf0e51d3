#!/usr/bin/env bash
set -e
cd "$(dirname "$0")/.."

[[ -f .env ]] || { echo "run dev/bootstrap.sh first" >&2; exit 1; }

docker compose up --detach --wait db cache
docker compose run --rm app db/migrate.sh up
exec docker compose up app worker "$@"
