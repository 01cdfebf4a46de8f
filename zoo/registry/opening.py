"""`open_agent`: from any REF to a checked agent, pulling or converting it where needed."""

from __future__ import annotations

import logging
import os
import re
from pathlib import Path

import msgspec

from zoo.agent.bundle import path_in_bundle
from zoo.agent.foreign.sources import Hints, source_lacking_env
from zoo.agent.gate import check_files, check_spec
from zoo.agent.manifest import read_manifest
from zoo.agent.refs import FoundAgent, NoSuchRun, OpenedAgent, find_agent
from zoo.agent.run_folder import find_runs, numbered_runs
from zoo.errors import BadInput, did_you_mean
from zoo.registry.importing import converted, fetch, foreign_source
from zoo.registry.index import Index, parse_ref
from zoo.registry.pulling import ensure_pulled
from zoo.spec.options.declaration import Ref
from zoo.spec.options.loading import LoadOptions, Which
from zoo.spec.workspace import Workspace
from zoo.storage.hub import offer
from zoo.tracking.names import MODEL_NAME
from zoo.tracking.tracker import Tracker

_MODEL_URI = re.compile(rf"models:/({MODEL_NAME})[@/]([\w-]+)")

log = logging.getLogger("zoo")


def open_agent(
    workspace: Workspace, ref: Ref, options: LoadOptions, which: Which = "final"
) -> OpenedAgent:
    found = locate(workspace, ref, options, which)
    manifest = read_manifest(found.folder)
    check_files(found.folder, manifest)
    spec = check_spec(found.folder, manifest.spec, options)
    return OpenedAgent(found.folder, found.run, msgspec.structs.replace(manifest, spec=spec))


def locate(
    workspace: Workspace, ref: Ref, options: LoadOptions, which: Which = "final"
) -> FoundAgent:
    """The agent's folder, unchecked, for commands that only read its manifest.

    A bare `algo/env` is the newest such run or, without one, the registry's latest version.
    The files of RL Zoo and SB3 are converted first, once. So is an agent that was imported without
    its env, when the options name one.
    """
    if inside := path_in_bundle(workspace, ref):
        return _from_bundle(workspace, ref, inside, which)
    path, label = fetch(ref)
    env = getattr(ref, "env", None) or getattr(options, "env", None)
    if source := foreign_source(path, label, getattr(ref, "vecnormalize", None)):
        hints = Hints(
            algo=getattr(ref, "algo", None),
            env=None if source.args else env,
            gym_packages=tuple(options.gym_packages),
        )
        return find_agent(workspace, converted(workspace, source, which, hints, options))
    found = find_agent(workspace, path, which) if label else _own_agent(workspace, ref, which)
    hints = Hints(env=env, gym_packages=tuple(options.gym_packages))
    if source := source_lacking_env(found.folder, hints):
        return find_agent(workspace, converted(workspace, source, "final", hints, options))
    return found


def _from_bundle(workspace: Workspace, ref: Ref, inside: Path, which: Which) -> FoundAgent:
    runs = find_runs(inside)
    if runs[1:]:
        example = Path(ref, runs[0].path.relative_to(inside))
        raise BadInput(f"{os.fspath(ref)} holds {len(runs)} runs. Name one, such as {example}.")
    return find_agent(workspace, runs[0].path if runs else inside, which)


def _own_agent(workspace: Workspace, ref: Ref, which: Which) -> FoundAgent:
    if not isinstance(ref, str) or os.path.lexists(ref):
        return find_agent(workspace, ref, which)
    if ref.startswith("models:"):
        _refuse_choice(ref, which)
        return FoundAgent(_from_mlflow(workspace, ref), None)
    if not (parsed := parse_ref(ref)):
        return find_agent(workspace, ref, which)
    name, selector = parsed
    index = Index(workspace)
    if selector is None:
        has_runs = any(run.exists() for _, run in numbered_runs(workspace.runs, *name.split("/")))
        if name not in index.names():
            return _newest_run(
                workspace, ref, which, did_you_mean(name, index.names()) * (not has_runs)
            )
        if has_runs:
            found = _newest_run(workspace, ref, which, f" The registry's agent is {name}@latest.")
            log.info("Using your newest run, %s. The registry's is %s@latest.", found.folder, name)
            return found
    _refuse_choice(ref, which)
    return FoundAgent(_from_index(index, ref), None)


def registry_ref(workspace: Workspace, ref: str) -> str:
    """`models:/ppo-CartPole-v1@champion` as `ppo/CartPole-v1@champion`. Others stay as they are."""
    if not (match := _MODEL_URI.fullmatch(ref)):
        return ref
    names = Tracker.of(workspace).names
    agents = {names.model(name): name for name in Index(workspace).names()}
    return f"{agents.get(match[1], match[1].replace('-', '/', 1))}@{match[2]}"


def _newest_run(workspace: Workspace, ref: str, which: Which, hint: str) -> FoundAgent:
    try:
        return find_agent(workspace, ref, which)
    except NoSuchRun as error:
        raise BadInput(f"{error}{hint} {offer(*ref.split('/', 1))}") from None
    except BadInput as error:
        raise BadInput(f"{error}{hint}") from None


def _refuse_choice(ref: str, which: Which) -> None:
    if which != "final":
        raise BadInput(
            f"{ref} is one agent in the registry. To choose among a run's, name the run."
        )


def _from_index(index: Index, ref: str) -> Path:
    entry, version = index.find(ref)
    folder = ensure_pulled(index.workspace, entry, version)
    log.info("Using %s from the registry (digest %s).", entry.label(version), version.digest[:12])
    return folder


def _from_mlflow(workspace: Workspace, ref: str) -> Path:
    from zoo.registry.mlflow_download import download

    if not (match := _MODEL_URI.fullmatch(ref)):
        raise BadInput(
            f"{ref} is no model address. One looks like models:/ppo-CartPole-v1@champion."
        )
    tracker = Tracker.of(workspace)
    if tracker.owns_registry:  # that store only mirrors the index, and may not be built yet
        return _from_index(Index(workspace), registry_ref(workspace, ref))
    return download(tracker, match[1], match[2])
