#!/usr/bin/env bash
# Print the services a branch touches, one per line.
set -euo pipefail

base=$(git merge-base "${1:-origin/main}" HEAD)
declare -A touched=()

while IFS= read -r -d '' path; do
    case $path in
        docs/* | *.md)
            ;;
        services/*/*)
            path=${path#services/}
            touched[${path%%/*}]=1
            ;;
        *)
            # Shared code: assume that it affects everything.
            for dir in services/*/; do
                touched[$(basename "$dir")]=1
            done
            ;;
    esac
done < <(git diff -z --name-only "$base" HEAD)

for service in "${!touched[@]}"; do
    echo "$service"
done | sort
