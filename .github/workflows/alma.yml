# alma on itself, with the Action and the binary of this very commit.
name: alma
on:
  schedule: [{ cron: "17 6 * * 1" }]
  workflow_dispatch:
permissions: {}
concurrency: alma
jobs:
  alma:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: write # push alma/* branches
      pull-requests: write # open pull requests
      issues: read # find its earlier pull requests
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - id: rust
        run: echo "version=$(rustc --version | cut -d ' ' -f 2)" >>"$GITHUB_OUTPUT"
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cargo/registry/index
            ~/.cargo/registry/cache
            target
          key: release-${{ runner.os }}-${{ steps.rust.outputs.version }}-${{ hashFiles('Cargo.lock') }}
          restore-keys: release-${{ runner.os }}-${{ steps.rust.outputs.version }}-
      - run: cargo build --locked --release --bin alma
      - uses: ./action
        with: { alma-path: target/release/alma }
