"""What a user can rely on, with a server of this build and with a stock one."""

import dataclasses

from fault_user import calling
from fault_user import converse
from fault_user import errors_in
from fault_user import Setup
from google.adk.cli.fast_api import get_fast_api_app
import httpx
import pytest


@pytest.fixture(params=['our_bank', 'stock_bank'])
def bank(request):
  return request.getfixturevalue(request.param)


@pytest.fixture(
    params=[(True, True), (False, True), (True, False), (False, False)],
    ids=['legacy-streamed', 'legacy-unary', 'new-streamed', 'new-unary'],
)
def way(request):
  streaming, use_legacy = request.param
  return Setup(streaming=streaming, use_legacy=use_legacy)


async def test_approvals_can_come_one_at_a_time(bank, way):
  async with calling(bank, way) as (user, gateway):
    await user.say('pay 40 and pay 50')

    await user.say(user.answer(40))
    await user.say(user.answer(50))

    assert await gateway.tell_bank('settle') == [40, 50]
  assert errors_in(user.events) == []


async def test_each_approval_decides_its_own_call(bank, way):
  async with calling(bank, way) as (user, gateway):
    for amount in (80, 50, 30):
      await user.say(f'pay {amount}')

    await user.say(user.answer(80, confirmed=False))
    await user.say(user.answer(50))
    await user.say(user.answer(30))

    assert await gateway.tell_bank('settle') == [50, 30]
  assert errors_in(user.events) == []


async def test_approval_outlives_side_questions_that_go_wrong(bank, way):
  async with calling(bank, way) as (user, gateway):
    await user.say('pay 40')
    for gateway.fault in ('lost', 'stop late'):
      await user.say('How long does it take?')

    await user.say(user.answer(40))

    assert await gateway.tell_bank('settle') == [40]


async def test_approval_acts_once_after_a_timeout_while_its_tool_runs(
    bank, way
):
  """It is sent again to another worker, and then once the tool has ended."""
  async with calling(bank, way) as (user, gateway):
    await user.say('pay 40')
    gateway.fault = 'timeout late'
    await user.say(user.answer(40))

    gateway.worker = 1
    (error,) = errors_in(await user.say(user.answer(40)))
    await gateway.tell_bank('settle')
    last = await user.say(user.answer(40))

    assert await gateway.tell_bank('settle') == [40]
  assert 'may have run' in error
  assert 'dealt with [40]' in str(last) and not errors_in(last)


async def test_approval_acts_once_if_its_run_is_cancelled_and_resumed(
    bank, way
):
  async with calling(bank, way) as (user, gateway):
    first = await user.say('pay 40')
    await user.say('How long does it take?')
    gateway.fault = 'cancel early'
    await user.say(user.answer(40))

    resumed = await user.say(invocation_id=first[0].invocation_id)

    assert await gateway.tell_bank('settle') == [40]
  assert 'dealt with [40]' in str(resumed) or 'may have run' in str(resumed)


@pytest.mark.parametrize('root', ['delegation', 'workflow', 'sequence'])
async def test_nothing_goes_on_until_an_approval_has_arrived(
    our_bank, way, root
):
  setup = dataclasses.replace(way, root=root)
  async with calling(our_bank, setup) as (user, gateway):
    await user.say('pay 40')
    gateway.fault = 'dropped'
    failed = await user.say(user.answer(40))

    again = await user.say(user.answer(40))

    assert await gateway.tell_bank('settle') == [40]
  next_step = 'Over.' if root == 'delegation' else 'Booked.'
  assert next_step not in str(failed) and next_step in str(again)


@pytest.mark.parametrize('fault', ['cut late', 'timeout late', 'stop late'])
async def test_order_acts_once(our_bank, way, fault):
  """The timeout and the Stop strike while the tool runs."""
  async with calling(our_bank, way) as (user, gateway):
    gateway.fault = fault
    await user.say('wire 5')

    asked = await user.say('Did it work?')

    assert await gateway.tell_bank('settle') == [5]
  assert not errors_in(asked)


async def test_stock_server_can_act_twice_on_an_order(stock_bank):
  """This is the limit that the manual names."""
  async with calling(stock_bank, Setup()) as (user, gateway):
    gateway.fault = 'lost'
    await user.say('wire 5')

    await user.say('Did it work?')

    assert await gateway.tell_bank('settle') == [5, 5]


async def test_ordinary_exchange_makes_one_request(bank, way, request):
  """At a stock server, the task is looked up before an approval."""
  async with calling(bank, way) as (user, gateway):
    await user.say('wire 5')
    await user.say('pay 40')
    assert len(gateway.methods) == 2

    await user.say(user.answer(40))

  is_stock = request.node.callspec.params['bank'] == 'stock_bank'
  assert len(gateway.methods) == 3 + is_stock


def _here(function, *args):
  return function(*args)


@pytest.mark.parametrize('other', ['on_stock', 'on_release'])
@pytest.mark.parametrize('turns', ['other-other', 'other-here', 'here-other'])
@pytest.mark.parametrize(
    'way',
    [Setup(), Setup(streaming=False, use_legacy=False)],
    ids=['legacy-streamed', 'new-unary'],
)
def test_pause_is_answered_on_any_build(our_bank, way, other, turns, request):
  """One build of the caller pauses and one approves, at a server of ours."""
  builds = {'here': _here, 'other': request.getfixturevalue(other)}
  first, second = map(builds.get, turns.split('-'))
  paused = first(converse, our_bank, way, ['wire 5', 'pay 40'])

  ledger, errors, _ = second(converse, our_bank, way, [40, 'wire 6'], paused)

  assert (ledger, errors) == ([5, 40, 6], [])


async def test_two_approvals_are_clicked_through_the_api_server(
    bank, tmp_path, request
):
  """`adk web` sends each click to this interface as a message of its own."""
  name = f'desk_of_{request.node.callspec.id}'
  (tmp_path / name).mkdir()
  (tmp_path / name / 'agent.py').write_text(
      'from google.adk.agents.remote_a2a_agent import RemoteA2aAgent\n'
      f'root_agent = RemoteA2aAgent("bank", {bank!r})\n'
  )
  app = get_fast_api_app(agents_dir=str(tmp_path), web=False)
  session = f'/apps/{name}/users/u/sessions/s'
  async with (
      calling(bank, Setup()) as (_, gateway),
      httpx.AsyncClient(
          transport=httpx.ASGITransport(app), base_url='http://127.0.0.1'
      ) as api,
  ):

    async def send(part):
      message = {'role': 'user', 'parts': [part]}
      ids = {'appName': name, 'userId': 'u', 'sessionId': 's'}
      reply = await api.post('/run', json={**ids, 'newMessage': message})
      return reply.raise_for_status().json()

    (await api.post(session)).raise_for_status()
    paused = (await send({'text': 'pay 40 and pay 50'}))[-1]
    for call_id in paused['longRunningToolIds']:
      click = {'id': call_id, 'name': 'adk_request_confirmation'}
      await send(
          {'functionResponse': {**click, 'response': {'confirmed': True}}}
      )

    assert sorted(await gateway.tell_bank('settle')) == [40, 50]
    shown = (await api.get(session)).raise_for_status().text
  assert 'errorMessage' not in shown and 'a2a_delivery' not in shown
