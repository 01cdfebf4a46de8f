"""MLflow's own server, on loopback, for looking at a store."""

from __future__ import annotations

import errno
import http.client
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import IO

from zoo.errors import BadInput, RunFailed
from zoo.tracking.tracker import NO_CALLS_HOME, Tracker, client_settings

HOST = "127.0.0.1"
_START_SECONDS = 180
_STOP_SECONDS = 5


@contextmanager
def serving(tracker: Tracker, port: int) -> Iterator[subprocess.Popen[bytes]]:
    """A server that answers on `port` for as long as the block lasts."""
    _check_port(port)
    try:
        with client_settings():
            uri = tracker.prepare()
    except Exception as error:
        raise RunFailed(tracker.unusable(error)) from None
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    command += ["--workers", "1", "--uvicorn-opts", "--no-access-log", "--no-serve-artifacts"]
    if artifacts := tracker.artifact_location(""):
        command += ["--default-artifact-root", artifacts]
    settings = NO_CALLS_HOME | {
        "MLFLOW_BACKEND_STORE_URI": uri,  # on the command line, every user could read a password
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "PYTHONSAFEPATH": "1",
    }
    with tempfile.TemporaryFile() as output:
        server = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | tracker.bucket_settings | settings,
            start_new_session=True,
        )
        try:
            if not _await_health(server, port):
                raise RunFailed(tracker.unusable(RuntimeError(_last_error(output))))
            yield server
        finally:
            _stop(server)


def runs_page(tracker: Tracker) -> str:
    """The way to the newest runs. The UI's front page is for language models and shows none."""
    store = tracker.sqlite_store
    experiment = store.latest_experiment() if store else 0
    return f"/#/experiments/{experiment}/runs?workflowType=machine_learning"


def _check_port(port: int) -> None:
    if not 0 < port < 65536:
        raise BadInput(f"There is no port {port}. Give --port a number from 1 to 65535.")
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError as error:
            cause = (
                "is taken" if error.errno == errno.EADDRINUSE else f"is closed ({error.strerror})"
            )
            raise BadInput(f"Port {port} {cause}. Choose another with --port.") from None


def _await_health(server: subprocess.Popen[bytes], port: int) -> bool:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        connection = http.client.HTTPConnection(HOST, port, timeout=5)
        with closing(connection), suppress(OSError, http.client.HTTPException):
            connection.request("GET", "/health")
            if connection.getresponse().status == http.client.OK:
                return True
        time.sleep(0.1)
    return False


def _last_error(output: IO[bytes]) -> str:
    output.seek(0)
    lines = output.read().decode(errors="replace").strip().splitlines()
    errors = [line for line in lines if "Error" in line or "Exception" in line]
    return (errors or lines or ["its server did not start"])[-1]


def _stop(server: subprocess.Popen[bytes]) -> None:
    """End the server's whole process group: MLflow runs uvicorn as a child."""
    for stop in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(server.pid, stop)
        with suppress(subprocess.TimeoutExpired):
            server.wait(_STOP_SECONDS)
