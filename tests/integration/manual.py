"""Reads the examples out of the manual."""

import re

from series_base import ROOT

PAGES = [
    path.relative_to(ROOT).as_posix()
    for pattern in ('*.md', 'patches/*.md', 'docs/**/*.md')
    for path in sorted(ROOT.glob(pattern))
]


def blocks(page, language):
  text = (ROOT / page).read_text(encoding='utf-8')
  return re.findall(rf'(?ms)^```{language}\n(.*?)^```$', text)


def example(page, language, holding=''):
  """Returns the page's one code block that holds some text."""
  (block,) = [b for b in blocks(page, language) if holding in b]
  return block


def run_example(code, peer=None):
  """Returns the names that the code defines, with its peer on loopback."""
  names = {}
  exec(re.sub(r'http://[^"]+', lambda _: peer.card_url, code), names)
  return names
