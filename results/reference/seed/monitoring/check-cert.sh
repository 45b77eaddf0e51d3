#!/usr/bin/env bash
# Report TLS certificates that are about to expire.
set -uo pipefail

min_days=${MIN_DAYS:-21}
(($#)) || set -- www.example.com api.example.com cdn.example.com

expiry_of() {
  timeout 10 openssl s_client -connect "$1:443" -servername "$1" </dev/null 2>/dev/null |
    openssl x509 -noout -enddate |
    cut -d= -f2
}

now=$(date +%s)
result=0
for host; do
  if ! ends=$(expiry_of "$host"); then
    printf '%-24s no certificate\n' "$host"
    result=2
    continue
  fi
  days=$((($(date -d "$ends" +%s) - now) / 86400))
  printf '%-24s %d days\n' "$host" "$days"
  if ((days < min_days && result == 0)); then
    result=1
  fi
done
exit "$result"
