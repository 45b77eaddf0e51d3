#!/bin/bash
# Usage: ci/run-tests.sh [pytest arguments]
set -e

REPORTS=${REPORTS:-build/reports}
export COMPOSE_PROJECT_NAME="storefront-ci-${CI_JOB_ID:-$$}"
export BUILD_COMMIT=$(git rev-parse --short HEAD)

mkdir -p "$REPORTS"
trap 'docker compose down --volumes' EXIT

docker compose up --detach --wait db cache

status=0
docker compose run --rm app pytest --junitxml="$REPORTS/junit.xml" $@ || status=$?

if [ "$status" -ne 0 ]; then
  docker compose logs --no-color >"$REPORTS/services.log"
  echo "tests failed at $BUILD_COMMIT, service logs are in $REPORTS" >&2
fi
exit "$status"
