"""Stands between a caller and the bank, and makes the next message go wrong."""

import asyncio
import json

from fault_bank import until_stalled
import httpx

ON_THE_WAY = ('unreachable', 'dropped')
"""The bank never gets the message."""
ON_THE_WAY_BACK = ('lost', 'cut early', 'cut late')
"""The bank has finished, and all or some of its reply goes missing."""
WHILE_IT_WORKS = tuple(
    f'{what} {when}'
    for what in ('timeout', 'cancel', 'stop')
    for when in ('early', 'late')
)
"""These strike while the tool runs. A late one lets a stream begin first."""
FAULTS = ON_THE_WAY + ON_THE_WAY_BACK + WHILE_IT_WORKS


class _Body(httpx.AsyncByteStream):

  def __init__(self, chunks):
    self._chunks = chunks

  def __aiter__(self):
    return self._chunks

  async def aclose(self):
    await self._chunks.aclose()


class Gateway(httpx.AsyncBaseTransport):
  """An HTTP transport that forwards to one of the bank's workers.

  Attributes:
    fault: What happens to the next message.
    worker: The worker that gets the requests.
    interrupt: Is called with "cancel" or "stop" when such a fault strikes.
    methods: The JSON-RPC method of each request so far.
  """

  def __init__(self, url):
    self.fault = None
    self.worker = 0
    self.interrupt = None
    self.methods = []
    self._url = httpx.URL(url)
    self._network = httpx.AsyncHTTPTransport(verify=False)

  async def tell_bank(self, command):
    url = self._url.copy_with(path=f'/bank/{command}')
    reply = await self._network.handle_async_request(httpx.Request('GET', url))
    return json.loads(await reply.aread())

  async def aclose(self):
    await self._network.aclose()

  async def handle_async_request(self, request):
    request.headers['worker'] = str(self.worker)
    fault = None
    if request.method == 'POST':
      rpc = json.loads(request.content)
      self.methods.append(rpc['method'])
      if 'message' in rpc['params']:
        request.headers['is-message'] = 'yes'
        fault, self.fault = self.fault, None
    if fault == 'unreachable':
      raise httpx.ConnectError('The bank cannot be reached.')
    if fault == 'dropped':
      return httpx.Response(503)
    if fault in ON_THE_WAY_BACK:
      return await self._spoil_reply(request, fault)
    if fault in WHILE_IT_WORKS:
      return await self._strike_at_work(request, *fault.split())
    return await self._network.handle_async_request(request)

  async def _spoil_reply(self, request, fault):
    reply = await self._network.handle_async_request(request)
    items = [item async for item in _items_of(reply)]
    if fault == 'lost':
      return httpx.Response(504)

    async def cut():
      for item in items[:-1][: 1 if fault == 'cut early' else None]:
        yield item
      raise httpx.ReadError('The connection broke.')

    return _with_body(reply, cut())

  async def _strike_at_work(self, request, what, when):
    await self.tell_bank('set_trap')
    sending = asyncio.create_task(self._network.handle_async_request(request))
    if not await self.tell_bank('is_trapped'):
      return await sending
    if 'stream' not in self.methods[-1].lower():
      try:
        await self._strike(what)
        return await sending
      finally:
        sending.cancel()
        await asyncio.wait([sending])
    reply = await sending

    async def interrupted():
      items = _items_of(reply)
      try:
        if when == 'late':
          yield await anext(items)
        await self._strike(what)
        async for item in items:
          yield item
      finally:
        await items.aclose()
        await reply.aclose()

    return _with_body(reply, interrupted())

  async def _strike(self, what):
    """Returns only if the caller still waits for the reply afterwards."""
    if what == 'timeout':
      raise httpx.ReadTimeout('The bank is taking too long.')
    self.interrupt(what)
    await until_stalled()
    await self.tell_bank('settle')


async def _items_of(reply):
  """Yields each event of a stream, or else the whole body."""
  rest = b''
  async for chunk in reply.aiter_bytes():
    *items, rest = (rest + chunk).split(b'\r\n\r\n')
    for item in items:
      yield item + b'\r\n\r\n'
  if rest:
    yield rest


def _with_body(reply, chunks):
  headers = {'content-type': reply.headers['content-type']}
  return httpx.Response(
      reply.status_code, headers=headers, stream=_Body(chunks)
  )
