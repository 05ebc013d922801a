"""Prints what an agent was sent."""

from __future__ import annotations

import textwrap

from google.genai import types


def describe(part: types.Part) -> str:
  if call := part.function_call:
    return f"(function call) {call.name} {call.args}"
  if response := part.function_response:
    return f"(function response) {response.name} {response.response}"
  return part.text or ""


def show(title: str, contents: list[types.Content]) -> str:
  """Prints the contents under a title, and returns their whole text."""
  print(f"\n{title}")
  texts = []
  for number, content in enumerate(contents, 1):
    print(f"  {number}. {content.role}")
    for text in map(describe, content.parts or []):
      texts.append(text)
      for line in text.splitlines():
        print(textwrap.indent(textwrap.fill(line, 73), " " * 5 + "| "))
  return "\n".join(texts)
