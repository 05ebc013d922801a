"""Asks a real model about what the series sends it. `score` is the command."""
