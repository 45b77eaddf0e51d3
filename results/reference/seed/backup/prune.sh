#!/bin/bash
# Keep the newest database dumps and delete the rest.
set -eu

dir=${1:-/var/backups/storefront/db}
keep=${KEEP:-14}

cd "$dir"

ls -t ./*.dump | tail -n "+$((keep + 1))" | while IFS= read -r old; do
    echo "removing $old"
    rm -f -- "$old" "$old.sha256"
done

# Left behind when a dump is interrupted.
find . -maxdepth 1 -name '*.partial' -mtime +1 -delete
