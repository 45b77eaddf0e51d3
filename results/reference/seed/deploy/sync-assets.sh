#!/bin/sh
# Fingerprinted files go first, so that a new manifest never names a file
# the CDN does not have yet.
set -eu

src=${1:-public/assets}
dest=assets@cdn.example.com:/var/www/assets

if [ ! -f $src/manifest.json ]; then
	echo "no manifest in $src, build the front end first" >&2
	exit 1
fi

rsync -rt --ignore-existing --exclude manifest.json "$src/" "$dest/"
rsync -t "$src/manifest.json" "$dest/manifest.json"
