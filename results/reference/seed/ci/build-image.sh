#!/usr/bin/env bash
set -euo pipefail

# shellcheck source=lib/retry.sh
source "${BASH_SOURCE%/*}/../lib/retry.sh"

image=${IMAGE:-images.example.com/shop/storefront}
commit=$(git rev-parse HEAD)
tags=("${commit:0:12}")

if release=$(git describe --tags --exact-match 2>/dev/null); then
  tags+=("${release#v}" stable)
elif [[ ${CI_BRANCH:-} == main ]]; then
  tags+=(edge)
fi

args=(--pull --cache-from "$image:edge" --build-arg "COMMIT=$commit")
for tag in "${tags[@]}"; do
  args+=(--tag "$image:$tag")
done
docker build "${args[@]}" .

if [[ ${1:-} == --push ]]; then
  for tag in "${tags[@]}"; do
    retry 3 docker push "$image:$tag"
  done
fi
