# Fails when the series needs work for upstream's newest release. Commits nothing.
name: Newest google-adk

on:
  schedule:
    - cron: "23 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  rebase:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Move the series to the newest release
        shell: bash
        run: |
          version=$(python3 -m pip install google-adk --quiet --dry-run --no-deps --report - |
            jq -r '.install[0].metadata.version')
          python3 scripts/series.py rebase "$version"
      - run: python3 scripts/run.py tests -e lint,py311,a2a03
