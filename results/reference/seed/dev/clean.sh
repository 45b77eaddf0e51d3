#!/bin/bash
# Remove build output. With --all, dependencies and containers go too.

top=`git rev-parse --show-toplevel` || exit 1
targets=(build dist artifacts .mypy_cache .pytest_cache public/assets)

if [[ $1 == --all ]]; then
  targets+=(.venv node_modules)
  docker compose --project-directory "$top" down --volumes
fi

for target in ${targets[@]}; do
  [[ -e $top/$target ]] || continue
  echo "removing $target"
  rm -rf "$top/$target"
done

find "$top/app" "$top/tests" -name __pycache__ -type d -prune -exec rm -r {} +
