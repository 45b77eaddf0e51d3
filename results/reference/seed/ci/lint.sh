#!/usr/bin/env bash
# Run every linter, even after one fails, so that a push gets all its feedback at once.
set -uo pipefail

failed=()

step() {
  local title=$1
  shift
  printf '\n== %s\n' "$title"
  "$@" || failed+=("$title")
}

step python ruff check app tests
step formatting ruff format --check app tests
step types mypy app
step yaml yamllint config
step whitespace git diff --check "${BASE_REF:-origin/main}...HEAD"

if ((${#failed[@]})); then
  printf 'failed: %s\n' "${failed[@]}" >&2
  exit 1
fi
