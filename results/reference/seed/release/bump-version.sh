#!/usr/bin/env bash
set -euo pipefail
cd "$(git rev-parse --show-toplevel)"

old=$(<VERSION)
IFS=. read -r major minor patch <<<"$old"

case ${1:-} in
  major) new=$((major + 1)).0.0 ;;
  minor) new=$major.$((minor + 1)).0 ;;
  patch) new=$major.$minor.$((patch + 1)) ;;
  *)
    echo "usage: ${0##*/} major|minor|patch" >&2
    exit 2
    ;;
esac

echo "$new" >VERSION
sed -i.bak "s/^version = .*/version = \"$new\"/" pyproject.toml
rm pyproject.toml.bak
echo "$old -> $new"
