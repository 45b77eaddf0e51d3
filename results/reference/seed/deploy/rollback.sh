#!/bin/bash
# Run on the web host itself. Points "current" back at an earlier release.

# shellcheck source=lib/log.sh
. "$(dirname "$0")/../lib/log.sh"

BASE=${BASE:-/srv/storefront}

live_release() {
    local target=$(readlink "$BASE/current")
    echo "${target##*/}"
}

[ $# -eq 1 ] || die "usage: rollback.sh VERSION"
wanted=$1
live=$(live_release)

[ -d "$BASE/releases/$wanted" ] || die "release $wanted is not on this host"
if [ "$wanted" = "$live" ]; then
    info "$wanted is already live"
    exit 0
fi

read -p "Roll back from $live to $wanted? (yes/no) " reply
[ "$reply" = yes ] || die "nothing changed"

ln -sfn "$BASE/releases/$wanted" $BASE/current || die "could not move the link"
sudo systemctl restart storefront || die "restart failed"
info "rolled back to $wanted; migrations were left as they are"
