"""Finds an env id in Gymnasium's registry, importing only the simulator that it needs."""

from __future__ import annotations

import contextlib
import importlib
import io
from collections.abc import Iterable

import gymnasium as gym

from zoo.engine.wrappers import VELOCITY_INDICES
from zoo.errors import BadInput, did_you_mean
from zoo.spec.config import catalogue_envs
from zoo.spec.env_ids import why_gone
from zoo.spec.families import FAMILIES, Family, family_of_id, family_of_module
from zoo.spec.user_code import import_module

_WITHOUT_VELOCITY = "zoo.engine.wrappers:without_velocity"


def register(env: str, packages: Iterable[str]) -> Family | None:
    """Make sure that `gym.make(env)` can work, and return the env's family if it has one."""
    module, _, env_id = env.rpartition(":")
    for package in (*packages, *filter(None, [module])):
        import_module(package)
    _register_no_velocity_variants()
    family = family_of_id(env_id)
    if family is not None and env_id not in gym.registry:
        _import(family, env_id)
    if env_id not in gym.registry:
        for other in FAMILIES:
            with contextlib.suppress(BadInput):
                _import(other, env_id)
    if env_id not in gym.registry:
        runnable = [name for name in catalogue_envs() if not why_gone(name)]
        hint = did_you_mean(env_id, [*gym.registry, *runnable])
        raise BadInput(
            f"There is no env {env_id}.{hint} For an env of your own, name the module that "
            "registers it with --gym-packages."
        )
    family = _family_of(gym.registry[env_id])
    if family is not None:
        _import(family, env_id)
    return family


def family_of_env(env: str) -> Family | None:
    """The same family as `register`, with no imports: an unregistered env is matched by its id."""
    env_id = env.rpartition(":")[2]
    return _family_of(gym.registry[env_id]) if env_id in gym.registry else family_of_id(env_id)


def registered_time_limit(env: str) -> int | None:
    found = gym.registry[env.rpartition(":")[2]]
    base = found.kwargs["base"] if found.entry_point == _WITHOUT_VELOCITY else None
    return gym.registry[base].max_episode_steps if base else found.max_episode_steps


def is_registered_by(package: str, env: str) -> bool:
    """Whether `env` is registered once `package` is imported, and belongs to no known family."""
    import_module(package)
    found = gym.registry.get(env)
    return found is not None and _family_of(found) is None


def _family_of(found: gym.envs.registration.EnvSpec) -> Family | None:
    entry_point = found.entry_point
    module = entry_point if isinstance(entry_point, str) else getattr(entry_point, "__module__", "")
    return family_of_id(found.id) if module.startswith("zoo.") else family_of_module(module)


def _import(family: Family, env_id: str) -> None:
    try:
        with contextlib.redirect_stderr(io.StringIO()):  # some print release notes as they load
            importlib.import_module(family.module)
    except (ImportError, gym.error.DependencyNotInstalled) as error:
        raise BadInput(
            f"{env_id} needs the {family.name} envs, which do not import here ({error}). Install "
            f"the extra sb3-zoo[{family.extra}], or pass --runtime docker-cpu."
        ) from None


def _register_no_velocity_variants() -> None:
    for base in VELOCITY_INDICES:
        name = base.replace("-v", "NoVel-v")
        if name not in gym.registry:
            gym.register(
                name,
                entry_point=_WITHOUT_VELOCITY,
                kwargs={"base": base},
                order_enforce=False,
                disable_env_checker=True,
            )
