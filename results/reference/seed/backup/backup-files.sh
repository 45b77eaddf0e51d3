#!/bin/bash
#
# Nightly archive of customer uploads.
# Full on Sundays, incremental on the other days.
#
# cron: 15 2 * * *

SOURCE=${SOURCE:-/srv/storefront/shared}
DEST=${DEST:-/var/backups/storefront}
MAILTO=ops@example.com

STAMP=`date +%Y%m%d-%H%M`
SNAPSHOT="$DEST/uploads.snar"

fail() {
    echo "$1" | mail -s "upload backup failed on $(hostname)" "$MAILTO"
    exit 1
}

mkdir -p $DEST || fail "cannot create $DEST"

FREE_KB=$(df -Pk "$DEST" | awk 'NR == 2 { print $4 }')
if [ "$FREE_KB" -lt 5242880 ]; then
    fail "less than 5 GiB free in $DEST"
fi

if [ "$(date +%u)" -eq 7 ] || [ ! -f "$SNAPSHOT" ]; then
    KIND=full
    rm -f "$SNAPSHOT"
else
    KIND=incr
fi
NAME="uploads-$STAMP-$KIND.tar.gz"

cd "$SOURCE"
tar --listed-incremental="$SNAPSHOT" -czf $DEST/"$NAME" uploads
# tar exits 1 when a file changed while it was being read, which is fine here.
STATUS=$?
if [ "$STATUS" -gt 1 ]; then
    rm -f "$DEST/$NAME"
    fail "tar exited with $STATUS"
fi

cd "$DEST"
sha256sum "$NAME" > "$NAME.sha256"
logger -t backup "wrote $NAME ($(du -h "$NAME" | cut -f1))"
