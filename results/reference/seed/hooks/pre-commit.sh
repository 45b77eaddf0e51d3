#!/usr/bin/env bash
# Quick checks on what is staged. Anything slow belongs in CI.
set -u

max_bytes=$((512 * 1024))
problems=0

complain() {
  echo "pre-commit: $*" >&2
  problems=$((problems + 1))
}

while IFS= read -r -d '' file; do
  case $file in
    .env | *.key | *.dump)
      complain "$file must not be committed"
      ;;
    *.py)
      git show ":$file" | ruff check --quiet --stdin-filename "$file" - ||
        complain "$file has lint errors"
      ;;
  esac

  size=$(git cat-file -s ":$file")
  if ((size > max_bytes)); then
    complain "$file is $((size / 1024)) KiB"
  fi
done < <(git diff --cached --name-only --diff-filter=ACMR -z)

git diff --cached --check || complain "whitespace errors or conflict markers"

((problems == 0))
