"""Envs that repeat actions themselves, under wrappers that would repeat them again."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from zoo.spec.families import Family
from zoo.spec.run_spec import Component, RunSpec

SKIP_ARGUMENTS = {
    "AtariWrapper": "frame_skip",
    "AtariPreprocessing": "frame_skip",
    "MaxAndSkipEnv": "skip",
    "MaxAndSkipObservation": "skip",
    "FrameSkip": "skip",
}
"""The wrappers that skip frames, each with the argument that says how many."""
DEFAULT_SKIP = 4

_STICKY_ARGUMENTS = {
    "AtariWrapper": "action_repeat_probability",
    "StickyActionEnv": "action_repeat_probability",
    "StickyAction": "repeat_action_probability",
}
_ENV_SKIP, _ENV_STICKY = "frameskip", "repeat_action_probability"


def skipping_once(spec: RunSpec, family: Family | None) -> RunSpec:
    """For a spec with the catalogue's wrappers, which are written for envs that skip no frames."""
    skips = family.own_frame_skips if family else ()
    own = next((skip for ids, skip in skips if re.search(ids, spec.env)), None)
    if own is None or not any(_skip_of(wrapper) > 1 for wrapper in spec.env_wrappers):
        return spec
    # Where both skip as many, the wrapper is the better one: it also removes flicker.
    if spec.env_kwargs.get(_ENV_SKIP, 1 if own == DEFAULT_SKIP else own) != 1:
        wrappers = tuple(map(_without_skip, spec.env_wrappers))
        return msgspec.structs.replace(spec, env_wrappers=wrappers)
    if own == 1:
        return spec
    reporting, off = spec.reporting, {_ENV_SKIP: 1}
    if reporting.eval_env_kwargs is not None:
        kwargs = off | reporting.eval_env_kwargs
        reporting = msgspec.structs.replace(reporting, eval_env_kwargs=kwargs)
    return msgspec.structs.replace(spec, env_kwargs=off | spec.env_kwargs, reporting=reporting)


def repeated_twice(spec: RunSpec, registered: Mapping[str, Any]) -> list[str]:
    """A notice for each thing that both the env and a wrapper do. `registered` are its defaults."""
    arguments, notices = {**registered, **spec.env_kwargs}, []
    own = arguments.get(_ENV_SKIP, 1)
    for wrapper in spec.env_wrappers:
        name, skip = _short_name(wrapper), _skip_of(wrapper)
        if own != 1 and skip > 1:
            frames = f"{own * skip} frames" if isinstance(own, int) else f"{skip} random skips"
            notices.append(
                f"{spec.env} skips frames itself, and {name} skips {skip} of its steps, so one "
                f"step is {frames}. To skip once, train with --env-kwargs {_ENV_SKIP}:1."
            )
        if arguments.get(_ENV_STICKY) and wrapper.kwargs.get(_STICKY_ARGUMENTS.get(name, "")):
            notices.append(
                f"{spec.env} has sticky actions itself, and {name} adds them again. To have them "
                f"once, train with --env-kwargs {_ENV_STICKY}:0."
            )
    return notices


def _skip_of(wrapper: Component) -> int:
    argument = SKIP_ARGUMENTS.get(_short_name(wrapper))
    skip = wrapper.kwargs.get(argument, DEFAULT_SKIP) if argument else 1
    return skip if isinstance(skip, int) else 1


def _without_skip(wrapper: Component) -> Component:
    argument = SKIP_ARGUMENTS.get(_short_name(wrapper))
    return Component(wrapper.name, wrapper.kwargs | {argument: 1}) if argument else wrapper


def _short_name(wrapper: Component) -> str:
    return wrapper.name.rpartition(".")[2]
