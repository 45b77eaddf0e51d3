# Builds wheels and binaries for a tag, and attaches them to a draft release.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: "1.95"
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --locked --out wheels
      - name: Run a demo from the wheel, and pack its binary
        env:
          TARGET: ${{ matrix.target }}
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install wheels/*.whl
          mkdir dist
          cp wheels/*.whl dist
          tar czf "dist/routebench-$TARGET.tar.gz" LICENSE-APACHE LICENSE-MIT -C "$RUNNER_TEMP/venv/bin" routebench
          cd "$RUNNER_TEMP"
          venv/bin/routebench init --demo tickets
          venv/bin/routebench run tickets/experiment.toml
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
