#!/bin/bash
# Draft release notes from the commit subjects since the last tag.

since=${1:-$(git describe --tags --abbrev=0)}
subjects=$(git log --no-merges --format='%s (%h)' "$since..HEAD") || exit 1

section() {
	local title=$1 types=$2 lines
	lines=$(echo "$subjects" | egrep "^($types)(\(.*\))?!?: ")
	[ -n "$lines" ] || return 0

	printf '\n### %s\n\n' "$title"
	echo "$lines" | while read subject; do
		echo "- ${subject#*: }"
	done
}

echo "## $(cat VERSION) ($(date +%F))"
section "Added" feat
section "Fixed" fix
section "Performance" perf
section "Maintenance" 'build|chore|refactor'

printf '\nFull diff: https://git.example.com/shop/storefront/compare/%s...main\n' "$since"
