#!/bin/sh
set -eu

key=${SIGNING_KEY:-releases@example.com}
sums=${1:-dist}/SHA256SUMS

gpg --batch --yes --armor --local-user "$key" --detach-sign "$sums"
gpg --verify "$sums.asc" "$sums"
