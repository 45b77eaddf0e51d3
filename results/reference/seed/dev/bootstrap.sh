#!/bin/bash
# First-time set-up for a fresh clone. Safe to run again.

cd `dirname "$0"`/.. || exit 1
TOP=$PWD
VENV=${VENV:-$TOP/.venv}

say() {
    echo
    echo "--> $*"
}

function need {
    local missing=0 tool
    for tool in $@; do
        if ! command -v "$tool" > /dev/null; then
            echo "please install $tool" >&2
            missing=1
        fi
    done
    return "$missing"
}

say "Checking tools"
need git docker python3 npm make openssl || exit 1

if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "Python 3.11 or newer is required" >&2
    exit 1
fi

say "Python environment"
if [ ! -d "$VENV" ]; then
    python3 -m venv $VENV || exit 1
fi
"$VENV/bin/pip" install --quiet -r requirements.txt || exit 1

say "Front end"
npm ci || exit 1

say "Local settings"
if [ -f .env ]; then
    echo ".env exists, leaving it alone"
else
    read -p "Port for the web server [8000]: " port
    {
        echo "PORT=${port:-8000}"
        echo "DATABASE_URL=postgres://storefront@db/storefront"
        echo "SESSION_SECRET=$(openssl rand -hex 32)"
        echo "MAIL_FROM=dev@example.com"
    } > .env
    chmod 600 .env
fi

say "Git hooks"
cd "$TOP/.git/hooks"
for hook in "$TOP"/hooks/*.sh; do
    name=$(basename "$hook" .sh)
    ln -sf $hook "$name"
    echo "linked $name"
done

say "Done. Start everything with dev/up.sh"
