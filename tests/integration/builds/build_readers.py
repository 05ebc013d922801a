"""Reads a peer's answer in each of the ways that applications do.

A cell is one shape of reply, streamed or unary, and one reader. It is right if
the reader comes away with the answer, once.
"""

import dataclasses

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


def _read(peer, streamed):
  """Yields the name of each reader, and what it makes of the peer's reply."""
  for topology, readers in _READERS.items():
    program = Program(peer, topology, streamed=streamed)
    if not isinstance(peer, Adk):
      # Only one reader can be misled by what the peer said in an earlier turn.
      replies = peer if newest_stored_text in readers else peer[1:]
      program = dataclasses.replace(
          program, peer=replies, turns=('text',) * len(replies)
      )
    run = play(program)
    yield from ((reader.__name__, reader(run)) for reader in readers)


def read_every_shape():
  """Returns the text that is read in each cell, (shape, transport, reader)."""
  return {
      (shape, transport, reader): text
      for shape, peer in SHAPES.items()
      for transport in ('streamed', 'unary')
      for reader, text in _read(peer, transport == 'streamed')
  }


def is_right(cell, text):
  """Returns whether the cell's reader came away with the answer, once."""
  if cell[-1] in _GET_OTHER_TEXT_TOO:
    counts = [text.count(piece) for piece in (ANSWER, ANSWER.split()[-1])]
    return counts == [1, 1]
  return text == ANSWER
