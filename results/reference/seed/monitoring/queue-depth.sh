#!/bin/bash
# Write job queue lengths for the metrics agent's text-file collector.
set -euo pipefail

OUT=${TEXTFILE_DIR:-/var/lib/metrics}/storefront_queues.prom
QUEUES=(default mail invoices thumbnails dead)

# Written aside and renamed, or the agent could read half a file.
TMP=$(mktemp "$OUT.XXXXXX")
trap 'rm -f "$TMP"' EXIT

{
    echo '# HELP storefront_queue_depth Jobs waiting in a queue.'
    echo '# TYPE storefront_queue_depth gauge'
    for queue in "${QUEUES[@]}"; do
        depth=$(redis-cli -h "${CACHE_HOST:-cache.example.com}" llen "queue:$queue")
        printf 'storefront_queue_depth{queue="%s"} %d\n' "$queue" "$depth"
    done
} > "$TMP"

chmod 644 "$TMP"
mv "$TMP" "$OUT"
