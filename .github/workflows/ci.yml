name: CI

on:
  push:
    branches: [main]
  pull_request:

jobs:
  ci:
    runs-on: ubuntu-latest
    # The tests take QEMU, Chromium and the kernel source from Debian 12.
    container: rust:1.95-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/tracecore
            target
          key: ${{ hashFiles('**/Cargo.lock', 'xtask/src/setup/**') }}
      - run: rustup component add clippy rustfmt
      - run: bash .ci/run
