#!/bin/sh
base=${1:-https://staging.example.com}
failures=0

expect() {
    got=$(curl -s -o /dev/null -m 10 -w '%{http_code}' "$base$2")
    if [ "$got" = "$1" ]; then
        echo "ok    $2"
    else
        echo "FAIL  $2 (wanted $1, got $got)"
        failures=$((failures + 1))
    fi
}

expect 200 /
expect 200 /healthz
expect 200 '/search?q=kettle'
expect 302 /account
expect 401 /api/v2/orders
expect 404 /no-such-page

[ "$failures" -eq 0 ]
