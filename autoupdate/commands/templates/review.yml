name: autoupdate review

on:
  pull_request: # Every one, since a required check that never reports would block it.
    types: [opened, reopened, synchronize, labeled, unlabeled]

permissions: {}

concurrency:
  group: autoupdate-review-${{ github.event.pull_request.number }}
  cancel-in-progress: false # A cancelled check would block automerge.

jobs:
  review:
    name: autoupdate/checks # The same name as the status on autoupdate's own pull requests. Require this one.
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read # To see when autoupdate:accept was added.
      statuses: write # To lift a hold as soon as it is accepted.
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: <owner>/autoupdate@<commit>
        with:
          command: review
        env: # Where a secret is not set, what an earlier step exported still counts, such as keys from OIDC.
          R2_ENDPOINT: ${{ secrets.R2_ENDPOINT || env.R2_ENDPOINT }}
          R2_ACCESS_KEY: ${{ secrets.R2_ACCESS_KEY || env.R2_ACCESS_KEY }}
          R2_SECRET_KEY: ${{ secrets.R2_SECRET_KEY || env.R2_SECRET_KEY }}
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID || env.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY || env.AWS_SECRET_ACCESS_KEY }}
      - uses: actions/upload-artifact@v7
        # It doesn't run on Enterprise Server. The job summary has the verdict there too.
        if: ${{ !cancelled() && (github.server_url == 'https://github.com' || endsWith(github.server_url, '.ghe.com')) }}
        continue-on-error: true # A full artifact store says nothing about the data.
        with:
          name: data-report
          path: ${{ runner.temp }}/autoupdate-report.html
          if-no-files-found: ignore
