#!/bin/sh
# Morning mail about yesterday's server errors. Runs after logrotate.

LOG=${1:-/var/log/nginx/storefront.access.log.1}
TO=${REPORT_TO:-oncall@example.com}

if [ ! -r "$LOG" ]; then
	echo "cannot read $LOG" >&2
	exit 1
fi

ERRORS=`mktemp` || exit 1
trap 'rm -f "$ERRORS"' EXIT

egrep '" 5[0-9]{2} ' "$LOG" | grep -v ' /healthz ' > "$ERRORS"

# Quiet days get no mail.
if [ $(wc -l < "$ERRORS") -eq 0 ]; then
	exit 0
fi

{
	echo "Requests: $(wc -l < $LOG)"
	echo "Errors:   $(wc -l < "$ERRORS")"
	echo
	echo "By status"
	awk '{ print $9 }' "$ERRORS" | sort | uniq -c | sort -rn
	echo
	echo "Worst paths"
	awk '{ sub(/\?.*/, "", $7); print $7 }' "$ERRORS" |
		sort | uniq -c | sort -rn | head -n 15
} | mail -s "5xx report for $(hostname)" "$TO"
