"""The cells that stock ADK gets right, and this build does not.

Each function returns its cells, as (shape, transport, reader). Turning Replies
off is the way back from every one.
"""


def closing_remark_comes_before_the_answer():
  """A remark beside an artifact is an event of its own, and it comes first.

  That leaves the answer as the last content, which is what callers take.
  """
  return {
      ('artifact_then_remark', 'streamed', 'first_final_with_content'),
      ('artifact_then_remark', 'unary', 'first_final_with_content'),
      ('artifact_then_remark', 'unary', 'break_at_first_final'),
  }


def artifact_wins_over_a_closing_message():
  """A peer that puts notes in an artifact has them taken for its answer."""
  readers = 'newest_stored_text', 'last_event', 'node_output', 'tool_result'
  return {('notes_then_status', 'streamed', reader) for reader in readers}


def progress_is_emitted_at_once():
  """Progress is emitted as a thought before the answer is known.

  It is printed twice if it turns out to be the answer. It also comes before an
  artifact that the peer sent earlier, because that waits for the task's end.
  """
  return {
      ('progress_only', 'streamed', 'printing'),
      ('tokens_as_progress', 'streamed', 'printing'),
      ('artifact_then_progress', 'streamed', 'first_final_with_content'),
  }


EXCEPTIONS = (
    closing_remark_comes_before_the_answer,
    artifact_wins_over_a_closing_message,
    progress_is_emitted_at_once,
)
