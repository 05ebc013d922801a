"""The checks that tox runs: lint, the prefixes and the tests of one patch."""
