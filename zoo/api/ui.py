"""Showing a workspace's runs in MLflow's web interface."""

from __future__ import annotations

import logging
from contextlib import suppress
from dataclasses import dataclass

from zoo.errors import RunFailed
from zoo.spec.options.declaration import Options, option
from zoo.spec.options.keywords import takes
from zoo.spec.workspace import Workspace
from zoo.tracking.tracker import Tracker
from zoo.tracking.ui_server import HOST, runs_page, serving

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class UiOptions(Options):
    """The server"""

    port: int = option(5000, "the port on loopback")


@takes(UiOptions)
def ui(options: UiOptions, workspace: Workspace) -> str:
    """Serve the MLflow UI on loopback until interrupted, and return its address.

    A server that MLFLOW_TRACKING_URI names has a UI of its own, whose address is returned at once.

    Example:
        >>> zoo.ui(port=5000)
    """
    tracker, port = Tracker.of(workspace), options.port
    if tracker.is_server:
        log.info("MLFLOW_TRACKING_URI names a server. Unset it to see this workspace's own store.")
        return tracker.address
    url = f"http://{HOST}:{port}"
    with suppress(KeyboardInterrupt), serving(tracker, port) as server:
        log.info("The MLflow UI is at %s%s", url, runs_page(tracker))
        log.info('Where it shows no runs, choose "Model training" at top left. Ctrl-C stops it.')
        if exit_code := server.wait():
            raise RunFailed(f"MLflow's server ended with code {exit_code}. Run `zoo ui` again.")
    return url
