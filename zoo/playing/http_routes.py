"""The routes of `zoo serve`. A request is JSON and nothing else, so nothing is ever unpickled."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from zoo.engine import spaces
from zoo.engine.inference.requests import MAX_BATCH, answer, has_memory
from zoo.errors import BadInput

if TYPE_CHECKING:
    from zoo.engine.inference.agent import Agent

MAX_BODY_BYTES = 16 * 2**20
_BODY_SECONDS = 30
_FORM = 'Send JSON such as {"inputs": OBSERVATION}; GET / describes the observation.'


class Invocation(msgspec.Struct, forbid_unknown_fields=True):
    inputs: Any = None
    instances: Any = None
    state: list[Any] | None = None
    episode_start: bool | list[bool] | None = None
    deterministic: bool | None = None
    action_masks: list[Any] | None = None


def application(agent: Agent, hosts: set[str] | None) -> Starlette:
    """With `hosts`, a web page cannot reach the agent by pointing its own name at loopback."""
    one_at_a_time = asyncio.Lock()
    description = {
        "algo": agent.spec.algo,
        "env": agent.spec.env,
        "digest": agent.digest,
        "observation_space": spaces.describe(agent.observation_space),
        "action_space": spaces.describe(agent.action_space),
        "has_state": has_memory(agent),
        "needs_action_masks": agent.takes_masks,
        "limits": {"body_bytes": MAX_BODY_BYTES, "batch": MAX_BATCH},
    }

    def check_host(request: Request) -> None:
        if hosts is not None and request.url.hostname not in hosts:
            raise HTTPException(403, "This server answers only under a name of loopback.")

    async def describe(request: Request) -> Response:
        check_host(request)
        return _json(description)

    async def invoke(request: Request) -> Response:
        check_host(request)
        body = await _body(request)
        async with one_at_a_time:
            return _json(await run_in_threadpool(_predict, agent, body))

    routes = [Route(path, describe) for path in ("/", "/ping", "/health")]
    routes.append(Route("/invocations", invoke, methods=["POST"]))
    return Starlette(routes=routes, exception_handlers={HTTPException: _error})


def _predict(agent: Agent, body: bytes) -> dict[str, Any]:
    try:
        asked = msgspec.json.decode(body, type=Invocation)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise HTTPException(400, f"Cannot read the request: {str(error)[:200]}. {_FORM}") from None
    if (asked.inputs is None) == (asked.instances is None):
        raise HTTPException(400, f'Give either "inputs" or "instances". {_FORM}')
    inputs = asked.instances if asked.inputs is None else asked.inputs
    try:
        actions, state = answer(
            agent, inputs, asked.state, asked.episode_start, asked.deterministic, asked.action_masks
        )
    except BadInput as error:
        raise HTTPException(422, str(error)) from None
    return {"predictions": actions.tolist()} | ({} if state is None else {"state": state})


async def _body(request: Request) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    limit = f"{MAX_BODY_BYTES // 2**20} MiB"
                    raise HTTPException(413, f"A request holds up to {limit}. Split the batch.")
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"A request must arrive within {_BODY_SECONDS} s.") from None
    return bytes(body)


def _json(content: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


async def _error(request: Request, error: Any) -> Response:
    return _json({"error": error.detail}, error.status_code)
