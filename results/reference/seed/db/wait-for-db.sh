#!/bin/sh
# Container entry point: wait for PostgreSQL, then become the given command.

left=${DB_WAIT_SECONDS:-60}
until pg_isready -q -h "${PGHOST:-db}"; do
  left=$((left - 1))
  if [ "$left" -le 0 ]; then
    echo "gave up waiting for ${PGHOST:-db}" >&2
    exit 1
  fi
  sleep 1
done

exec "$@"
