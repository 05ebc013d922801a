name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tox:
    name: ${{ matrix.env }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - {env: lint, python: "3.11"}
          - {env: py311, python: "3.11"}
          - {env: py312, python: "3.12"}
          - {env: py313, python: "3.13"}
          - {env: py314, python: "3.14"}
          - {env: py315, python: "3.15"}
          - {env: a2a03, python: "3.11"}
          - {env: prefixes, python: "3.11"}
          - {env: tooling, python: "3.11"}
          # The runner's image has Node.js, and sets CI.
          - {env: stacks, python: "3.11"}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          # Tests build our releases from the history.
          fetch-depth: 0
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: ${{ matrix.python }}
      - run: python3 scripts/run.py tests -e ${{ matrix.env }} --skip-missing-interpreters false
