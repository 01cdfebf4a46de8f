"""Moving an agent's bytes between DVC's cache and its remotes, checked at every step."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from zoo.errors import GateRefused, RunFailed
from zoo.storage import dvc, objects, s3
from zoo.storage.objects import Contents, Damaged, Files, Missing
from zoo.storage.remotes import DvcConfig, Remote

_HTTP_WAIT_SECONDS = 8

log = logging.getLogger("zoo")


def fetch(config: DvcConfig, label: str, files: Files, remote: str | None = None) -> Contents:
    """The whole files, from the cache or else from a remote. Nothing is written."""
    try:
        return objects.read_objects(config.cache, files)
    except Damaged as damage:
        log.warning(
            "%s of %s in DVC's cache does not match its SHA-256, so the remote's copy replaces it.",
            *(damage, label),
        )
    except Missing:
        pass
    sources = config.sources(remote)
    for source in sources:
        try:
            return _download(source, files)
        except Missing:
            continue
        except Damaged as damage:
            from_git = ", or restore that folder from git" if source.folder else ""
            raise GateRefused(
                f"{damage} of {label} in {source} does not match its SHA-256: it is damaged. "
                f"Run `zoo push --repair {label}` in a clone that has the agent{from_git}."
            ) from None
    raise RunFailed(
        f"Files of {label} are missing from {sources[0]}. "
        f"Run `zoo push --repair {label}` in a clone that has the agent."
    )


def upload(remote: Remote, agents: Sequence[Contents], *, repair: bool) -> None:
    if remote.folder:
        try:
            for contents in agents:
                objects.write_objects(remote.folder, contents)
        except OSError as error:
            raise RunFailed(f"Cannot write to {remote}: {error.strerror}. Check it.") from None
        return
    if repair and remote.is_s3:
        for contents in agents:
            s3.overwrite(remote, objects.as_objects(contents))
        return
    if repair:
        log.warning("Only folders and S3 can be repaired. Delete the damaged objects of others.")
    with TemporaryDirectory(prefix="zoo-push-") as cache:
        for contents in agents:
            objects.write_objects(Path(cache), contents)
        folders = (objects.folder_hash(objects.describe(contents)) for contents in agents)
        dvc.transfer("push", remote, folders, Path(cache))


def check_reachable(remote: Remote) -> None:
    """Fail within seconds on a remote that is down or refuses our keys."""
    if remote.is_s3:
        s3.check_readable(remote)
    elif remote.url.startswith(("http://", "https://")):
        import requests

        try:
            with suppress(requests.exceptions.SSLError):  # the remote's own options decide on that
                requests.head(remote.url, timeout=_HTTP_WAIT_SECONDS)
        except requests.RequestException as error:
            raise RunFailed(
                f"Cannot reach {remote}: {type(error).__name__}. Check the address and the network."
            ) from None


def _download(remote: Remote, files: Files) -> Contents:
    if remote.folder:
        return objects.read_objects(remote.folder, files)
    check_reachable(remote)
    with TemporaryDirectory(prefix="zoo-fetch-") as cache:
        dvc.transfer("fetch", remote, (file.md5 for file in files.values()), Path(cache))
        return objects.read_objects(Path(cache), files)
