#!/usr/bin/env bash
# Tag HEAD with the version in VERSION. Pushing the tag starts the release job.
set -euo pipefail

cd "$(git rev-parse --show-toplevel)"
# shellcheck source=lib/log.sh
source lib/log.sh

tag=v$(<VERSION)

[[ $(git branch --show-current) == main ]] || die "releases are cut from main"
[[ -z $(git status --porcelain) ]] || die "the working tree has changes"

git fetch --quiet --tags origin
[[ $(git rev-parse HEAD) == "$(git rev-parse origin/main)" ]] ||
  die "main and origin/main differ"

if git show-ref --quiet --verify "refs/tags/$tag"; then
  die "$tag exists, run release/bump-version.sh first"
fi

release/changelog.sh | git tag --sign --cleanup=whitespace --file=- "$tag"
info "created $tag; publish it with: git push origin $tag"
