#!/bin/sh
# Monitoring plug-in: exit 0 is OK, 1 a warning, 2 critical.

warn=${1:-80}
crit=${2:-92}

df -P -x tmpfs -x devtmpfs -x squashfs | awk -v warn="$warn" -v crit="$crit" '
    NR > 1 {
        used = $5 + 0
        if (used < warn) next
        level = used >= crit ? 2 : 1
        if (level > worst) worst = level
        detail = detail " " $6 "=" used "%"
    }
    END {
        split("OK WARNING CRITICAL", label)
        print "DISK " label[worst + 1] detail
        exit worst
    }'
