#!/bin/bash
# Build dist/storefront-VERSION.tar.gz. The same commit gives the same bytes.
set -e

cd $(git rev-parse --show-toplevel)

version=$(cat VERSION)
name="storefront-$version"
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

export SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)

echo "Staging $name"
git archive HEAD app config migrations requirements.txt VERSION | tar -x -C $stage

echo "Building the front end"
make assets
mkdir -p "$stage/public"
cp -R public/assets "$stage/public/"
find "$stage/public" -name '*.map' -delete

git rev-parse HEAD > "$stage/REVISION"

mkdir -p dist
tar --sort=name --mtime="@$SOURCE_DATE_EPOCH" \
    --owner=0 --group=0 --numeric-owner \
    -C "$stage" -cf - . | gzip -n > "dist/$name.tar.gz"

cd dist
sha256sum *.tar.gz > SHA256SUMS
echo "Wrote dist/$name.tar.gz"
