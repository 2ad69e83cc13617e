# As weekly.yml, but with an App's token, so that the repository's CI runs on alma's pull requests.
name: alma
on:
  schedule: [{ cron: "17 6 * * 1" }]
  workflow_dispatch:
permissions: {}
concurrency: alma
jobs:
  alma:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - id: app
        uses: actions/create-github-app-token@v3
        with:
          app-id: ${{ vars.ALMA_APP_ID }}
          private-key: ${{ secrets.ALMA_PRIVATE_KEY }} # zizmor: ignore[secrets-outside-env]
          permission-contents: write
          permission-pull-requests: write
          permission-issues: read
      # <owner> is no account: publishing fills in the Action's own.
      - uses: <owner>/improve-action@v1 # zizmor: ignore[unpinned-uses]
        with:
          token: ${{ steps.app.outputs.token }}
