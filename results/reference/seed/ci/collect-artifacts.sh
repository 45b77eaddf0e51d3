#!/bin/sh
# Gather what is worth keeping from a job into one archive.
set -e

out="$PWD/artifacts"
mkdir -p "$out"

if [ -d build/reports ]; then
  (
    cd build/reports
    cp *.xml "$out/"
  )
fi

for extra in build/reports/services.log build/coverage build/screenshots; do
  if [ -e "$extra" ]; then
    cp -R "$extra" "$out/"
  fi
done

tar -czf "artifacts-${CI_JOB_ID:-local}.tar.gz" -C "$out" .
