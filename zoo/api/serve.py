"""`zoo serve`: an agent behind the HTTP protocol of `mlflow models serve`."""

from __future__ import annotations

import errno
import ipaddress
import logging
import socket
from contextlib import suppress
from dataclasses import dataclass

from zoo.errors import BadInput
from zoo.playing.loading import load_here
from zoo.runtime import numerics
from zoo.spec.options.declaration import option
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import PredictOptions
from zoo.spec.workspace import Workspace

_MAX_CONNECTIONS = 64

log = logging.getLogger("zoo")


@dataclass(frozen=True, kw_only=True)
class ServeOptions(PredictOptions):
    """The server"""

    host: str = option("127.0.0.1", "the address to listen on")
    port: int = option(8000, "the port; 0 takes any free one")


@takes(ServeOptions)
def serve(options: ServeOptions, workspace: Workspace) -> str:
    """Answer observations with actions over HTTP until interrupted, and return the address.

    Example:
        >>> zoo.serve("ppo/CartPole-v1@champion", port=8000)
    """
    host = options.host
    with _bound(host, options.port) as listener:
        numerics.activate(numerics.choose_numerics(None, options.device))
        agent = load_here(workspace, options)

        import uvicorn

        from zoo.playing.http_routes import application

        address, port = listener.getsockname()[:2]
        is_local = ipaddress.ip_address(address).is_loopback
        if not is_local:
            log.warning("Whoever can reach %s can use this agent: there is no login.", address)
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        config = uvicorn.Config(
            application(agent, {"localhost", host, address} if is_local else None),
            log_level="warning",
            lifespan="off",
            limit_concurrency=_MAX_CONNECTIONS,
            timeout_graceful_shutdown=5,
        )
        listener.listen()
        log.info("Serving at %s/invocations. Ctrl-C stops it.", url)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
    return url


def _bound(host: str, port: int) -> socket.socket:
    """Before the seconds of loading, so that a taken port is reported at once."""
    if not 0 <= port < 65536 or not host:
        raise BadInput("--host takes an address, and --port a number up to 65535 (0 for any).")
    # Only with the protocol named does asyncio turn off Nagle's delay, which is 40 ms an answer.
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        fix = (
            "Choose another --port"
            if error.errno == errno.EADDRINUSE
            else "Check --host and --port"
        )
        raise BadInput(f"Cannot listen on {host}:{port}: {error.strerror}. {fix}.") from None
    return listener
