#!/bin/sh
# Wrap a cron job and report how it ended: heartbeat.sh NAME COMMAND [ARG...]

url=https://status.example.com/ping/${1:?a check name is required}
shift

"$@"
code=$?

curl -fsS -m 10 --retry 3 -o /dev/null "$url/$code" ||
  echo "heartbeat was not delivered" >&2
exit "$code"
