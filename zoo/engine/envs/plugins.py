"""Packages that register their envs through a `gymnasium.envs` entry point.

Gymnasium loaded all of these on import until 1.0. Here they load when an id is not found.
"""

from __future__ import annotations

import logging
import tomllib
from collections.abc import Iterator
from contextlib import nullcontext
from importlib.metadata import EntryPoint, entry_points

import gymnasium as gym

from zoo.errors import BadInput
from zoo.spec.requirements import read_requirements
from zoo.spec.user_code import import_module
from zoo.spec.workspace import Workspace

_GROUP = "gymnasium.envs"
_NO_NAMESPACE = ("__root__", "__internal__")

log = logging.getLogger("zoo")


def load_plugins_until_found(env_id: str) -> None:
    for plugin in _plugins():
        has_namespace = plugin.name not in _NO_NAMESPACE
        if has_namespace and not env_id.startswith(f"{plugin.name}/"):
            continue
        try:
            with gym.envs.registration.namespace(plugin.name) if has_namespace else nullcontext():
                import_module(plugin.module)
                if plugin.attr:
                    plugin.load()()
        except Exception as error:  # it may have nothing to do with this env
            log.warning("The Gymnasium plugin %s failed: %s", plugin.value, error)
        if env_id in gym.registry:
            return


def _plugins() -> Iterator[EntryPoint]:
    """The projects in zoo-requirements.txt are not installed, so theirs are read from source."""
    for folder in read_requirements(Workspace.find()).folders:
        if (path := folder / "pyproject.toml").is_file():
            try:
                project = tomllib.loads(path.read_text("utf-8-sig")).get("project", {})
            except ValueError as error:
                raise BadInput(f"Cannot read {path}: {error}. Fix that file.") from None
            declared = project.get("entry-points", {}).get(_GROUP, {})
            yield from (EntryPoint(name, value, _GROUP) for name, value in declared.items())
    yield from entry_points(group=_GROUP)
