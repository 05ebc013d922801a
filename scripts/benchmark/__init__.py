"""Measures what the series costs. `compare` is the command."""
