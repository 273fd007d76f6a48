name: autoupdate

on:
  schedule:
    - cron: "17 5 * * *" # Off the hour, when GitHub is likeliest to be late.
    - cron: "17 6 * * *" # Again, so that automerge takes the clean data of an hour ago.
  workflow_dispatch:
    inputs:
      name:
        description: One update to run. Leave it empty for all.
        type: string
      dry-run:
        description: Show what would change, and write nothing.
        type: boolean
  repository_dispatch:
    types: [autoupdate]

permissions: {}

concurrency:
  group: autoupdate
  cancel-in-progress: false

jobs:
  update:
    runs-on: ubuntu-latest
    permissions:
      contents: write # Branches and run state.
      pull-requests: write
      issues: write # The dashboard and labels.
      statuses: write # Holds.
      checks: read # Automerge waits for other checks.
      actions: read # Automerge tells the review workflow from the others.
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./
        with:
          name: ${{ inputs.name || github.event.client_payload.name }}
          dry-run: ${{ inputs.dry-run || github.event.client_payload.dry_run || false }}
          token: ${{ secrets.AUTOUPDATE_TOKEN || github.token }}
        env: # Where a secret is not set, what an earlier step exported still counts, such as keys from OIDC.
          R2_ENDPOINT: ${{ secrets.R2_ENDPOINT || env.R2_ENDPOINT }}
          R2_ACCESS_KEY: ${{ secrets.R2_ACCESS_KEY || env.R2_ACCESS_KEY }}
          R2_SECRET_KEY: ${{ secrets.R2_SECRET_KEY || env.R2_SECRET_KEY }}
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID || env.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY || env.AWS_SECRET_ACCESS_KEY }}
