"""Runs real agents through both changes and checks the outcome."""

from __future__ import annotations

import argparse
import asyncio
import logging
import os
import sys
import warnings

import delegation_chain
from google.adk.models.registry import LLMRegistry
import sibling_answers


def main() -> None:
  parser = argparse.ArgumentParser(description=__doc__)
  parser.add_argument(
      "--model",
      help=(
          "run the agents on this model, such as gemini-flash-latest, with the"
          " credentials in your environment (default: scripted models)"
      ),
  )
  model = parser.parse_args().model
  if model is not None:
    try:
      LLMRegistry.resolve(model)
    except ValueError as e:
      parser.error(str(e))

  warnings.filterwarnings("ignore", message=r"\[EXPERIMENTAL\]")
  logging.basicConfig(level=logging.ERROR)
  # The peers listen on loopback, which a proxy cannot reach.
  no_proxy = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
  os.environ["no_proxy"] = f"127.0.0.1,{no_proxy}"

  checks = asyncio.run(sibling_answers.run(model))
  checks |= asyncio.run(delegation_chain.run(model))
  print("\n== Outcome ==\n")
  for claim, holds in checks.items():
    print("ok    " if holds else "WRONG ", claim)
  sys.exit(0 if all(checks.values()) else 1)


if __name__ == "__main__":
  main()
