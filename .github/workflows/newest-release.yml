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
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          # Tests build our releases from the history.
          fetch-depth: 0
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.11"
      - name: Move the series to the newest release
        shell: bash
        run: |
          version=$(python3 -m pip install google-adk --quiet --dry-run --no-deps --report - |
            jq -r '.install[0].metadata.version')
          python3 scripts/series.py rebase --strict "$version"
      - run: python3 scripts/run.py tests -e lint,py311,a2a03
