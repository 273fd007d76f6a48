name: autoupdate review

on:
  pull_request:
    types: [opened, reopened, synchronize, labeled, unlabeled]
    paths: ["**.dvc"]

permissions: {}

concurrency:
  group: autoupdate-review-${{ github.event.pull_request.number }}
  cancel-in-progress: false # A cancelled check would block automerge.

jobs:
  review:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: <owner>/autoupdate@<commit>
        with:
          command: review
        env:
          R2_ENDPOINT: ${{ secrets.R2_ENDPOINT }}
          R2_ACCESS_KEY: ${{ secrets.R2_ACCESS_KEY }}
          R2_SECRET_KEY: ${{ secrets.R2_SECRET_KEY }}
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: data-report
          path: ${{ runner.temp }}/autoupdate-report.html
          if-no-files-found: ignore
