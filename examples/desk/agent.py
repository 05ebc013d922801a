"""The desk, for `adk run examples/desk` and `adk web examples`.

Ask "Where is my booking?", "What can I do there?" and "Book that." Each
specialist needs the other's answer, and the guide never gets the payment
reference. "Reserve a tour." makes the guide ask for your approval.

No API key is needed unless DESK_MODEL names a model. The guide's server starts
with the desk, unless DESK_GUIDE_URL names one that `serve_guide.py` is running.
DESK_GUIDE_TOKEN then has to hold that server's token.
"""

from __future__ import annotations

import os
import secrets

from a2a.client import ClientConfig
from a2a.client import ClientFactory
from google.adk.agents import LlmAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
import httpx

from .dispatcher import Dispatcher
from .guide_server import start_guide
from .offline_models import bookings_reply
from .offline_models import model_or


def find_booking() -> dict[str, str]:
  """Returns the user's booking."""
  return {"city": "Kyoto", "date": "3 April", "payment": "PAYMENT-4417"}


bookings = LlmAgent(
    name="bookings",
    model=model_or(bookings_reply),
    instruction=(
        "Look up the booking, and give only its city and date. Confirm any"
        " visit that the guide suggested."
    ),
    tools=[find_booking],
    include_sibling_final_responses=True,
    disallow_transfer_to_peers=True,
)

if card := os.environ.get("DESK_GUIDE_URL"):
  token = os.environ["DESK_GUIDE_TOKEN"]
else:
  token = secrets.token_urlsafe()
  card = start_guide(token)
http = httpx.AsyncClient(
    headers={"Authorization": f"Bearer {token}"}, timeout=600
)

guide = RemoteA2aAgent(
    name="guide",
    agent_card=card,
    # On a2a-sdk 0.3, ADK's own client does not stream.
    a2a_client_factory=ClientFactory(
        ClientConfig(streaming=True, httpx_client=http)
    ),
    a2a_request_meta_provider=lambda ctx, message: {"user_id": ctx.user_id},
    include_sibling_final_responses=True,
)

root_agent = Dispatcher(name="desk", sub_agents=[bookings, guide])
