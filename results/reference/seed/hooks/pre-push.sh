#!/bin/bash
# Protect main from deletion, rewrites and unfinished commits.

refuse() {
    echo "pre-push: $1" >&2
    exit 1
}

while read -r _ local_sha remote_ref remote_sha; do
    [[ $remote_ref == refs/heads/main ]] || continue

    [[ $local_sha =~ ^0+$ ]] && refuse "main cannot be deleted"
    [[ $remote_sha =~ ^0+$ ]] && continue

    git merge-base --is-ancestor "$remote_sha" "$local_sha" ||
        refuse "this push would rewrite main"

    unfinished=$(git log --oneline -E --grep='^(WIP|fixup!|squash!)' "$remote_sha..$local_sha")
    [[ -z $unfinished ]] || refuse "squash these first:"$'\n'"$unfinished"
done

exit 0
