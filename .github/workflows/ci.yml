name: CI

on:
  push:
    branches: [main]
  pull_request:

jobs:
  ci:
    runs-on: ubuntu-latest
    # The tests take QEMU, Chromium, Verilator and the kernel source from Debian 12.
    container: rust:1.95-bookworm
    # With an empty cache, two cores take up to an hour.
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/tracecore
            target
          key: ${{ hashFiles('**/Cargo.lock', 'xtask/src/setup/**') }}
      # `cargo xtask systems` installs Renode with micromamba.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup component add clippy rustfmt
      - run: bash .ci/run
