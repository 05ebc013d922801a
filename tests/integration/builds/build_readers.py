"""Reads a peer's answer in each of the ways that applications do.

A cell is one shape of reply, streamed or unary, and one reader. It is right if
the reader comes away with the answer, once.
"""

import functools

from build_programs import Adk
from build_programs import Program
from build_recording import play
from build_replies import ANSWER
from build_replies import ANSWERS
from build_replies import RARE_ANSWERS
from google.adk.events.event import Event

SHAPES = {
    **{name: ('earlier_answer', name) for name in ANSWERS | RARE_ANSWERS},
    **{
        f'{executor}_executor_{name}': Adk(agent, executor == 'new', tokens)
        for executor in ('legacy', 'new')
        for name, agent, tokens in (
            ('answers', 'answers', False),
            ('streams_tokens', 'answers', True),
            ('uses_a_tool', 'uses_a_tool', False),
            ('takes_steps', 'takes_steps', False),
        )
    },
}
"""The peer for each shape. A scripted one has said something else before."""


def _parts(event):
  return (event and event.content and event.content.parts) or []


def _first_text(event):
  return next((part.text for part in _parts(event)), None)


def _last_turn(steps):
  """Returns the peer's events since the last turn began."""
  events = []
  for step in steps:
    if isinstance(step, Event):
      events += [step] if step.author == 'peer' else []
    elif 'turn' in step:
      events = []
  return events


def _finals(run):
  return (e for e in _last_turn(run.live) if e.is_final_response())


def first_final_with_content(run):
  return _first_text(next(filter(_parts, _finals(run)), None))


def break_at_first_final(run):
  return _first_text(next(_finals(run), None))


def newest_stored_text(run):
  events = [e for e in run.stored if getattr(e, 'author', None) == 'peer']
  return next(filter(None, map(_first_text, reversed(events))), None)


def last_event(run):
  parts = [p for e in _last_turn(run.live)[-1:] for p in _parts(e)]
  return ''.join(part.text or '' for part in parts if not part.thought)


def node_output(run):
  outputs = [e.output for e in run.live if isinstance(e, Event)]
  given = (o['collected'] for o in outputs if o and 'collected' in o)
  return next(given, None)


def tool_result(run):
  events = [e for e in run.live if isinstance(e, Event)]
  results = (r.response for e in events for r in e.get_function_responses())
  return next(results, {}).get('result')


def next_prompt(run):
  contents = run.root.find_agent('next').model.prompts[-1]
  return '\n'.join(part.text or '' for c in contents for part in c.parts)


def printing(run):
  lines = [
      ''.join(part.text or '' for part in _parts(event))
      for event in _last_turn(run.live)
  ]
  return ''.join(lines)


_READERS = {
    'before_an_agent': (
        first_final_with_content,
        break_at_first_final,
        newest_stored_text,
        last_event,
        next_prompt,
        printing,
    ),
    'node': (node_output,),
    'tool': (tool_result,),
}
_GET_OTHER_TEXT_TOO = ('next_prompt', 'printing')


CELLS = frozenset(
    (shape, transport, reader.__name__)
    for shape in SHAPES
    for transport in ('streamed', 'unary')
    for readers in _READERS.values()
    for reader in readers
)


def _program(shape, transport, topology):
  peer, turns = SHAPES[shape], 1
  if not isinstance(peer, Adk):
    # Only one reader can be misled by what the peer said in an earlier turn.
    turns = 2 if newest_stored_text in _READERS[topology] else 1
    peer = peer[-turns:]
  return Program(
      peer, topology, ('text',) * turns, streamed=transport == 'streamed'
  )


def read(cells):
  """Returns the text that is read in each cell, (shape, transport, reader)."""
  readers = {
      reader.__name__: (reader, topology)
      for topology, group in _READERS.items()
      for reader in group
  }
  run_of, texts = functools.cache(play), {}
  for shape, transport, name in sorted(cells):
    reader, topology = readers[name]
    run = run_of(_program(shape, transport, topology))
    texts[shape, transport, name] = reader(run)
  return texts


def is_right(cell, text):
  """Returns whether the cell's reader came away with the answer, once."""
  if cell[-1] in _GET_OTHER_TEXT_TOO:
    counts = [text.count(piece) for piece in (ANSWER, ANSWER.split()[-1])]
    return counts == [1, 1]
  return text == ANSWER
