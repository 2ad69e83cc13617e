# Runs `/improve` in the comments of people who may write. alma checks that itself.
name: alma commands
on:
  issue_comment: { types: [created] }
permissions: {}
jobs:
  alma:
    if: contains(github.event.comment.body, '/improve')
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write # push alma/* branches
      pull-requests: write # open and update pull requests
      issues: write # answer the comment
      checks: write # post `/improve verify`
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      # <owner> is no account: publishing fills in the Action's own.
      - uses: <owner>/improve-action@v1 # zizmor: ignore[unpinned-uses]
