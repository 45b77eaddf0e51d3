#!/bin/sh
# Check every archive against the checksum written beside it.

cd "${1:-/var/backups/storefront}" || exit 2

checked=0
bad=0
for sum in ./*.sha256; do
	[ -e "$sum" ] || continue
	checked=$((checked + 1))
	if ! sha256sum --status -c "$sum"; then
		echo "corrupt or missing: ${sum%.sha256}" >&2
		bad=$((bad + 1))
	fi
done

echo "$checked checked, $bad bad"
[ "$checked" -gt 0 ] && [ "$bad" -eq 0 ]
