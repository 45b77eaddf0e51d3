#!/usr/bin/env bash
# Remakes docs/report.png, the top of the tickets demo's report.
# It needs routebench, chromium and pngquant on PATH.
set -euo pipefail

picture="$(cd "$(dirname "$0")/.." && pwd)/docs/report.png"
folder="$(cd "$(mktemp -d)" && pwd -P)"
trap 'rm -rf "$folder"' EXIT
cd "$folder"

routebench init tickets --demo >/dev/null
routebench run tickets/experiment.toml --out run >/dev/null
# The report names its tape by a full path, which would differ each time.
sed "s|$folder/||g" run/report.html >page.html
# Chromium's sandbox refuses to start as root, and this page runs no script.
chromium --headless --no-sandbox --hide-scrollbars --disable-background-networking \
  --user-data-dir=profile --window-size=840,1105 --screenshot=page.png "file://$folder/page.html"
pngquant --force --strip --output "$picture" 64 page.png
