#!/bin/sh
# Changes whenever the dependency cache has to be rebuilt.
set -eu

digest=$(cat requirements.txt package-lock.json .tool-versions | sha256sum)
printf 'deps-%s-%.16s\n' "$(uname -m)" "$digest"
