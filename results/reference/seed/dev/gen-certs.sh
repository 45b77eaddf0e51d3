#!/bin/sh
# Self-signed certificate for local HTTPS. Secure cookies need one.
set -eu

domain=${1:-dev.example.com}
dir=${CERT_DIR:-.certs}
cert=$dir/$domain.crt

if [ -f "$cert" ] && openssl x509 -checkend 604800 -noout -in "$cert" >/dev/null; then
	echo "$cert is good for at least another week"
	exit 0
fi

umask 077
mkdir -p "$dir"
openssl req -x509 -newkey rsa:2048 -nodes -days 90 \
	-subj "/CN=$domain" \
	-addext "subjectAltName=DNS:$domain,DNS:*.$domain" \
	-keyout "$dir/$domain.key" \
	-out "$cert"
echo "wrote $cert"
