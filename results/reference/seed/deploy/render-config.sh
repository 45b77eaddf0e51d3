#!/usr/bin/env bash
# Replace each @NAME@ in a template with the environment variable NAME.
set -euo pipefail

template=${1:?usage: render-config.sh TEMPLATE}
marker='@([A-Z][A-Z0-9_]*)@'

while IFS= read -r rest || [[ -n $rest ]]; do
  out=
  while [[ $rest =~ $marker ]]; do
    match=${BASH_REMATCH[0]}
    name=${BASH_REMATCH[1]}
    if [[ ! -v $name ]]; then
      echo "$template: $name is not set" >&2
      exit 1
    fi
    out+=${rest%%"$match"*}${!name}
    rest=${rest#*"$match"}
  done
  printf '%s\n' "$out$rest"
done <"$template"
