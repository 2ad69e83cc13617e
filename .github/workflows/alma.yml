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
      - run: cargo build --locked --release --bin alma
      - uses: ./action
        with: { alma-path: target/release/alma }
